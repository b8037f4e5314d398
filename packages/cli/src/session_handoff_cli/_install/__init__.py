"""Adds Session Handoff to the clients' settings, and takes it out again."""
