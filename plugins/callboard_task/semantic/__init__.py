"""Relevance by meaning. Only `loading` may be imported without the `semantic` extra."""
