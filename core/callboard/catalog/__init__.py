"""Reads agents from every source into one catalog, without running anything."""
