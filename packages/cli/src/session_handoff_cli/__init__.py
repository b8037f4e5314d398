"""The `session-handoff` command."""
