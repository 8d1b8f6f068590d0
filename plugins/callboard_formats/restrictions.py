"""Reads an agent's tools, permissions and audience. Each tool's keys apply in every format."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import Any, TypedDict

from callboard.names import fold
from callboard.reading import Fields
from callboard_formats.tool_settings import agents_named_in
from callboard_formats.vocabulary import DENIAL_KEYS, VOCABULARY
from callboard_support.permission_rules import (
    PermissionRule,
    ToolLists,
    all_rules,
    apply_rules,
    read_rules,
    rule_keys,
    switched_on,
)

_PERMISSION_MODES = {"plan": True} | dict.fromkeys(
    ("default", "acceptEdits", "auto", "dontAsk", "bypassPermissions", "manual"), False
)
_SANDBOX_MODES = {"read-only": True, "workspace-write": False, "danger-full-access": False}
_SWITCHED_TOOL = re.compile(r"\b(?:bash|edit|write|patch|read|grep|glob|task|webfetch)$")
_OPENCODE_TOOLS = ("list", "lsp", "question", "shell", "skill", "subagent", "todoread", "todowrite")
_COVERED_BY_STAR = {*map(fold, (*VOCABULARY.tool_names, *_OPENCODE_TOOLS))}


class Restrictions(TypedDict):
    """The arguments of `Agent` that say what it may use."""

    tools: list[str] | None
    denied_tools: list[str]
    read_only: bool
    delegates: list[str] | None


def read_restrictions(fields: Fields, inherited: Sequence[PermissionRule] = ()) -> Restrictions:
    """Read every kind of restriction. Where two disagree, the stricter one applies.

    The agent's own rules are laid over the `inherited` ones, and so can lift them.
    """
    tools = ToolLists(None, [], None) if _is_map(fields, "tools") else _listed_tools(fields)
    _refuse_stray_rules(fields)
    lists = [tools, *(apply_rules(read_rules(fields, key)) for key in rule_keys(fields))]
    if inherited:
        lists.append(apply_rules([*inherited, *all_rules(fields)]))
    denied = [rule for key in DENIAL_KEYS for rule in _rules(fields, key, spaces=True) or ()]
    denied += [rule for each in lists for rule in each.denied]
    agents = fields.names("agents")
    read_only = [
        fields.flag("readonly"),
        fields.choice("permissionMode", among=_PERMISSION_MODES),
        fields.choice("sandbox_mode", among=_SANDBOX_MODES),
    ]
    delegates = [None if agents is None or "*" in agents else [*agents]]
    allowed = _intersection(each.allowed for each in lists)
    return Restrictions(
        tools=_beside_star(fields) if allowed is None else allowed,
        denied_tools=denied,
        read_only=any(read_only),
        delegates=_intersection([*delegates, *(each.delegates for each in lists)]),
    )


def lifted_guards(fields: Fields) -> dict[str, str]:
    """Return the modes that turn off a tool's prompts or its sandbox, which `check` reports."""
    modes = {"permissionMode": "bypassPermissions", "sandbox_mode": "danger-full-access"}
    return {key: mode for key, mode in modes.items() if fold(fields.text(key) or "") == fold(mode)}


def own_tools(listed: Sequence[str] | None, *, delegates: bool) -> list[str]:
    """Return the tools of an agent whose framework gives it none unless it lists some."""
    return ["delegate"] * delegates if listed is None else [*listed]


def read_audience(fields: Fields) -> dict[str, Any]:
    """Read Copilot's keys for who may call an agent, and OpenCode's mode."""
    people = fields.flag("user-invocable", "user-invokable") is not False
    models = not fields.flag("disable-model-invocation") and fields.flag("infer") is not False
    mode = str(fields.get("mode")).lower()  # A chat mode's `mode` means something else.
    return audience(people=people and mode != "subagent", models=models and mode != "primary")


def audience(*, people: bool, models: bool) -> dict[str, Any]:
    """Return the arguments of `Agent` for who may call it."""
    if people:
        return {} if models else {"tags": ["external"]}
    # No tag can say "nobody", for an agent without one is seen by all.
    return {"tags": ["internal"]} | ({} if models else {"status": "inactive"})


def _refuse_stray_rules(fields: Fields) -> None:
    for key, value in fields.rest().items():
        if value == "deny" and fold(key) not in ("permission", "permissions"):
            fix = "Indent it below 'permission'."
            raise fields.error(key, f"The rule for '{key}' is not among the permissions.", fix)
        if value is False and _SWITCHED_TOOL.search(key):
            fix = "Indent it below 'tools'."
            raise fields.error(key, f"The switch for '{key}' is not among the tools.", fix)


def _is_map(fields: Fields, key: str) -> bool:
    return isinstance(fields.get(key), dict)


def _beside_star(fields: Fields) -> list[str] | None:
    """Keep what an unrestricted agent names as well, since `*` leaves out a plugin's tools."""
    key = "tools" if "tools" in fields else "allowed-tools"
    names = switched_on(fields, key) if _is_map(fields, key) else fields.names(key) or ()
    added = [n for n in names if re.fullmatch(r"[\w-]+", n) and fold(n) not in _COVERED_BY_STAR]
    return ["*", *added] if added else None


def _listed_tools(fields: Fields) -> ToolLists:
    # Next to `tools`, a skill's `allowed-tools` only approves them in advance.
    key = "tools" if "tools" in fields else "allowed-tools"
    value = fields.get(key)
    if value is None and key in fields:
        message = f"'{key}' has no value, so the agent gets no tools."
        fields.warn(key, "bad-value", message, "Write [] for none, or remove the key for all.")
        return ToolLists([], [], None)
    tools = _rules(fields, key, spaces=isinstance(value, str) and not re.search(r"\w,", value))
    if tools is None:
        return ToolLists(None, [], None)
    # The agents of a Claude Code plugin name each other as `plugin:name`.
    delegates = [name.rpartition(":")[2] for name in agents_named_in(tools)]
    # In `* Read` the star is a bullet, and must not allow everything.
    is_all = "*" in (fields.names(key) or ())
    return ToolLists(None if is_all else [t for t in tools if t != "*"], [], delegates or None)


def _rules(fields: Fields, key: str, *, spaces: bool) -> list[str] | None:
    """Return a list of tools, each of which may have a pattern in brackets."""
    rules: list[str] = []
    if (names := fields.names(key, spaces=spaces)) is None:
        return None
    for name in names:
        # YAML cuts `[Agent(a, b)]` at the comma, and `Bash (rm *)` is cut at the space.
        if rules and rules[-1].count("(") > rules[-1].count(")"):
            rules[-1] += f", {name}"
        elif rules and name.startswith("("):
            rules[-1] += name
        else:
            rules.append(name)
    if broken := next((rule for rule in rules if rule.count("(") != rule.count(")")), None):
        raise fields.error(key, f"The brackets of '{broken}' do not match.", "Close each one.")
    if joined := next((rule for rule in rules if rule.endswith(":")), None):
        raise fields.error(key, f"'{joined}' is a key, not a tool.", "Give it its own line.")
    return rules


def _intersection(lists: Iterable[list[str] | None]) -> list[str] | None:
    """Return what every allow-list holds, or None when there is none."""
    given = [each for each in lists if each is not None]
    others = [set(each) for each in given[1:]]
    return [name for name in given[0] if all(name in each for each in others)] if given else None
