"""Sets one value in YAML, JSON or TOML by its place in the text, so that all else stays."""
