"""The MCP adapter, which is the only code that imports the SDK."""
