"""Decides which format a file is in, and whether a Markdown file is an agent at all."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from callboard import CallboardError, SourceFile
from callboard_formats import tool_settings

NAMING_KEYS = frozenset({"name", "description"})
AGENT_KEYS = frozenset(
    {"tools", "disallowedtools", "permission", "permissions", "readonly", "read_only", "mode"}
    | {"model", "capabilities"}
)
_SITE_KEYS = frozenset({"layout", "permalink", "sidebar_position", "nav_order"})
_SITE_FOLDER = re.compile(r"/(docs?|_posts|blog)/")
# Other tools' prompts, rules and commands have a header with a description too.
_OTHER_KINDS = re.compile(
    r"\.(prompt|instructions)\.md$|/\.[\w-]+/(commands?|rules|issue_template)/"
)
_PROJECT_DOCUMENT = re.compile(
    r"(readme|changelog|contributing|licen[cs]e|code.of.conduct)([._][\w-]+)?(?<!\.agent)\.\w+"
)


@lru_cache(maxsize=1)  # Each Markdown format asks in turn about the same file.
def non_agent_kind(file: SourceFile) -> str | None:
    """Describe the file if it is clearly not an agent, such as a README. Otherwise return None."""
    keys = file.header_keys or frozenset()
    is_bare = keys.isdisjoint({"description", *AGENT_KEYS})
    if file.is_readme or (is_bare and _PROJECT_DOCUMENT.fullmatch(file.name)):
        return "a README or the like"
    if not keys or file.tool or file.name.endswith((".agent.md", ".chatmode.md", "skill.md")):
        return None
    path = "/" + os.path.relpath(file.path, file.root).lower().replace(os.sep, "/")
    if _OTHER_KINDS.search(f"/{file.root.name}{path}"):
        return "another tool's prompt, rule, command or template"
    is_page = keys & _SITE_KEYS or ("title" in keys and _SITE_FOLDER.search(path))
    is_agent = keys >= NAMING_KEYS or keys & AGENT_KEYS
    return "a page of a site" if is_page and not is_agent else None


def is_part_of_something(file: SourceFile) -> bool:
    """Say whether a file is a plugin's command, or one of a skill's own files."""
    if file.namespace:
        return False  # The finder has left those out.
    start = file.name == "skill.md"
    for folder in file.path.parents[start:]:
        if not folder.is_relative_to(file.root) or folder == file.root:
            break
        if folder.name == "commands" and file.companion(folder / "../.claude-plugin/plugin.json"):
            return True
        if folder.parent.name == "skills" and file.companion(folder / "SKILL.md"):
            return True
    return False


def in_claude_plugin(file: SourceFile) -> bool:
    """Say whether a file was found as an agent of a Claude Code plugin."""
    is_found = file.tool == "claude" and file.namespace not in (None, "claude")
    return is_found and file.root.parent.name != ".claude"


def has_keys(file: SourceFile, *keys: str) -> bool:
    """Say whether the text seems to hold each key (a regex), without parsing the file."""
    try:
        text = file.text
    except CallboardError:
        # A huge or binary file is reported only where agents are kept.
        if "agent" in os.path.relpath(file.path, file.root.parent).lower():
            raise
        return False
    return all(re.search(rf"(?i)\b(?:{key})\W?\s*[:=\uff1a]", text) for key in keys)


def parses(file: SourceFile) -> bool:
    """Say whether the file can be parsed."""
    try:
        file.data  # noqa: B018 - parsed on first use
    except CallboardError:
        return False
    return True


@dataclass(frozen=True, kw_only=True)
class MarkdownFormat:
    """How to recognise one tool's Markdown agents. `markdown.py` reads them all."""

    name: str
    endings: tuple[str, ...] = ()
    """How its file names end, where no other tool's do."""
    marker_keys: frozenset[str] = frozenset()
    """Lower-case keys that mark a header as its own outside its folder."""
    takes_plain_headers: bool = False
    owns_its_folder: bool = True
    """Whether any Markdown file in its folder is meant as an agent."""
    required: tuple[str, ...] = ()
    """The keys without which the tool skips a file. With none, the header is optional."""
    slug_from: Literal["name", "file"] = "name"
    is_disabled: Callable[[SourceFile, str], bool] = lambda file, name: False
    """Says whether the tool's settings turn off the agent of this name."""

    def claim(self, file: SourceFile) -> int:
        """Return the confidence, from 0 to 100, that a Markdown file is in this format."""
        keys = file.header_keys or frozenset()
        # A claim of 1 only lets the reader report why the file is not an agent.
        if non_agent_kind(file):
            return int(self.takes_plain_headers and bool(keys & NAMING_KEYS))
        if self.owns(file):
            # Without a header, the file may well be sectioned Markdown.
            return 20 if file.header_keys is None else 90 if self.has_ending(file) else 80
        if not keys & NAMING_KEYS:
            may_be_meant = keys & AGENT_KEYS or file.path.parent.name.lower() in ("agent", "agents")
            return int(self.takes_plain_headers and not file.tool and bool(may_be_meant))
        return (
            30 + len(keys & self.marker_keys)
            if keys & self.marker_keys
            else 10 * self.takes_plain_headers
        )

    def owns(self, file: SourceFile) -> bool:
        """Say whether the file's name or its place makes it an agent of this format."""
        return self.has_ending(file) or (file.tool == self.name and self.owns_its_folder)

    def has_ending(self, file: SourceFile) -> bool:
        """Say whether the file's name alone identifies the format."""
        return f"/{file.name}".endswith(self.endings)


CLAUDE = MarkdownFormat(
    name="claude",
    marker_keys=frozenset({"disallowedtools", "permissionmode", "maxturns"}),
    takes_plain_headers=True,
    required=("name", "description"),
    is_disabled=tool_settings.denied_by_claude,
)
COPILOT = MarkdownFormat(
    name="copilot",
    endings=(".agent.md", ".chatmode.md"),
    marker_keys=frozenset({"handoffs", "target", "infer"}),
    slug_from="file",
)
CURSOR = MarkdownFormat(name="cursor", marker_keys=frozenset({"readonly", "is_background"}))
GEMINI = MarkdownFormat(
    name="gemini",
    marker_keys=frozenset(
        {"kind", "max_turns", "timeout_mins", "agent_card_url", "agent_card_json"}
    ),
    required=("name", "description"),
    is_disabled=tool_settings.disabled_in_gemini,
)
OPENCODE = MarkdownFormat(
    name="opencode",
    marker_keys=frozenset({"mode", "permission", "permissions", "disable", "hidden"}),
)
KILO = MarkdownFormat(name="kilo")
SKILLS = MarkdownFormat(
    name="skills", endings=("/skill.md",), owns_its_folder=False, required=("description",)
)

MARKDOWN_FORMATS = {
    each.name: each for each in (CLAUDE, COPILOT, CURSOR, GEMINI, OPENCODE, KILO, SKILLS)
}
