# Our examples.
version: 1
agents:
  project:dba:
    examples:
      - vacuum is too slow  # From a support ticket.
    generated:
      examples:
        # Read in March.
        - "why does this query scan the table?"  # A good one.
        - "a reviewer reworded this one"  # It was vague.
      model: ollama:qwen3:8b
      digest: "0a1b2c3d"
      checksums: "4947f971 a8cca1de"
  # The kitchen.
  project:baker:
    examples: [my loaf is flat]
