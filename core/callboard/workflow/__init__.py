"""Workflows: their language, their checker, the pure interpreter, and the life of a run."""
