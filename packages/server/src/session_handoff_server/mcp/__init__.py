"""The MCP server. Only `adapter` and `client` import the SDK."""
