"""Runs one agent: binds and checks its input, gives it a `Context`, and checks its output."""
