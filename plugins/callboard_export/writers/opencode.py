"""OpenCode's agents, with a `permission` map in which the last rule that matches decides.

An agent's rules are laid over the project's, so an `allow` would lift a denial of the project.
Denials alone are written where they can say it all. Otherwise the project's rules are repeated.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any

from callboard import AgentCopy, AgentWriter
from callboard.reading import Fields, read_data
from callboard_export.writers import skills
from callboard_export.writers.header import markdown, refuse_built_in, take_turns
from callboard_export.writers.models import recognize
from callboard_export.writers.patterns import command_glob, has_only_stars
from callboard_support.builtin_tools import DELEGATE, SHELL, WRITE
from callboard_support.permission_rules import READS_ENV_FILES, PermissionRule, all_rules

_BUILT_IN = ("build", "plan", "general", "explore", "title", "summary", "compaction")
_CONFIGS = [f"{folder}opencode.{end}" for folder in ("", ".opencode/") for end in ("json", "jsonc")]
_ENV_FILES = ("*.env", "*.env.*")
_MODES: dict[tuple[str, ...], str] = {("external",): "primary", ("internal",): "subagent"}
_RENAMED = {"shell": "bash", "subagent": "task"}


def write(copy: AgentCopy) -> str:
    """Return the text of an agent's file."""
    refuse_built_in(copy, "opencode", *_BUILT_IN)
    header = {
        "description": copy.description,
        "mode": _MODES.get(copy.origin.audience, "all"),
        "model": copy.model,
        "temperature": copy.origin.temperature,
        "steps": take_turns(copy),
        "permission": _permission(copy) or None,
    }
    return markdown(header, copy.instructions)


def _permission(copy: AgentCopy) -> dict[str, Any]:
    permission: dict[str, Any] = {} if copy.tools is None else {"*": "deny"}
    asked = _asked(copy)
    mentioned = {**asked, **copy.allowed_patterns, **copy.denied_patterns}
    for tool in mentioned if copy.tools is None else copy.tools:
        effect, rules = asked.get(tool, "allow"), {}
        if allowed := copy.allowed_patterns.get(tool):
            rules = {"*": "deny", **dict.fromkeys(allowed, effect)}
        elif copy.tools is not None or tool in asked:
            rules = {"*": effect}
        denied = [
            PermissionRule(tool, pattern, "deny") for pattern in copy.denied_patterns.get(tool, ())
        ]
        for rule in (*(_rules_to_keep(copy, tool) if rules else ()), *denied):
            if rule.is_whole and rule.effect == "deny":
                rules = {"*": "deny"}
            elif rule.effect == "deny":
                rules.pop(rule.pattern, None)  # It must come last.
                rules[rule.pattern] = "deny"
            elif rule.is_whole or allowed:
                rules = {k: "ask" if v == "allow" else v for k, v in rules.items()}
            elif rules.get("*") != "deny":  # Before the denials, so that it lifts none.
                rules = {"*": rules["*"], rule.pattern: "ask"} | rules
        permission[tool] = rules["*"] if [*rules] == ["*"] else rules
    return permission | dict.fromkeys(copy.denied_tools, "deny")


def _asked(copy: AgentCopy) -> dict[str, str]:
    """Return the tools about which the origin's own `permission` asks the user."""
    own = copy.extra.get("permission")
    own = {"*": own} if isinstance(own, str) else own
    if not isinstance(own, dict):
        return {}
    if own.get("*") != "ask":  # That covers other tools than ours too, so it is partly lost.
        del copy.extra["permission"]
    effects = {tool: own.get(tool, own.get("*")) for tool in WRITER.tools}
    return {
        t: "ask" for t, e in effects.items() if (e.get("*") if isinstance(e, dict) else e) == "ask"
    }


def _rules_to_keep(copy: AgentCopy, tool: str) -> Iterator[PermissionRule]:
    """Yield OpenCode's and the project's restrictions on a tool, which an `allow` would lift."""
    if tool == "read" and not copy.origin.extra.get(READS_ENV_FILES):
        yield from (PermissionRule(tool, pattern, "deny") for pattern in _ENV_FILES)
    kept: list[PermissionRule] = []
    for path in (copy.project / name for name in _CONFIGS):
        if not path.is_file():
            continue
        document = read_data(path)
        for rule in all_rules(Fields(document, document.data)):
            # The copy's tool may be a glob too, as `github_*` is.
            if fnmatchcase(tool, _RENAMED.get(rule.tool, rule.tool)):
                kept = [*([] if rule.is_whole else kept), rule]
            elif fnmatchcase(rule.tool, tool):
                kept.append(rule)
    yield from (rule for rule in kept if rule.effect != "allow")


def _pattern(tool: str, pattern: str, denies: bool) -> list[str] | None:
    # The rules of grep and glob match what is searched for, and webfetch takes none.
    if not has_only_stars(pattern) or tool not in ("read_file", *WRITE, *SHELL, *DELEGATE):
        return None
    if tool == "delegate":
        return [pattern]
    if tool == "run_command":
        return [command_glob(pattern, denies=denies)]
    path = pattern.removeprefix("./").removeprefix("/")
    if not denies:
        # OpenCode's star crosses folders, so only these mean no more there than here.
        is_same = re.fullmatch(r"[^*?]+/(\*\*|[^*?/]+)", path) or re.fullmatch(
            r"\*?[^*?/]+", pattern
        )
        return [path] if is_same else None
    glob = re.sub(r"(\*\*/|\*)+", "*", f"*{path.rstrip('/')}")
    # Callboard reads a copy's patterns as in `.gitignore`, where only `**` crosses folders.
    nested = [path] if "**/" in path and "/" in glob else []
    return [*nested, glob, *[f"{glob}/*"] * (not glob.endswith("*"))]


def _model(name: str) -> str | None:
    if re.fullmatch(r"[\w-]+:[^\s]+", name) and not name.partition(":")[2][0].isdigit():
        return name.replace(":", "/", 1)
    model = recognize(name)
    return f"{model.provider}/{model.id}" if model else None


WRITER = AgentWriter(
    "opencode",
    ".opencode/agents/{name}.md",
    write,
    keys=["tools", "denied_tools", "audience", "temperature"],
    tools={
        "read": ("read_file",),
        "grep": ("search_files",),
        "glob": ("list_files",),
        "edit": WRITE,
        "bash": SHELL,
        "webfetch": ("fetch_url",),
        "websearch": ("search_web",),
        "task": DELEGATE,
    },
    mcp_tool="{}_{}".format,
    pattern=_pattern,
    model=_model,
    skills=skills.writer("opencode", ".opencode"),
)
