"""The MCP server, through which agents use the platform."""
