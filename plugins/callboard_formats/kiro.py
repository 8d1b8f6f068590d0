"""Kiro's custom agents, in JSON or in Markdown."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from callboard import Agent, SourceFile
from callboard.reading import Fields
from callboard_formats import markdown
from callboard_formats.detection import has_keys, parses
from callboard_formats.globs import whole_text_globs
from callboard_formats.mcp_servers import read_servers
from callboard_formats.model_names import preferred_model
from callboard_formats.reporting import report_not_an_agent
from callboard_formats.tool_list import ToolList, note_narrowed
from callboard_support.builtin_tools import FETCH, READ, SHELL, WEB, WRITE

_BUILT_IN = (*READ, *WRITE, *SHELL, *WEB, "delegate")
_TOOLS: dict[str, Sequence[str]] = {
    name: tools
    for names, tools in {
        "read fs_read fsRead": READ,
        "write fs_write fsWrite": WRITE,
        "shell execute_bash execute_cmd executeBash": SHELL,
        "glob": ("list_files",),
        "grep": ("search_files",),
        "web": WEB,
        "web_fetch": FETCH,
        "web_search": ("search_web",),
        "subagent use_subagent delegate": ("delegate",),
        "filesystem": (*READ, *WRITE),
        "* all builtin @builtin": _BUILT_IN,
    }.items()
    for name in names.split()
}
"""What each of Kiro's tools, tags and capabilities stands for."""
_OTHER_CAPABILITIES = ("mcp", "skill", "power", "context", "diagnostics", "sandbox_network")
_EFFECTS = {effect: effect for effect in ("allow", "ask", "deny")}


def claim(file: SourceFile) -> int:
    """Claim the files in a folder of Kiro's agents, and JSON that has its settings for tools."""
    is_own = file.tool == "kiro" or "/.kiro/agents/" in file.path.as_posix()
    if not is_own:
        is_json = file.name.endswith(".json") and has_keys(file, "tools", "toolsSettings")
        return 40 * (
            is_json and parses(file) and isinstance(file.data, dict) and "tools" in file.data
        )
    if file.is_readme:
        return 0
    return 85 * (file.name.endswith(".json") or file.header_keys is not None)


def read(file: SourceFile) -> Iterator[Agent]:
    """Yield the file's agent."""
    if not file.text.strip():
        report_not_an_agent(file, "is empty", "If it should be one, give it a prompt and tools.")
        return
    fields, is_json = file.fields, file.name.endswith(".json")
    fields.respell("tools", "excludedTools", "toolsSettings", "permissions")
    yield file.agent(
        fields,
        name=fields.text("name") or markdown.stem(file),
        description=fields.text("description"),
        instructions=_prompt(file) if is_json else file.body or None,
        model=preferred_model(fields),
        secondary=is_json,
        **_tools(file).agent_fields(),
    )


def _prompt(file: SourceFile) -> str | None:
    prompt = file.fields.text("prompt")
    if not prompt or not prompt.startswith("file://"):
        return prompt
    if found := file.companion(os.path.expanduser(prompt.removeprefix("file://")), named=True):
        return found.text.strip()
    raise file.fields.error("prompt", f"The prompt's {prompt} does not exist.", "Correct the path.")


def _tools(file: SourceFile) -> ToolList:
    fields = file.fields
    tools = ToolList(servers=read_servers(fields))
    for name in fields.names("tools") or ():
        tools.allow(_resolve(name, tools))
    for name in fields.names("excludedTools") or ():
        tools.deny(_resolve(name, tools))
    for name, settings in fields.table("toolsSettings").entries():
        _apply_settings(tools, _TOOLS.get(name, ()), settings)
    is_nested = isinstance(rules := fields.get("permissions"), dict) and "capability" not in rules
    own = fields.table("permissions").tables("rules") if is_nested else fields.tables("permissions")
    users = file.settings([".kiro/settings/permissions.yaml"], ())
    for rule in (*own, *(rule for each in users for rule in each.fields.tables("rules"))):
        _apply_rule(tools, rule)
    return tools


def _resolve(name: str, tools: ToolList) -> list[str]:
    servers = [f"{server}/*" for server in tools.servers if name in ("*", "all", "@mcp", "mcp")]
    name = name.removeprefix("@builtin/")
    if known := [t for key, each in _TOOLS.items() if fnmatchcase(key, name) for t in each]:
        return [*dict.fromkeys(known), *servers]
    if name in ("@mcp", "mcp") or not name.startswith("@"):
        return servers or [name]
    return [name[1:] if "/" in name else f"{name[1:]}/*"]


def _apply_settings(tools: ToolList, own: Sequence[str], settings: Fields) -> None:
    settings.respell("allowedPaths", "deniedPaths", "deniedCommands", "denyByDefault")
    denied = [*map(_path, settings.texts("deniedPaths") or ())]
    if has_variable := any("$" in each for each in denied):
        note_narrowed(settings, "deniedPaths", "the agent does not get that tool")
    tools.deny(own, None if has_variable else denied)
    # Kiro asks about any other path, and a run cannot ask about a single one.
    if paths := settings.texts("allowedPaths", "availableAgents"):
        tools.confine(own, [*map(_path, paths)])
    for key in ("deniedCommands", "blocked"):
        for regex in settings.texts(key) or ():
            if (globs := whole_text_globs(regex)) is None:
                note_narrowed(settings, key, "the agent does not get that tool")
            tools.deny(own, globs)
    if settings.flag("denyByDefault") and not paths:
        regexes = settings.texts("allowedCommands") or ()
        allowed = [glob for regex in regexes for glob in whole_text_globs(regex) or ()]
        tools.confine(own, allowed)
        # One of Callboard's patterns also allows more arguments, and one of Kiro's does not.
        tools.deny(own, [f"{glob} ?*" for glob in allowed if not glob.endswith("*")])


def _path(pattern: str) -> str:
    """Respell a path: in Callboard's patterns `/` is the project, and `//` the disk."""
    pattern = re.sub(r"^\$(HOME\b|\{(env:)?HOME\})", "~", pattern)
    return f"/{pattern}" if pattern.startswith("/") else pattern


def _apply_rule(tools: ToolList, rule: Fields) -> None:
    rule.respell("capability", "effect", "match", "exclude")
    capability, effect = rule.text("capability") or "", rule.choice("effect", among=_EFFECTS)
    if effect == "allow":
        return  # It only spares the user a question.
    if not effect or capability not in (*_TOOLS, *_OTHER_CAPABILITIES):
        fix = "Give it a capability, such as shell or fs_write, and an effect."
        raise rule.error(None, "The rule does not say what it forbids.", fix)
    patterns = rule.texts("match") or None
    if patterns and {"*", "**", "**/*"}.intersection(patterns):
        patterns = None
    if effect == "ask" and patterns is None:
        return  # The run's grant is that question.
    if rule.texts("exclude"):
        note_narrowed(rule, "exclude", "the rule has no exceptions")
    if capability == "mcp":
        tools.deny(patterns or [f"{server}/*" for server in tools.servers])
    elif capability in _TOOLS:
        if capability == "web_fetch" and patterns:
            patterns = tuple(p if "/" in p else f"domain:{p.lstrip('*.')}" for p in patterns)
        elif patterns and {*_TOOLS[capability]} <= {*READ, *WRITE}:
            patterns = (*patterns, *map(_path, patterns))
        tools.deny(_resolve(capability, tools), patterns and [*dict.fromkeys(patterns)])
