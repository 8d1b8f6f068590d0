"""Applies the settings of Claude Code, Cursor and Gemini CLI, and other tools' ignore files."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from callboard import Agent, SourceFile
from callboard.names import slug
from callboard_formats import gemini_settings
from callboard_formats.settings_files import (
    configs_that_match,
    configs_that_mention,
    denying,
    is_sub_project,
    settings_files,
)
from callboard_support.builtin_tools import READ, WRITE

_CLAUDE = (".claude/settings.json", ".claude/settings.local.json")
_AGENT_RULE = re.compile(r"(?:agent|task)\s*\((.*)\)", re.IGNORECASE)
_SWITCH = re.compile(r"""["'](?:agent|task|skill)\s*\([^()]*\)["']""", re.IGNORECASE)
_SOME_RULE = re.compile(r"""\b(?:deny|ask)["']?\s*:[\s\[,]*+[^\]}]""", re.IGNORECASE)
_RULE = re.compile(r"\s*([^(]*?)\s*(?:\((.*)\))?\s*", re.DOTALL)
_EVERYTHING = ("", "*", "**", "**/*")

# In the settings, these names stand for a kind of access rather than for one tool.
_CLAUDE_KINDS = {"Read": ("Grep", "Glob", "Edit", "Write"), "Edit": ("Write",)}
_CURSOR_KINDS = {"Read": ("Grep", "Glob"), "Write": ("Edit",)}


def restrict(file: SourceFile, agent: Agent) -> Agent:
    """Return the agent, less what the settings of its own tool take away."""
    if file.tool == "gemini":
        return gemini_settings.restrict(file, agent)
    if file.tool == "cursor":
        files = settings_files(file, [".cursor/cli-config.json"], [".cursor/cli.json"])
        return denying(agent, map(_from_cursor, _denials(files, _CURSOR_KINDS)))
    if file.tool == "claude" or _is_claude_skill(file):
        files = settings_files(file, _CLAUDE[:1], _CLAUDE)
        agent = denying(agent, _denials(files, _CLAUDE_KINDS))
        return _switched_skill(file, agent, files) if file.format == "skills" else agent
    return denying(agent, _denials(_settings_of_plugin(file), _CLAUDE_KINDS))


def ignoring(file: SourceFile, agent: Agent, name: str, user: Sequence[str] = ()) -> Agent:
    """Return the agent, barred from the files that its tool's ignore file lists.

    A denial has no exceptions, so a line that starts with `!` is passed over.
    """
    for each in settings_files(file, user, [name]):
        lines = (line.strip() for line in each.text.splitlines())
        patterns = (line for line in lines if line and not line.startswith(("#", "!")))
        paths = (path for pattern in patterns for path in _paths(pattern, each.path.parent))
        for path in paths:
            # A pattern binds every tool that reads or writes, but a whole tool only itself.
            tools = (*READ, *WRITE) if path in _EVERYTHING else ("read_file",)
            agent = denying(agent, (f"{tool}({path})" for tool in tools))
    return agent


def denied_by_claude(file: SourceFile, name: str) -> bool:
    """Say whether `permissions.deny` holds `Agent(name)`, in any scope."""
    if file.tool != "claude":
        return False
    settings = configs_that_mention(settings_files(file, _CLAUDE[:1], _CLAUDE), name)
    rules = (rule for each in settings for rule in each.table("permissions").names("deny") or ())
    return any(_is_named(file, [name], each) for each in agents_named_in(rules))


def disabled_in_gemini(file: SourceFile, name: str) -> bool:
    """Say whether the last override turns it off, or its file's name starts with `_`."""
    if file.tool != "gemini":
        return False
    settings = configs_that_mention(gemini_settings.files(file), name)
    overrides = (each.table("agents").table("overrides").table(name) for each in settings)
    flags = [flag for each in overrides if (flag := each.flag("enabled")) is not None]
    return flags[-1:] == [False] or file.name.startswith("_")


def agents_named_in(rules: Iterable[str]) -> list[str]:
    """Return the names in each rule of the form `Agent(a, b)`."""
    lists = (found[1] for rule in rules if (found := _AGENT_RULE.fullmatch(rule)))
    return [name for names in lists for each in names.split(",") if (name := each.strip())]


def _is_claude_skill(file: SourceFile) -> bool:
    """Say whether a skill is in a default location, other than another tool's own folder."""
    owner = file.root.parent.name
    is_anothers = owner.startswith(".") and not owner.startswith(".claude")
    if not file.tool or file.format != "skills":
        return False
    # A variable can give the user's folder any name.
    homes = (each.path.parent for each in file.settings(_CLAUDE[:1], ()))
    return not is_anothers or file.root.parent in homes


def _settings_of_plugin(file: SourceFile) -> list[SourceFile]:
    """Return the settings beside a plugin's `agents` folder that is read as a plain source."""
    if file.tool or file.root.name != "agents":
        return []

    def exists(path: Path) -> bool:
        # Asking for a companion would take trust, even where there is none.
        if not (found := path.is_file()):
            file.stamps[str(path)] = None
        return found

    is_plugin = exists(file.root.parent / ".claude-plugin/plugin.json")
    paths = (file.root.parent / path for path in _CLAUDE if is_plugin)
    return [*filter(None, map(file.companion, filter(exists, paths)))]


def _denials(files: Iterable[SourceFile], kinds: Mapping[str, Sequence[str]]) -> Iterator[str]:
    """Yield the rules that bind every agent. Those that switch off an agent are left out."""
    for file in files:
        # Parse only a file that has such a rule, so that a broken one without costs no agent.
        if not _SOME_RULE.search(_SWITCH.sub("", file.text)):
            continue
        permissions = file.fields.table("permissions")
        # A run can ask its user about a whole tool, but not about a single command or path.
        asked = (rule for rule in permissions.texts("ask") or () if _split(rule)[1])
        for rule in (*(permissions.texts("deny") or ()), *asked):
            tool, pattern = _split(rule)
            if not pattern:
                yield from (tool, *kinds.get(tool, ()))
            elif tool in ("Read", "Edit", "Write"):
                yield from (f"{tool}({path})" for path in _paths(pattern, file.path.parent.parent))
            elif tool not in ("Agent", "Task", "Skill"):
                yield rule


def _split(rule: str) -> tuple[str, str]:
    """Return a rule's tool, and its pattern unless that matches everything or is unreadable."""
    found = _RULE.fullmatch(rule)
    if not found:
        return rule.partition("(")[0].strip(), ""
    return found[1], "" if (found[2] or "") in _EVERYTHING else found[2]


def _paths(pattern: str, folder: Path) -> Iterator[str]:
    """Yield a pattern, and a sub-project's as an absolute one too, since ours start at the root."""
    yield pattern
    is_relative = "/" in pattern.rstrip("/") and not pattern.startswith(("//", "~/", "**/"))
    if is_relative and is_sub_project(folder):
        yield f"/{folder.as_posix()}/{pattern.removeprefix('./').lstrip('/')}"


def _from_cursor(rule: str) -> str:
    """Respell `Mcp(server:tool)` and `Shell(command:arguments)`."""
    tool, pattern = _split(rule)
    if tool == "Mcp":
        server, *name = re.split(r"\s*[:,]\s*", pattern or "*", maxsplit=1)
        return f"mcp__{server}__{name[0] if name else '*'}"
    return rule.replace(":", " ", 1) if tool == "Shell" else rule


def _switched_skill(file: SourceFile, agent: Agent, files: Sequence[SourceFile]) -> Agent:
    """Apply `Skill(name)` in `permissions.deny`, and the last of the `skillOverrides`."""
    names = [agent.slug, file.path.parent.name]
    denied, override = False, None
    for settings in configs_that_match(files, r"""["']skill(?:overrides|\s*\(|["'])"""):
        for tool, pattern in map(_split, settings.table("permissions").texts("deny") or ()):
            glob = re.sub(r"[ :]\*$", "", pattern) or "*"
            denied |= tool == "Skill" and _is_named(file, names, glob)
        for key, value in settings.table("skillOverrides").data.items():
            override = str(value).lower() if _is_named(file, names, key) else override
    is_for_people = override == "user-invocable-only"
    if (
        denied
        or override in ("off", "false")
        or (is_for_people and "external" not in agent.audience)
    ):
        return agent.replace(status="inactive")
    if is_for_people:
        topics = (tag for tag in agent.tags if tag.lower() not in agent.audience)
        return agent.replace(tags=(*topics, "external"))
    return agent


def _is_named(file: SourceFile, names: Iterable[str], pattern: str) -> bool:
    """Match a glob against an agent's names. `plugin:glob` holds only in that plugin's folder."""
    plugin, _, glob = slug(pattern).lstrip("/").rpartition(":")
    if plugin and plugin.partition(":")[0] not in map(slug, file.path.parts):
        return False
    return any(fnmatchcase(slug(name), glob) for name in names)
