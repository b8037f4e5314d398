"""The use cases, the hooks and the MCP server. Import the module you need: some must load quickly."""
