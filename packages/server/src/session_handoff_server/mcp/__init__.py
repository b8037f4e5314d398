"""The MCP server. Only `adapter` imports the SDK."""
