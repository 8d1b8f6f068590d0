"""Turns OpenCode's permission rules, in their three notations, into allow and deny lists."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from callboard.reading import Fields

READS_ENV_FILES = "reads_env_files"
"""The key of `extra` that says that an OpenCode agent's rules lift the default on `.env` files."""

_EFFECTS = {"allow": "allow", "ask": "ask", "deny": "deny"} | {
    **dict.fromkeys(("true", "yes", "on"), "allow"),
    **dict.fromkeys(("false", "no", "off"), "deny"),
}
_EVERYTHING = ("*", "**", "**/*")
_DELEGATION = ("task", "subagent")
_EDITING = ("write", "patch", "multiedit")
"""In a `tools` map, each of these switches the one permission `edit`."""
_PERMISSIONS = ("bash", "edit", "glob", "grep", "list", "read", "task", "webfetch", "websearch")


class ToolLists(NamedTuple):
    """The tools and delegates that a set of rules allows and denies. None allows anything."""

    allowed: list[str] | None
    denied: list[str]
    delegates: list[str] | None


class PermissionRule(NamedTuple):
    """What happens when a tool is used on something that matches a pattern."""

    tool: str
    pattern: str
    effect: str

    @property
    def is_whole(self) -> bool:
        """Whether it is about every use of the tool."""
        return self.pattern in _EVERYTHING

    @property
    def forbids(self) -> bool:
        """Whether it denies, or asks about a pattern: a run can ask only about a whole right."""
        return self.effect == "deny" or (self.effect == "ask" and not self.is_whole)

    def __str__(self) -> str:
        return self.tool if self.is_whole else f"{self.tool}({self.pattern})"


def rule_keys(fields: Fields) -> list[str]:
    """Return the keys that hold rules, weakest first."""
    switches = ["tools"] * isinstance(fields.get("tools"), dict)
    return [*switches, *(k for k in ("permission", "permissions") if fields.get(k) is not None)]


def all_rules(fields: Fields) -> list[PermissionRule]:
    """Return the rules of every notation, weakest first."""
    return [rule for key in rule_keys(fields) for rule in read_rules(fields, key)]


def allows(rules: Sequence[PermissionRule], tool: str, subject: str) -> bool:
    """Say whether a rule matches a use of a tool, and the last one that does allows it."""
    matching = [r for r in rules if fnmatchcase(tool, r.tool) and fnmatchcase(subject, r.pattern)]
    return bool(matching) and matching[-1].effect == "allow"


def apply_rules(rules: Sequence[PermissionRule]) -> ToolLists:
    """Evaluate rules: the last match wins. Only delegation can have exceptions to a denied tool."""
    allowed: list[str] | None = None
    denied: list[PermissionRule] = []
    for rule in rules:
        if rule.tool == "*" and rule.is_whole:
            allowed, denied = [] if rule.forbids else None, []
            continue
        denied = [each for each in denied if not _overrides(rule, each)] + [rule] * rule.forbids
        if allowed is not None and not rule.forbids:
            allowed.append(str(rule))
        elif allowed is not None and rule.is_whole:
            allowed = [each for each in allowed if each.partition("(")[0] != rule.tool]
    if delegates := _delegates(rules):
        denied = [rule for rule in denied if str(rule) not in _DELEGATION]
    return ToolLists(allowed, [str(rule) for rule in denied], delegates)


def switched_on(fields: Fields, key: str) -> list[str]:
    """Return the tools that the rules under a key allow by name, with no pattern."""
    return [rule.tool for rule in read_rules(fields, key) if rule.is_whole and not rule.forbids]


def _delegates(rules: Sequence[PermissionRule]) -> list[str] | None:
    delegates: list[str] | None = None
    for rule in (rule for rule in rules if rule.tool in ("*", *_DELEGATION)):
        if rule.is_whole:
            delegates = [] if rule.forbids else None
        elif delegates is not None:
            others = [name for name in delegates if not fnmatchcase(name, rule.pattern)]
            delegates = others if rule.forbids else [*others, rule.pattern]
    return delegates


def _overrides(later: PermissionRule, earlier: PermissionRule) -> bool:
    return later.tool == earlier.tool and (later.is_whole or later.pattern == earlier.pattern)


def read_rules(fields: Fields, key: str) -> list[PermissionRule]:
    """Return the rules under a key, in the order in which they are written."""
    value = fields.get(key)
    if isinstance(value, list):
        rules = [_listed(entry) for entry in fields.tables(key)]
    elif isinstance(value, dict):
        rules = [*_mapped(fields.table(key))]
    else:
        rules = [PermissionRule("*", "*", _effect(fields, key))]
    return [each for rule in rules for each in _spelled_out(rule, is_switch=key == "tools")]


def _spelled_out(rule: PermissionRule, *, is_switch: bool) -> Iterator[PermissionRule]:
    """Yield a rule, and the denials that it implies for tools that it does not name."""
    yield (rule := rule._replace(pattern=rule.pattern.replace("$HOME/", "~/")))
    if rule.forbids and is_switch and rule.tool in _EDITING:
        yield rule._replace(tool="edit")
    elif rule.forbids and rule.tool != "*":
        matching = (name for name in _PERMISSIONS if fnmatchcase(name, rule.tool))
        yield from (rule._replace(tool=name) for name in matching if name != rule.tool)


def _listed(entry: Fields) -> PermissionRule:
    entry.respell("action", "resource", "effect")
    action, resource = entry.text("action"), entry.text("resource")
    effect = _effect(entry, "effect")
    if not action or (entry.rest() and not resource):
        fix = "Give it an action, a resource and an effect."
        raise entry.error(None, "The rule does not say what it applies to.", fix)
    return PermissionRule(action.lower(), resource or "*", effect)


def _mapped(table: Fields) -> Iterator[PermissionRule]:
    for tool, value in table.data.items():
        if isinstance(value, dict):
            patterns = table.table(tool)
            for pattern in value:
                # `git *` and `git*` are two patterns, not two spellings of one key.
                yield PermissionRule(
                    tool.lower(), pattern, _effect(patterns.only(pattern), pattern)
                )
        else:
            yield PermissionRule(tool.lower(), "*", _effect(table, tool))


def _effect(fields: Fields, key: str) -> str:
    if effect := fields.choice(key, among=_EFFECTS, expected="allow, ask or deny"):
        return effect
    raise fields.error(key, f"'{key}' has no value.", "Use allow, ask or deny.")
