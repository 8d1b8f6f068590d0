"""Views for runs and workflow graphs."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from callboard import Report
from callboard_renderers.blocks import (
    Block,
    Heading,
    Lines,
    Prose,
    Table,
    cell,
    json_blocks,
    local_time,
    truncate,
)
from callboard_renderers.views.transcript import cut_notice, transcript
from callboard_renderers.views.usage import dollars
from callboard_renderers.views.waits import audit, wait

Node = Mapping[str, Any]
_MAX_ITEMS = 20


def run(report: Report) -> Iterator[Block]:
    """Show the output, then the steps. A single agent's output is shown alone, for piping."""
    data = report.data
    if report.document:
        yield Prose(report.document, is_markdown=True)
    elif data["status"] == "succeeded" and data["output"] is not None:
        yield from json_blocks(data["output"])
    single_step = len(data["graph"]["nodes"]) <= 2 and data["status"] != "waiting"
    if single_step and not report.explain:
        return
    tokens = ", ".join(
        f"{count:,} {name.replace('_', ' ').removesuffix('s' if count == 1 else '')}"
        for name, count in data["usage"].items()
    )
    yield Heading(f"Run {data['run_id']} of {data['workflow']}: {data['status']}")
    if origin := data.get("rerun_of"):
        yield Prose(f"A rerun of {origin}.")
    steps, width = {step["key"]: step for step in data["steps"]}, report.width or 80
    tree, drawn = _tree(data["graph"], steps)
    yield tree
    if report.explain:
        calls = [block for key in drawn if key in steps for block in transcript(steps[key], width)]
        yield from [*calls, *cut_notice(calls)]
    notes = [(tokens, "dim")] if tokens else []
    if models := data.get("models"):
        notes.append((f"{cell(models)}, cost {dollars(data['cost'])}", "dim"))
    if error := data["error"]:
        notes.insert(0, (f"{error['code']}: {error['message']}", "failed"))
    yield Lines(notes)
    if metadata := data.get("metadata"):
        yield Table(("metadata", "value"), [*_labels(metadata)])
    yield from audit(data["audit"], width)
    if data["waiting"]:
        yield Heading("Waiting", 3)
    for waiting in data["waiting"]:
        yield from wait(waiting, width)


def graph(report: Report) -> Iterator[Block]:
    """Show a workflow that has not run."""
    yield _tree(report.data, {})[0]


def runs(report: Report) -> Iterator[Block]:
    """Show stored runs, one row each."""
    yield Table.from_rows(
        {
            "run": each["run_id"],
            "workflow": each["workflow"],
            "status": "interrupted" if each.get("interrupted") else each["status"],
            "started": local_time(each["created"]),
            "metadata": truncate(", ".join(map("=".join, _labels(each.get("metadata", {})))), 40),
        }
        for each in report.data["runs"]
    )


def pruned(report: Report) -> Iterator[Block]:
    """Show how many runs were deleted."""
    count = len(report.data["deleted"])
    yield Prose(f"Deleted {count} run{'s' * (count != 1)}.")


def _labels(metadata: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for key, value in metadata.items():
        is_text = isinstance(value, str) and value.strip()
        yield cell(key), cell(value) if is_text else json.dumps(value, ensure_ascii=False)


def _tree(graph: Mapping[str, Any], steps: Mapping[str, Node]) -> tuple[Lines, list[str]]:
    """Draw a graph as a tree, and return it with the keys of the nodes that it has room for."""
    drawn: list[str] = []
    handoffs = {edge["target"]: edge for edge in graph["edges"] if edge["kind"] == "handoff"}
    children: dict[str | None, list[Node]] = defaultdict(list)
    for node in graph["nodes"][1:]:
        edge = handoffs.get(node["key"])
        children[edge["source"] if edge else node["parent"]].append(node)
    fallbacks = {edge["target"] for edge in graph["edges"] if edge["kind"] == "fallback"}

    def describe(node: Node) -> str:
        step, edge = steps.get(node["key"], {}), handoffs.get(node["key"], {})
        timed = step.get("seconds") is not None and node["kind"] not in ("approval", "wait_for")
        facts = [
            node["status"],
            "as the fallback" * (node["key"] in fallbacks),
            node["note"],
            timed
            and node["status"] != "skipped"
            and not step.get("reused")
            and f"{step['seconds']:.2f} s",
            step.get("cost") and dollars(step["cost"]),
            edge.get("label") and f"because: {truncate(edge['label'], 80)}",
            node["agent"] and step.get("error") and truncate(step["error"]["message"], 100),
        ]
        what = node["agent"] or (node["kind"] not in ("item", "round", "agent") and node["kind"])
        what = None if what == node["label"] else what
        name = f"-> {what}" if edge else f"{node['label']} ({what})" if what else node["label"]
        return "  ".join([name, ", ".join(fact for fact in facts if fact)]).rstrip()

    def succeeded(node: Node) -> bool:
        return node["status"] in (None, "succeeded") and all(map(succeeded, children[node["key"]]))

    def branch(parent: str | None, indent: str) -> Iterator[tuple[str, str | None]]:
        nodes = children[parent]
        shown = [
            n
            for i, n in enumerate(nodes)
            if i < _MAX_ITEMS or n["kind"] != "item" or not succeeded(n)
        ]
        for node in shown:
            drawn.append(node["key"])
            last = node is shown[-1] and len(shown) == len(nodes)
            yield f"{indent}{'└─' if last else '├─'} {describe(node)}", node["status"]
            yield from branch(node["key"], indent + ("   " if last else "│  "))
        if len(shown) < len(nodes):
            yield f"{indent}└─ {len(nodes) - len(shown)} more items that succeeded", "succeeded"

    return Lines([("user", None), *branch(None, "")], is_graph=True), drawn
