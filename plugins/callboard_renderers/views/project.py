"""Views for workflow and plugin lists, a new plugin, `callboard check` and `callboard trust`."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator
from typing import Any

from callboard import Diagnostic, Report
from callboard_renderers.blocks import (
    Block,
    Heading,
    Lines,
    Prose,
    Table,
    json_blocks,
    relative_path,
    truncate,
)
from callboard_support.checkouts import short_path


def workflows(report: Report) -> Iterator[Block]:
    """Show the workflows, one row each."""
    yield Table.from_rows(
        {
            "id": each["id"],
            "input": list((each["input_schema"] or {}).get("properties", ())),
            "description": truncate(each["description"] or each["name"]),
        }
        for each in report.data["workflows"]
    )


def plugins(report: Report) -> Iterator[Block]:
    """Show the plugins, then their problems."""
    yield Table.from_rows(
        {
            "plugin": each["name"],
            "distribution": " ".join(filter(None, [each["distribution"], each["version"]])),
            "status": each["status"],
            "load": f"{each['load_ms']:.1f} ms",
            "adds": "; ".join(
                f"{hook.replace('_', ' ')}: {', '.join(names)}"
                for hook, names in each["adds"].items()
            ),
        }
        for each in report.data["plugins"]
    )
    if problems := report.data["diagnostics"]:
        yield from (Heading("Problems"), _diagnostics(problems))


def new_plugin(report: Report) -> Iterator[Block]:
    """Show the files that were written, and the commands to run next."""
    data = report.data
    yield Prose(f"Wrote the plugin {data['name']} to {relative_path(data['path'])}:")
    yield Lines([(f"  {file}", None) for file in data["files"]])
    yield Prose("Install it, try it and test it:")
    yield Lines([(f"  {command}", None) for command in data["next"]])


def check(report: Report) -> Iterator[Block]:
    """Show findings as `path:line: code message`, or nothing if there are none."""
    diagnostics = report.data["diagnostics"]
    yield _diagnostics(diagnostics)
    if cases := report.data["cases"]:
        yield Heading("Routing cases")
        summary = {key: value for key, value in cases.items() if key != "failures" and value != []}
        yield from json_blocks(summary, 3)
    counts = Counter(each["level"] for each in diagnostics)
    if counts:
        levels = [level for level in ("error", "warning", "note") if counts[level]]
        yield Prose(", ".join(f"{counts[n]} {n}{'s' * (counts[n] > 1)}" for n in levels))


def _diagnostics(diagnostics: list[dict[str, Any]]) -> Lines:
    lines: list[tuple[str, str | None]] = []
    for each in diagnostics:
        path = relative_path(short_path(each.get("path") or ""))
        head = str(Diagnostic(**{**each, "path": path, "fix": None}))
        line = f"{head} [{each['level']}]".replace(f" {os.getcwd()}{os.sep}", " ")
        lines.append((line, each["level"]))
        lines += [(f"  fix: {each['fix']}", None)] if "fix" in each else []
    return Lines(lines)


def trust(report: Report) -> Iterator[Block]:
    """Show what has been trusted."""
    data = report.data
    if not data["trusted"]:
        yield Prose(f"{data['project']} is now trusted with nothing.")
    elif not data["granted"]:
        yield Prose(f"{data['project']} names nothing more that needs trust.")
    else:
        yield Prose(f"{data['project']} may now use:")
        yield Lines([(f"  {what}", None) for what in data["granted"]])
