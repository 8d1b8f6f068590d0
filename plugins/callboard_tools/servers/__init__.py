"""An agent's own MCP servers."""
