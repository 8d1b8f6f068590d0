"""MCP: a few tools that reach any number of agents, and their prompts, over HTTP or stdio."""
