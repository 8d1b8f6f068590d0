"""Views for `callboard list`, `show` and `select`."""

from __future__ import annotations

import json
import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from callboard import Agent, Report
from callboard_renderers.blocks import (
    Block,
    Heading,
    Lines,
    Prose,
    Table,
    cell,
    relative_path,
    truncate,
)

_MIN_DESCRIPTION_WIDTH, _MAX_LABELS_WIDTH = 50, 26
# Many descriptions open with the same words, which would fill the little room that there is.
_LEAD_IN = re.compile(
    r"(?:use|invoke) (?:this (?:agent|skill|subagent) )?(?:proactively )?(?:to|for|when(?:ever)?"
    r"(?: (?:you|a task|the user) (?:needs?|wants?|asks?)(?: to| for)?|(?= \w+ing\b))) (?=\S)",
    re.IGNORECASE,
)


def agents(report: Report) -> Iterator[Block]:
    """Show the catalog, one row per agent: its id, labels that say something, its description."""
    data = report.data["agents"]
    columns = {"id": [agent["id"] for agent in data], "state": [*map(_state, data)]}
    for key in ("capabilities", "languages", "priority", "tags"):
        if _tells_apart(key, data):
            labels = [truncate(cell(agent[key]), _MAX_LABELS_WIDTH) for agent in data]
            if _leaves_room(columns | {key: labels}, report.width):
                columns[key] = labels
    columns["description"] = [_summary(agent["description"], report.width) for agent in data]
    rows = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    yield Table.from_rows(rows, wraps=False)


def _tells_apart(key: str, agents: Sequence[Mapping[str, Any]]) -> bool:
    """Say whether most agents have a label, and not all the same."""
    given = [agent[key] for agent in agents if agent[key] not in ([], Agent.priority)]
    return 2 * len(given) > len(agents) and any(agent[key] != given[0] for agent in agents)


def _leaves_room(columns: Mapping[str, Sequence[str]], width: int | None) -> bool:
    used = sum(max(map(len, [key, *cells])) + 2 for key, cells in columns.items() if any(cells))
    return width is None or width - used >= _MIN_DESCRIPTION_WIDTH


def _summary(description: str | None, width: int | None) -> str:
    if width is None:
        return truncate(description)
    text = truncate(description, 2 * width).replace("\\n", " ")
    if lead_in := _LEAD_IN.match(text):
        first, space, rest = text[lead_in.end() :].partition(" ")
        return f"{first.capitalize() if first.islower() else first}{space}{rest}"
    return text


def _state(agent: Mapping[str, Any]) -> str:
    return "shadowed" if agent["shadowed_by"] else "inactive" * (agent["status"] != "active")


def agent(report: Report) -> Iterator[Block]:
    """Show one agent in full."""
    data = report.data
    yield Heading(f"{data['name']} ({data['id']})", 1)
    if data["description"]:
        yield Prose(data["description"])
    # Only agents that are defined in code keep the default format.
    in_code, tools = data["format"] == Agent.format, data["tools"]
    yield Table.from_pairs(
        {
            "format": data["format"],
            "file": relative_path(data["path"]),
            "shadowed by": relative_path(data["shadowed_by"]),
            **{key: data[key] for key in ("status", "capabilities", "tags")},
            "priority": f"{data['priority']} ({data['band']})",
            "languages": data["languages"] or "any",
            "model": ":".join(filter(None, [data["provider"], data["model"]])),
            "would answer": _resolved_model(data.get("resolved_model")),
            "temperature": data["temperature"],
            "tools": (None if in_code else "any") if tools is None else tools or "none",
            "denied tools": data["denied_tools"],
            "read-only": (data["read_only"] and "yes") or None,
            "rights": data.get("rights") or "none",
            "MCP servers": list(data["mcp_servers"]),
            "hands off to": data["handoffs"],
            "other keys": list(data["extra"]),
        }
    )
    if data["examples"]:
        yield Heading("Examples")
        yield Lines([(truncate(example, 200), None) for example in data["examples"]])
    for title in ("Input", "Output"):
        if schema := data[f"{title.lower()}_schema"]:
            yield from (Heading(title), _schema(schema))
    if data["instructions"]:
        yield from (Heading("Instructions"), Prose(data["instructions"]))


def _resolved_model(model: Mapping[str, Any] | None) -> str | None:
    if model is None:
        return None
    notes = " ".join(model["notes"])
    return f"{model['name'] or 'no model'}{f' ({notes})' if notes else ''}"


def _schema(schema: Mapping[str, Any]) -> Block:
    if not schema.get("properties"):
        return Prose("none" if "properties" in schema else _type(schema))
    return Table.from_rows(
        [
            {
                "key": key,
                "type": _type(property_schema),
                "default": "(required)"
                if key in schema.get("required", ())
                else json.dumps(property_schema["default"])
                if property_schema.get("default") is not None
                else None,
                "description": property_schema.get("description"),
            }
            for key, property_schema in schema["properties"].items()
            if isinstance(property_schema, dict)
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
    """Show the selected agent, the candidates and, with `--explain`, every reason."""
    data = report.data
    if best := data["best"]:
        how = "fallback: nothing fits" if data["fallback"] else f"fit {data['fit']:.2f}"
        how = "judged" if data.get("judged") and not data["fallback"] else how
        yield Lines([(f"{best['id']}  ({how})", "warning" if data["fallback"] else "succeeded")])
    if reason := data.get("judge_reason"):
        yield Lines([(line, None) for line in textwrap.wrap(f"The judge says: {reason}", 78)])
    if report.explain:
        lines: list[tuple[str, str | None]] = []
        for rank, each in enumerate(data["candidates"], 1):
            lines.append((f"{rank}. {each['agent']['id']}  {each['score']:.2f}", "heading"))
            lines += [(f"   {reason}", None) for reason in each["reasons"]]
        yield Lines(lines)
        yield from _rejections(data["rejected"])
    else:
        yield Table.from_rows(
            {"#": rank, "agent": each["agent"]["id"], "score": f"{each['score']:.2f}"}
            | {"why": truncate("; ".join(each["reasons"]), 120)}
            for rank, each in enumerate(data["candidates"], 1)
        )


def _rejections(rejected: list[Mapping[str, str]]) -> Iterator[Block]:
    groups = defaultdict(list)
    for each in rejected:
        groups[each["strategy"], each["reason"]].append(each["agent"])
    if groups:
        yield Heading("Dropped")
    for (strategy, reason), ids in groups.items():
        names = textwrap.wrap(", ".join(ids), 90, break_on_hyphens=False, break_long_words=False)
        yield Lines([(f"{strategy}: {reason}", "heading"), *((f"   {n}", None) for n in names)])
