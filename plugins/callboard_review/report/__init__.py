"""The reports of the `code-review` workflow, in Markdown and in SARIF."""
