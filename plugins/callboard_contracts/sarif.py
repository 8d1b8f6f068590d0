"""How `--format sarif` reaches the plugin that knows the findings of a run."""

from __future__ import annotations

RUN_AS_SARIF = "review-sarif"
"""The name of the renderer to which `sarif` hands a run."""
