"""From facts to a briefing. Nothing here reads a file, runs Git or asks for the time."""
