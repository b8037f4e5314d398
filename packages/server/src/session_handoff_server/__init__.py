"""The use cases and the MCP server. Import the module you need: `stdio` and `reminder` load quickly."""
