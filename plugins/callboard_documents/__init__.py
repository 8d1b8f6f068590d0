"""The renderers `adr` and `spec`, which make a document of any run, and the part `issues`."""

from __future__ import annotations

from callboard import OutputRenderer, hookimpl


@hookimpl
def callboard_output_renderers() -> list[OutputRenderer]:
    """Add the renderers, each imported when it is used."""
    return [
        OutputRenderer(name, f"{__name__}.{name}:render", kinds=["run"])
        for name in ("adr", "spec", "issues")
    ]
