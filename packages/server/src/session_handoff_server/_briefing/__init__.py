"""The briefing: what it says, and how it fits its budget."""
