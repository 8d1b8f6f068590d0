"""The `text`, `json`, `markdown`, `mermaid` and `sarif` renderers, and two document parts."""

from __future__ import annotations

import json

from callboard import OutputRenderer, Report, hookimpl


@hookimpl
def callboard_output_renderers() -> list[OutputRenderer]:
    """Register the renderers, which are imported on first use."""
    return [
        OutputRenderer("text", f"{__name__}.text:render"),
        OutputRenderer("json", _json),
        OutputRenderer("markdown", f"{__name__}.markdown:render"),
        OutputRenderer("mermaid", f"{__name__}.mermaid:render", kinds=["run", "graph"]),
        OutputRenderer("sarif", f"{__name__}.sarif:render", kinds=["check", "run"]),
        OutputRenderer("output", f"{__name__}.markdown:render_output", kinds=["run"]),
        OutputRenderer("diagram", f"{__name__}.markdown:render_diagram", kinds=["run", "graph"]),
    ]


def _json(report: Report) -> str:
    # Indenting makes Python use its slow encoder, so only a terminal gets it.
    return json.dumps(report.data, indent=2 if report.width else None, default=str)
