"""What tells the tools' Markdown files apart. `markdown.py` reads them all."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from callboard import SourceFile
from callboard_formats import switches
from callboard_formats.pages import AGENT_KEYS, NAMING_KEYS, kind_of_document


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """One tool's way of writing an agent as a header and a prompt."""

    name: str
    endings: tuple[str, ...] = ()
    """How its file names end, where no other tool's do."""
    signs: frozenset[str] = frozenset()
    """Lower-case keys that mark a header as its own outside its folder."""
    takes_plain_headers: bool = False
    owns_its_folder: bool = True
    """Whether any Markdown file in its folder is meant as an agent."""
    required: tuple[str, ...] = ()
    """The keys without which the tool skips a file. With none, the header is optional."""
    slug_from: Literal["name", "file"] = "name"
    is_off: Callable[[SourceFile, str], bool] = lambda file, name: False
    """Says whether the tool's settings turn off the agent of this name."""

    def claim(self, file: SourceFile) -> int:
        """Say how sure it is that a Markdown file is in this dialect."""
        keys = file.header_keys or frozenset()
        # The weakest claim is only there to say why a file is left out.
        if kind_of_document(file):
            return int(self.takes_plain_headers and bool(keys & NAMING_KEYS))
        if self.owns(file):
            # Without a header, the file may well be sectioned Markdown.
            return 20 if file.header_keys is None else 90 if self.has_ending(file) else 80
        if not keys & NAMING_KEYS:
            may_be_meant = keys & AGENT_KEYS or file.path.parent.name.lower() in ("agent", "agents")
            return int(self.takes_plain_headers and not file.tool and bool(may_be_meant))
        return 30 + len(keys & self.signs) if keys & self.signs else 10 * self.takes_plain_headers

    def owns(self, file: SourceFile) -> bool:
        """Say whether the file's name or its place makes it an agent of this dialect."""
        return self.has_ending(file) or (file.tool == self.name and self.owns_its_folder)

    def has_ending(self, file: SourceFile) -> bool:
        """Say whether the file's name alone shows the dialect."""
        return f"/{file.name}".endswith(self.endings)


CLAUDE = Dialect(
    name="claude",
    signs=frozenset({"disallowedtools", "permissionmode", "maxturns"}),
    takes_plain_headers=True,
    required=("name", "description"),
    is_off=switches.denied_by_claude,
)
COPILOT = Dialect(
    name="copilot",
    endings=(".agent.md", ".chatmode.md"),
    signs=frozenset({"handoffs", "target", "infer"}),
    slug_from="file",
)
CURSOR = Dialect(name="cursor", signs=frozenset({"readonly", "is_background"}))
GEMINI = Dialect(
    name="gemini",
    signs=frozenset({"kind", "max_turns", "timeout_mins", "agent_card_url", "agent_card_json"}),
    required=("name", "description"),
    is_off=switches.disabled_in_gemini,
)
OPENCODE = Dialect(
    name="opencode", signs=frozenset({"mode", "permission", "permissions", "disable", "hidden"})
)
SKILLS = Dialect(
    name="skills", endings=("/skill.md",), owns_its_folder=False, required=("name", "description")
)

DIALECTS = {each.name: each for each in (CLAUDE, COPILOT, CURSOR, GEMINI, OPENCODE, SKILLS)}
