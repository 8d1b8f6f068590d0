"""Finds the paths and the code that a request in words mentions."""

from __future__ import annotations

import os
import re
import textwrap
from contextlib import suppress
from typing import NamedTuple

from callboard.agents.grants import Grant
from callboard.errors import CallboardError
from callboard.names import LANGUAGES

_SEARCHED_CHARACTERS = 4000
"""How far into a request paths are looked for. Code may be of any length."""

_FENCED = re.compile(r"(`{3,}|~{3,})(?:([\w#+-]*)[^\S\n]*\n)?(.*?)(?:\1|\Z)", re.DOTALL)
_INLINE = re.compile(r"`([^`\n]+)`")
_CALL_OR_ASSIGNMENT = re.compile(r"\w\([^)]|\w ?=[^=]")
# After a colon or on a new line: a statement that no sentence starts with.
_UNFENCED = re.compile(
    r"(?:: +|\n)(?=[ \t]*(?:(?:async )?(?:def|fn|func|function) \w+\(|class \w+ ?[:({]"
    r"|import [\w.]+ *(?:[;,\n]|as )|from [\w.]+ import |(?:const|let|var) \w+ ?="
    r"|[A-Za-z_][\w.]*(?:\(| ?=[^=])))"
)
_TOKEN = re.compile(r"""(?<!\w)(["'`])(.+?)\1(?!\w)|(\S+)""")
_LOOKS_LIKE_A_PATH = re.compile(r"[/\\]|\.\w|^\.$")
_LINE_NUMBER = re.compile(r"(?::\d+)+$")
_CUE_BEFORE = re.compile(
    r"\b(?:in|inside|under|of|analy[sz]e|audit|check|lint|review|scan|score) $", re.IGNORECASE
)
_CUE_AFTER = re.compile(r" (?:directory|file|folder|package)\b", re.IGNORECASE)
_HERE = re.compile(
    r"\b(?:this|my|our|the (?:current|whole|working)) "
    r"(?:codebase|directory|folder|package|project|repo|repository)\b",
    re.IGNORECASE,
)


class Mentions(NamedTuple):
    """What a request holds besides its words."""

    paths: list[str]
    """The files and folders that it names, which exist and are within the grant."""
    code: str | None
    language: str | None
    """The language of the code, if the request says."""

    @classmethod
    def of(cls, request: str, grant: Grant) -> Mentions:
        """Search a request."""
        words, code, tag = _split_code(request)
        words = words[:_SEARCHED_CHARACTERS]
        names = (tag, *re.findall(r"(?:Go\b|[\w#+]{3,}|\w#)", words))
        language = next((LANGUAGES[n.lower()] for n in names if n.lower() in LANGUAGES), None)
        paths = [request] if _exists(request, grant) else _paths(words, grant)
        if not paths and not code and _HERE.search(words):
            paths = ["."]
        return cls(paths, code, language)


def _split_code(request: str) -> tuple[str, str | None, str]:
    """Return a request's words, its code, and the tag of the code's fence."""
    if blocks := [block for block in _FENCED.findall(request) if block[2].strip()]:
        code = "\n".join(textwrap.dedent(text).rstrip() + "\n" for _, _, text in blocks)
        return _FENCED.sub(" ", request), code, blocks[0][1]
    if start := _UNFENCED.search(request):
        return request[: start.start()], textwrap.dedent(request[start.end() :]), ""
    spans = [span for span in _INLINE.findall(request) if _CALL_OR_ASSIGNMENT.search(span)]
    return request, "\n".join(spans) or None, ""


def _paths(words: str, grant: Grant) -> list[str]:
    found = []
    for token in _TOKEN.finditer(words):
        name = token[2] or token[3].lstrip("(@").rstrip(",;:!?)")
        name = _LINE_NUMBER.sub("", name if token[2] or name == "." else name.removesuffix("."))
        # "Write tests for this" does not name the folder `tests`.
        is_meant = (
            token[2]
            or _LOOKS_LIKE_A_PATH.search(name)
            or _CUE_BEFORE.search(words[: token.start()][-12:])
            or _CUE_AFTER.match(words, token.end())
        )
        if is_meant and _exists(name, grant):
            found.append(name)
    return [*dict.fromkeys(found)]


def _exists(name: str, grant: Grant) -> bool:
    """Look only within the grant, so that a request cannot learn what exists outside it."""
    with suppress(CallboardError):
        return bool(name) and "\n" not in name and os.path.exists(grant.path(name))
    return False
