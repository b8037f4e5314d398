"""All the reading behind a briefing. `facts.py` puts it together."""
