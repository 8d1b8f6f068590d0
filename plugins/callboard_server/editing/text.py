"""Changes a file as text, and keeps its encoding, its byte-order mark and its line ends."""

from __future__ import annotations

import re
from contextlib import suppress
from difflib import SequenceMatcher

from callboard.reading import decode
from callboard_server.errors import StateError

_CODECS = ("utf-8", "cp1252", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")
_LINE_END = re.compile(r"\r\n?|\n")


def text_of(content: bytes) -> str:
    """Return a file's text, with line feeds for line ends."""
    return _LINE_END.sub("\n", decode(content))


def encoded_like(content: bytes, text: str) -> bytes:
    """Return the bytes of a new version of a file. `text` has line feeds for line ends."""
    old = decode(content)
    mark, codec = _encoding(content, old)
    try:
        return (mark + _with_line_ends(old, text)).encode(codec)
    except UnicodeEncodeError as error:
        message = f"The file is in {codec}, which has no {error.object[error.start]!a}."
        raise StateError(message, fix="Leave that out, or save the file as UTF-8.") from None


def _encoding(content: bytes, text: str) -> tuple[str, str]:
    """Return the byte-order mark and the codec that turn the text back into the same bytes."""
    for codec in _CODECS:
        for mark in ("", "\ufeff"):
            with suppress(UnicodeEncodeError):
                if (mark + text).encode(codec) == content:
                    return mark, codec
    raise StateError("The file has bytes that saving would change.", fix="Save it as UTF-8.")


def _with_line_ends(old: str, new: str) -> str:
    """Give each unchanged line the end that it had, and a new line the file's first."""
    ends = _LINE_END.findall(old) or ["\n"]
    if len(set(ends)) == 1:
        return new.replace("\n", ends[0])
    *lines, last = new.split("\n")
    blocks = SequenceMatcher(None, _LINE_END.split(old)[:-1], lines).get_matching_blocks()
    kept = {now + n: ends[was + n] for was, now, size in blocks for n in range(size)}
    return "".join(line + kept.get(number, ends[0]) for number, line in enumerate(lines)) + last


def refilled(text: str, content: str) -> str:
    """Return new content within the white space that surrounds a text."""
    start = len(text) - len(text.lstrip())
    return text[:start] + content + text[start + len(text.strip()) :]
