"""MCP: a few tools that reach any number of agents, over HTTP or stdio."""
