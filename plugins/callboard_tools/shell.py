"""Holds a command line against an agent's patterns, refusing what it cannot see through."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import partial

from callboard import PermissionDeniedError
from callboard_tools.rules import Fence, enforce

_PIECE = re.compile(
    r"""(?P<harmless>\d?>&\d(?![^\s;&|])|\d?>\s*/dev/null(?![^\s;&|]))
    |(?P<plain>'[^']*'|"(?:\\[^\n]|[^"\\$`])*"|\\[^\n]|[^'"\\$`;&|\n()<>{}\#])
    |(?P<between>[;&|\n])
    |(?P<opaque>.)""",
    re.VERBOSE | re.DOTALL,
)
_WORD = re.compile(r"""[^\s;&|()`'"]+""")


def check(line: str, fences: Sequence[Fence]) -> None:
    """Raise unless each of the commands in a line passes every fence."""
    if not fences:
        return
    commands = [*_commands(line)]
    # A denied pattern may span commands, as `curl * | sh` does.
    whole = [word for words in commands for word in words]
    for words in commands:
        enforce(fences, line, partial(_is_surely, words), partial(_may_be, whole))


def _commands(line: str) -> Iterator[list[str]]:
    command = ""
    for piece in _PIECE.finditer(f"{line}\n"):
        if piece["opaque"]:
            raise PermissionDeniedError(
                f"The agent's commands are limited by patterns, which '{piece[0]}' could evade.",
                fix="Use plain commands, with no expansion, redirection, group or comment.",
            )
        command += piece["plain"] or ""
        if piece["between"] and command.strip():
            yield shlex.split(command)
            command = ""


def _is_surely(words: Sequence[str], pattern: str) -> bool:
    """Match a glob. `git diff`, `git diff *` and `git diff:*` all take any arguments, or none."""
    start, command = re.sub(r"[ :]\*$", "", " ".join(pattern.split())), " ".join(words)
    return fnmatchcase(command, start) or fnmatchcase(command, f"{start} *")


def _may_be(words: Sequence[str], pattern: str) -> bool:
    """Match from any word on, which sees through `sudo`, `xargs`, `sh -c '...'` and `/bin/`."""
    flat, loose = _WORD.findall(" ".join(words).lower()), " ".join(_WORD.findall(pattern.lower()))
    return any(
        _is_surely([first, *flat[index + 1 :]], loose)
        for index, word in enumerate(flat)
        for first in {word, word.rpartition("/")[2]}
    )
