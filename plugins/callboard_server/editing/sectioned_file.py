"""Edits a sectioned agent: bullets under `## Metadata` and other headings, and the prompt."""

from __future__ import annotations

import re
from difflib import SequenceMatcher
from typing import Any

from callboard.names import fold
from callboard_server.editing.agent_file import AgentFile
from callboard_server.editing.fields import LABELS, Changes, topics, visibility_of
from callboard_server.editing.text import refilled
from callboard_server.errors import StateError

_HEADINGS = {
    **{key: (key.title(),) for key in ("capabilities", "languages", "tags", "examples")},
    "tools": ("Tools Available", "Available Tools", "Tools"),
}
_BULLET = re.compile(r"^[-*+] .*\n(?:[ \t]+\S.*\n)*", re.MULTILINE)
_INTRODUCTION = re.compile(r"^(# .*\n+)(?:\w.*\n)+", re.MULTILINE)


class SectionedFile(AgentFile):
    """Preserves everything that is not changed, including the remark after a bullet."""

    @property
    def keys(self) -> frozenset[str]:
        """All the fields but skills and MCP servers, if the prompt's heading can be found."""
        _Document(self._text, "")
        return LABELS | {"description", "system_prompt", "model", "tools"}

    def edited(self, text: str, changes: Changes) -> str:
        """Change the bullets, the introduction and the prompt where they stand."""
        document, values = _Document(text, self._agent.instructions or ""), dict(changes)
        if values.get("status") == "active":
            values["status"] = None
        if "tags" in values and document.has_setting("visibility"):
            values |= {"tags": topics(values["tags"]), "visibility": visibility_of(values["tags"])}
        if "model" in values:
            provider, _, model = (values["model"] or "").partition(":")
            same = provider == self._agent.provider
            values |= {"model": model or None} if same else {"provider": None}
        for key, value in values.items():
            if key == "system_prompt":
                document.set_prompt(value or "")
            elif key == "description" and value:
                document.set_description(" ".join(value.split()))
            elif key in _HEADINGS:  # For tools, an empty list allows none; no list allows all.
                document.set_list(
                    _HEADINGS[key], ["none"] if (key, value) == ("tools", []) else value
                )
            else:
                document.set_setting(key, value)
        return document.text()


class _Document:
    """The file, cut at each `## `. The prompt may have such headings of its own."""

    def __init__(self, text: str, prompt: str) -> None:
        self._sections = re.split(r"(?m)^(?=## )", f"{text.rstrip()}\n\n")
        self._original = text
        titles = [*map(_title, self._sections)]
        if "systemprompt" not in titles:
            raise StateError("The file has no '## System Prompt'.", fix="Edit it by hand.")
        self._start = titles.index("systemprompt")
        later = enumerate(self._sections[self._start + 1 :], self._start + 1)
        self._within_prompt = {index for index, each in later if each.strip() in prompt}
        self._added: dict[str, str] = {}

    def text(self) -> str:
        sections = self._sections
        whole = [*sections[: self._start], *self._added.values(), *sections[self._start :]]
        return refilled(self._original, "".join(whole).strip())

    def set_prompt(self, prompt: str) -> None:
        parts = (self._sections[index] for index in sorted({self._start, *self._within_prompt}))
        heading, _, old = "".join(parts).partition("\n")
        new = refilled(old, prompt) if old.strip() else f"\n{prompt}\n\n"
        self._sections[self._start] = f"{heading}\n{new}"
        for index in self._within_prompt:
            self._sections[index] = ""

    def set_description(self, line: str) -> None:
        top = self._sections[0]
        if (found := _INTRODUCTION.search(top)) and not self.has_setting("description"):
            self._sections[0] = f"{top[: found.end(1)]}{line}\n{top[found.end() :]}"
        else:
            self.set_setting("description", line)

    def has_setting(self, key: str) -> bool:
        return bool(_setting_pattern(key).search(self._read(("Metadata",))))

    def set_setting(self, key: str, value: Any) -> None:
        section = self._read(("Metadata",))
        if found := _setting_pattern(key).search(section):
            line = "" if value is None else f"{found[1]}{found[2] or ' '}{value}{found[3]}\n"
            self._write(("Metadata",), section[: found.start()] + line + section[found.end() :])
        elif value is not None:
            bullets = [*_BULLET.findall(section), f"- **{key.title()}**: {value}\n"]
            self._write(("Metadata",), _with_bullets(section, bullets))

    def set_list(self, titles: tuple[str, ...], items: list[str] | None) -> None:
        section = self._read(titles)
        old = _BULLET.findall(section)
        mark = old[0][0] if old else "-"
        bullets = [
            next(filter(_bullet_pattern(item).match, old), f"{mark} {item}\n")
            for item in items or ()
        ]
        section = _with_bullets(section, bullets)
        says_more = items is not None and section.partition("\n")[2].strip()
        self._write(titles, section if says_more else "")

    def _read(self, titles: tuple[str, ...]) -> str:
        if (index := self._find(titles)) is None:
            return self._added.get(titles[0], f"## {titles[0]}\n\n")
        return self._sections[index]

    def _write(self, titles: tuple[str, ...], section: str) -> None:
        if (index := self._find(titles)) is None:
            self._added[titles[0]] = section
        else:
            self._sections[index] = section

    def _find(self, titles: tuple[str, ...]) -> int | None:
        named = (i for i, each in enumerate(self._sections) if _title(each) in map(fold, titles))
        return next((index for index in named if index not in self._within_prompt), None)


def _title(section: str) -> str:
    return fold(re.sub(r"\W", "", section.partition("\n")[0])) if section[:3] == "## " else ""


def _setting_pattern(key: str) -> re.Pattern[str]:
    return re.compile(rf"(?im)^([-*+] +\**{key}\**:(?:\*\*)?)([ \t]*).*?([ \t]*)\n")


def _bullet_pattern(item: str) -> re.Pattern[str]:
    """Match a bullet that starts with the item, whatever marks or remark it has."""
    return re.compile(rf'(?i)[-*+] +[*`"]*{re.escape(item)}[*`"]*(?: *[\n(]|:\s| - )')


def _with_bullets(section: str, bullets: list[str]) -> str:
    """Make these the section's bullets. Those that stay keep their place among its other lines."""
    if not (old := [*_BULLET.finditer(section)]):
        return f"{section.rstrip()}\n\n{''.join(bullets)}\n" if bullets else section
    matcher = SequenceMatcher(None, [each[0] for each in old], bullets, autojunk=False)
    for kind, start, end, first, last in reversed(matcher.get_opcodes()):
        if kind != "equal":
            at = old[end - 1].end() if end else old[0].start()
            section = section[:at] + "".join(bullets[first:last]) + section[at:]
            for gone in reversed(old[start:end]):
                section = section[: gone.start()] + section[gone.end() :]
    return section
