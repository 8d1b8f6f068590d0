"""Picks agents for a query through a pipeline of strategies, and says why."""
