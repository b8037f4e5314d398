"""The coding agents, and what their sessions did. Import the module you need: hooks load only a few."""
