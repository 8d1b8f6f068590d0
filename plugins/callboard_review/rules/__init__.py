"""The security rules for languages other than Python: a YAML file each, and what applies them."""
