"""Reads an OrKa file into definitions, and gathers every reason to refuse it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import pydantic

from callboard import Diagnostic, ValidationError
from callboard.names import did_you_mean
from callboard.reading import Document
from callboard_orka.nodes import TYPES, WORKERS, Answerer, Loop, Node, Validator
from callboard_orka.templates import fault_in

Address = tuple[str | int, ...]

_NESTS = ("config", "params")
"""Where a node's keys may be besides its top level, weakest first."""


@dataclass(eq=False)
class Definition:
    """A node, with its place in the file and the nodes inside it."""

    node: Node
    at: Address
    data: Mapping[str, Any]
    children: list[Definition] = field(default_factory=list)
    inner: Flow | None = None

    def place_of(self, key: str) -> Address:
        """Return the address of one of its keys."""
        return _place(self.data, self.at, key)


@dataclass
class Flow:
    """An orchestrator: its sequence, each name with its address, and what it defines."""

    id: str | None
    sequence: list[tuple[str, Address]]
    definitions: dict[str, Definition]

    def everything(self) -> Iterator[Definition]:
        """Yield its definitions, and those inside them."""
        for definition in self.definitions.values():
            yield definition
            yield from definition.children
            yield from definition.inner.everything() if definition.inner else ()


class Findings:
    """What is wrong with one file."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._errors: list[Diagnostic] = []

    def error(self, at: Address, code: str, message: str, fix: str | None = None) -> None:
        """Record a reason why the file cannot run."""
        path, line = self._document.path, self._document.line(at)
        self._errors.append(Diagnostic("error", code, message, fix, path, line))

    def warn(self, at: Address, code: str, message: str, fix: str | None = None) -> None:
        """Record what its author would want to know."""
        self._document.warn(code, message, fix, self._document.line(at))

    def refuse_if_any(self) -> None:
        """Raise with every error so far, in the order of the file."""
        if errors := sorted(dict.fromkeys(self._errors), key=lambda each: each.line or 0):
            raise ValidationError("The OrKa workflow cannot run.", diagnostics=errors)


def read_flow(data: Any, at: Address, findings: Findings, defaults: Mapping[str, Any]) -> Flow:
    """Read a file, or a loop's `internal_workflow`. `defaults` are those of structured output."""
    data = _mapping(data)
    orchestrator, entries = _mapping(data.get("orchestrator")), data.get("agents") or []
    defaults = {**defaults, **_mapping(orchestrator.get("structured_output_defaults"))}
    names, sequence_at = orchestrator.get("agents"), (*at, "orchestrator", "agents")
    if at and entries and names is None:  # A loop that has no list runs its agents as defined.
        names = []
    elif not (names and isinstance(names, list) and all(isinstance(n, str | int) for n in names)):
        fix = "List their ids under orchestrator.agents."
        findings.error(sequence_at, "missing-key", "The orchestrator names no agents to run.", fix)
        names = []
    if not isinstance(entries, list):
        findings.error((*at, "agents"), "bad-value", "'agents' should be a list of definitions.")
        entries = []
    definitions: dict[str, Definition] = {}
    for index, entry in enumerate(entries):
        definition = _read_definition(entry, (*at, "agents", index), findings, defaults)
        if definition and definitions.setdefault(definition.node.id, definition) is not definition:
            message = f"Two agents here have the id '{definition.node.id}'."
            findings.error(definition.at, "duplicate-agent", message, "Rename one.")
    sequence = [(str(name), (*sequence_at, index)) for index, name in enumerate(names)]
    if at and not sequence:
        sequence = [(name, each.at) for name, each in definitions.items()]
    return Flow(orchestrator.get("id"), sequence, definitions)


def _read_definition(
    entry: Any, at: Address, findings: Findings, defaults: Mapping[str, Any]
) -> Definition | None:
    data = _mapping(entry)
    node = _read_node(data, at, findings, defaults)
    # What is inside a refused node is read too, so that one check names every fault.
    inner, inner_at = data.get("internal_workflow"), (*at, "internal_workflow")
    flow = read_flow(inner, inner_at, findings, defaults) if inner else None
    entries = data["children"] if isinstance(data.get("children"), list) else []
    children = [
        _read_definition(child, (*at, "children", index), findings, defaults)
        for index, child in enumerate(entries)
    ]
    if node is None:
        return None
    definition = Definition(node, at, data, [child for child in children if child], flow)
    for key, kind, given in (
        ("internal_workflow", "loop", flow),
        ("children", "failover", entries),
    ):
        if node.type == kind and not given:
            findings.error(at, "missing-key", f"The {kind} '{node.id}' has no '{key}'.", "Add it.")
        elif given and node.type != kind:
            message = f"Only a {kind} has '{key}', and '{node.id}' is a {node.type}."
            findings.error((*at, key), "unknown-key", message, "Move those agents to 'agents'.")
    _check(definition, findings)
    return definition


def _read_node(
    data: Mapping[str, Any], at: Address, findings: Findings, defaults: Mapping[str, Any]
) -> Node | None:
    if "type" not in data:
        findings.error(at, "missing-key", "An agent needs an 'id' and a 'type'.")
        return None
    kind, name = str(data["type"]).strip().lower(), data.get("id", "?")
    if kind not in TYPES:
        message = f"The agent '{name}' is of the type '{data['type']}', which is not supported."
        fix = did_you_mean(kind, TYPES, f"The supported types are {', '.join(TYPES)}.")
        findings.error((*at, "type"), "unsupported-type", message, fix)
        return None
    layers = [*(_mapping(data.get(nest)) for nest in _NESTS), data, {"type": kind}]
    keys = {key: value for layer in layers for key, value in layer.items() if value is not None}
    if isinstance(own := keys.get("structured_output", {}), dict):
        keys["structured_output"] = {**defaults, **own}
    try:
        return TYPES[kind].model_validate(keys)
    except pydantic.ValidationError as error:
        for each in error.errors():
            key, *deeper = each["loc"] or ["type"]
            rule = each["msg"].removeprefix("Value error, ").replace("Input should", "it should")
            where = ".".join(map(str, [name, *each["loc"]]))
            code, message = "bad-value", f"In {where}: {rule}."
            if each["type"] == "missing":
                code, message = "missing-key", f"The key {where} is missing."
            findings.error((*_place(data, at, str(key)), *deeper), code, message)
        return None


def _check(definition: Definition, findings: Findings) -> None:
    node = definition.node
    for key, template in node.templates():
        if fault := fault_in(template):
            message = f"The {key} of '{node.id}' cannot be rendered: {fault}."
            findings.error(definition.place_of(key), "bad-expression", message)
    if node.type == "openai-classification" and isinstance(node, Answerer) and not node.options:
        message = f"'{node.id}' has no 'options', so whatever the model says is its answer."
        findings.warn(definition.at, "missing-key", message, "List the categories.")
    for child in definition.children:
        if not isinstance(child.node, WORKERS) and child.node.type != "failing":
            message = f"A {child.node.type} cannot be a child of a failover."
            findings.error(child.at, "bad-value", message, "Use a model, a search or a memory.")
    if isinstance(node, Loop | Validator) and (rubric := node.rubric):
        at = definition.place_of("scoring" if isinstance(node, Loop) else "custom_weights")
        for name in sorted(rubric.custom_weights.keys() - rubric.weights.keys()):
            message = f"'{name}' is no criterion of '{rubric.context}'; its weight was ignored."
            findings.warn(at, "unknown-key", message, did_you_mean(name, rubric.weights))


def _place(data: Mapping[str, Any], at: Address, key: str) -> Address:
    nests = [] if key in data else [nest for nest in _NESTS if key in _mapping(data.get(nest))]
    return (*at, *nests[-1:], key)


def _mapping(value: Any) -> Mapping[str, Any]:
    return value if isinstance(value, dict) else {}
