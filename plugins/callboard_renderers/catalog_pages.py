"""The pages about agents, selections, workflows, plugins and checks."""

from __future__ import annotations

import json
import os
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from callboard import Diagnostic, Report
from callboard_renderers.blocks import (
    Block,
    Heading,
    Lines,
    Prose,
    Table,
    blocks_of,
    clipped,
    short_path,
)

_DESCRIPTION = 90


def agents(report: Report) -> Iterator[Block]:
    """Lay out the catalog, a row an agent."""
    found = report.data["agents"]
    ranked = len({agent["priority"] for agent in found}) > 1
    yield Table.of(
        [
            {
                "id": agent["id"],
                "state": _state(agent),
                "capabilities": clipped(", ".join(agent["capabilities"]), 26),
                "languages": agent["languages"],
                "priority": agent["priority"] if ranked else None,
                "tags": clipped(", ".join(agent["tags"]), 30),
                "description": clipped(agent["description"], _DESCRIPTION),
            }
            for agent in found
        ],
        wraps=False,
    )


def _state(agent: Mapping[str, Any]) -> str | None:
    return "shadowed" if agent["shadowed_by"] else "inactive" * (agent["status"] != "active")


def agent(report: Report) -> Iterator[Block]:
    """Lay out one agent in full."""
    found = report.data
    yield Heading(f"{found['name']} ({found['id']})", 1)
    if found["description"]:
        yield Prose(found["description"])
    coded, tools = found["format"] == "python", found["tools"]
    yield Table.of_pairs(
        {
            "format": found["format"],
            "file": short_path(found["path"]),
            "shadowed by": short_path(found["shadowed_by"]),
            **{key: found[key] for key in ("status", "capabilities", "tags")},
            "priority": f"{found['priority']} ({found['band']})",
            "languages": found["languages"] or "any",
            "model": ":".join(filter(None, [found["provider"], found["model"]])),
            "temperature": found["temperature"],
            "tools": (None if coded else "any") if tools is None else tools or "none",
            "denied tools": found["denied_tools"],
            "read-only": (found["read_only"] and "yes") or None,
            "MCP servers": list(found["mcp_servers"]),
            "hands off to": found["handoffs"],
            "other keys": list(found["extra"]),
        }
    )
    if found["examples"]:
        yield from (
            Heading("Examples"),
            Lines([(clipped(e, 200), None) for e in found["examples"]]),
        )
    for title in ("Input", "Output"):
        if schema := found[f"{title.lower()}_schema"]:
            yield from (Heading(title), _schema(schema))
    if found["instructions"]:
        yield from (Heading("Instructions"), Prose(found["instructions"]))


def _schema(schema: Mapping[str, Any]) -> Block:
    if not schema.get("properties"):
        return Prose("none" if "properties" in schema else _type(schema))
    return Table.of(
        [
            {
                "key": key,
                "type": _type(own),
                "default": "(required)"
                if key in schema.get("required", ())
                else json.dumps(own["default"])
                if own.get("default") is not None
                else None,
                "description": own.get("description"),
            }
            for key, own in schema["properties"].items()
            if isinstance(own, dict)
        ]
    )


def _type(schema: Any) -> str:
    if not isinstance(schema, dict):
        return "any"
    if options := schema.get("anyOf"):
        return " or ".join(_type(each) for each in options if each != {"type": "null"})
    if "enum" in schema:
        return " or ".join(map(str, schema["enum"]))
    if "items" in schema:
        return f"list of {_type(schema['items'])}"
    return str(schema.get("type") or schema.get("$ref", "any").rpartition("/")[2])


def choice(report: Report) -> Iterator[Block]:
    """Lay out a selection: the winner, the candidates and, if asked, every reason."""
    data = report.data
    if best := data["best"]:
        how = "fallback: nothing fits" if data["fallback"] else f"fit {data['fit']:.2f}"
        yield Lines([(f"{best['id']}  ({how})", "warning" if data["fallback"] else "succeeded")])
    if report.explain:
        lines: list[tuple[str, str | None]] = []
        for rank, each in enumerate(data["candidates"], 1):
            lines.append((f"{rank}. {each['agent']['id']}  {each['score']:.2f}", "heading"))
            lines += [(f"   {reason}", None) for reason in each["reasons"]]
        yield Lines(lines)
        yield from _rejections(data["rejected"])
    else:
        yield Table.of(
            [
                {"#": rank, "agent": each["agent"]["id"], "score": f"{each['score']:.2f}"}
                | {"why": clipped("; ".join(each["reasons"]), 120)}
                for rank, each in enumerate(data["candidates"], 1)
            ]
        )


def _rejections(rejected: list[Mapping[str, str]]) -> Iterator[Block]:
    groups = defaultdict(list)
    for each in rejected:
        groups[each["strategy"], each["reason"]].append(each["agent"])
    if groups:
        yield Heading("Dropped")
    for (strategy, reason), ids in groups.items():
        names = textwrap.wrap(
            ", ".join(ids), _DESCRIPTION, break_on_hyphens=False, break_long_words=False
        )
        yield Lines(
            [(f"{strategy}: {reason}", "heading"), *((f"   {line}", None) for line in names)]
        )


def workflows(report: Report) -> Iterator[Block]:
    """Lay out the workflows, a row each."""
    yield Table.of(
        [
            {
                "id": each["id"],
                "input": list((each["input_schema"] or {}).get("properties", ())),
                "description": clipped(each["description"] or each["name"], _DESCRIPTION),
            }
            for each in report.data["workflows"]
        ]
    )


def plugins(report: Report) -> Iterator[Block]:
    """Lay out the plugins, then their problems."""
    yield Table.of(
        [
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
        ]
    )
    if problems := report.data["diagnostics"]:
        yield from (Heading("Problems"), _diagnostics(problems))


def new_plugin(report: Report) -> Iterator[Block]:
    """Say what was written, and what to type next."""
    data = report.data
    yield Prose(f"Wrote the plugin {data['name']} to {short_path(data['path'])}:")
    yield Lines([(f"  {file}", None) for file in data["files"]])
    yield Prose("Install it, try it and test it:")
    yield Lines([(f"  {command}", None) for command in data["next"]])


def check(report: Report) -> Iterator[Block]:
    """Lay out findings as `path:line: code message`, and nothing when there are none."""
    found = report.data["diagnostics"]
    yield _diagnostics(found)
    if cases := report.data["cases"]:
        yield Heading("Routing cases")
        yield from blocks_of(
            {key: v for key, v in cases.items() if key != "failures" and v != []}, 3
        )
    counts = Counter(each["level"] for each in found)
    if counts:
        levels = [level for level in ("error", "warning", "note") if counts[level]]
        yield Prose(", ".join(f"{counts[n]} {n}{'s' * (counts[n] > 1)}" for n in levels))


def _diagnostics(found: list[dict[str, Any]]) -> Lines:
    lines: list[tuple[str, str | None]] = []
    for each in found:
        head = str(Diagnostic(**{**each, "path": short_path(each.get("path")), "fix": None}))
        lines.append(
            (f"{head} [{each['level']}]".replace(f" {os.getcwd()}{os.sep}", " "), each["level"])
        )
        lines += [(f"  fix: {each['fix']}", None)] if "fix" in each else []
    return Lines(lines)


def trust(report: Report) -> Iterator[Block]:
    """Say what has been trusted."""
    data = report.data
    if not data["trusted"]:
        yield Prose(f"{data['project']} is now trusted with nothing.")
    elif not data["granted"]:
        yield Prose(f"{data['project']} names nothing more that needs trust.")
    else:
        yield Prose(f"{data['project']} may now use:")
        yield Lines([(f"  {what}", None) for what in data["granted"]])
