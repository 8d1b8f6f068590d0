"""A2A servers and cards."""
