"""Roo Code's custom modes, whose shape older versions of Kilo Code share."""

from __future__ import annotations

from collections.abc import Iterator

from callboard import Agent, SourceFile
from callboard.reading import Fields
from callboard_formats.detection import has_keys, parses
from callboard_formats.globs import path_globs
from callboard_formats.reporting import isolate_errors
from callboard_formats.tool_list import ToolList, note_narrowed
from callboard_formats.tool_settings import ignoring
from callboard_support.builtin_tools import FETCH, READ, SHELL, WRITE

_GROUPS = {"read": READ, "edit": WRITE, "command": SHELL, "browser": FETCH, "mcp": (), "modes": ()}


def claim(file: SourceFile) -> int:
    """Claim `.roomodes`, and any data file with a list of modes."""
    if file.name == ".roomodes":
        return 100
    if not has_keys(file, "customModes", "roleDefinition"):
        return 0
    return 60 * (parses(file) and isinstance(file.data, dict) and "customModes" in file.data)


def read(file: SourceFile, ignore_file: str = ".rooignore") -> Iterator[Agent]:
    """Yield each mode."""
    file.fields.respell("customModes")
    for mode in file.fields.tables("customModes"):
        with isolate_errors(file):
            yield ignoring(file, _mode(file, mode), ignore_file)


def _mode(file: SourceFile, mode: Fields) -> Agent:
    mode.respell("slug", "roleDefinition", "groups")
    if not (slug := mode.text("slug")):
        raise mode.error(None, "The mode has no slug.", "Add 'slug'.")
    role, summary, when = (mode.text(k) for k in ("roleDefinition", "description", "whenToUse"))
    return file.agent(
        mode,
        name=mode.text("name") or slug,
        slug=slug,
        description=" ".join(filter(None, [summary, when])) or (role or "").partition("\n")[0],
        instructions="\n\n".join(filter(None, [role, mode.text("customInstructions")])) or None,
        secondary=True,
        **_tools(mode).agent_fields(),
    )


def _tools(mode: Fields) -> ToolList:
    tools, groups = ToolList(), mode.get("groups")
    for index, group in enumerate(
        groups if isinstance(groups, list) else mode.names("groups") or ()
    ):
        name, *rest = group if isinstance(group, list) and group else [group]
        if not isinstance(name, str) or name not in _GROUPS or rest[1:]:
            fix = f"Use {', '.join(_GROUPS)}, or [edit, {{fileRegex: ...}}]."
            raise mode.error("groups", f"Group {index + 1} cannot be read.", fix)
        options = Fields(
            mode.document, rest[0] if rest else None, (*mode.address, "groups", index, 1)
        )
        options.respell("fileRegex")
        if not (regex := options.text("fileRegex")):
            tools.allow(_GROUPS[name])
        elif name in ("read", "edit") and (globs := path_globs(regex)):
            tools.allow(_GROUPS[name], globs)
        else:
            note_narrowed(options, "fileRegex", f"the mode does not get the group '{name}'")
    return tools
