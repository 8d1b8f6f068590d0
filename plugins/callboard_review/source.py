"""One file of code, as text."""

from __future__ import annotations

import ast
import codecs
import io
import re
import sys
import threading
import tokenize
import warnings
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

MOST_BYTES = 1024 * 1024
_MINIFIED_BYTES = 5000
_MINIFIED_LINE = 500
_MARKS = {
    **dict.fromkeys([codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE], "utf-32"),
    **dict.fromkeys([codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE], "utf-16"),
}
_TEST = re.compile(
    r"(^|/)(tests?|__tests__|testdata|spec)/|(^|/)(test_[^/]*|tests|conftest)\.py$"
    r"|[._](test|spec)\.\w+$"
)
_GENERATED = re.compile(r"^\s*(#|//|/?\*).*(@generated|[Gg]enerated.*DO NOT EDIT)", re.MULTILINE)
_HEADER_CHARS = 500
_parsing = threading.Lock()  # `catch_warnings` changes the whole process, and agents are threads.


class UnreadableError(Exception):
    """Says why one file cannot be analysed. The others go on."""


@dataclass(frozen=True)
class Source:
    """A file's text, with line feeds for line ends."""

    file: str
    language: str
    text: str

    @classmethod
    def read(cls, path: Path, file: str, language: str) -> Source:
        """Read the file at `path`, which findings will call `file`."""
        if not path.is_file():  # Reading a pipe or a device might never end.
            raise UnreadableError("not a regular file" if path.exists() else "a broken link")
        with path.open("rb") as stream:
            data = stream.read(MOST_BYTES + 1)
        return cls.decode(data, file, language)

    @classmethod
    def decode(cls, data: bytes, file: str, language: str) -> Source:
        """Make text of bytes that somebody could have written by hand."""
        if len(data) > MOST_BYTES:
            raise UnreadableError(f"larger than {MOST_BYTES // 1024**2} MB")
        text = re.sub(r"\r\n?", "\n", _decoded(data))
        if "\0" in text:
            raise UnreadableError("binary")
        dense = len(text) > max(_MINIFIED_BYTES, _MINIFIED_LINE * text.count("\n"))
        if dense and language != "python":
            raise UnreadableError("minified")
        return cls(file, language, text)

    @cached_property
    def lines(self) -> list[str]:
        """Its lines, as parsers count them: `splitlines` would break at a form feed too."""
        return self.text.split("\n")

    @property
    def is_generated(self) -> bool:
        """Whether its header says that a program wrote it."""
        return bool(_GENERATED.search(self.text[:_HEADER_CHARS]))

    def parse(self) -> ast.Module:
        """Return the syntax tree of Python code. Nothing in it runs."""
        try:
            with _parsing, warnings.catch_warnings(action="ignore"):
                return ast.parse(self.text)
        except SyntaxError as error:
            python = f"Python {sys.version_info.major}.{sys.version_info.minor}"
            raise UnreadableError(f"{python} cannot parse line {error.lineno}") from error
        except (RecursionError, MemoryError, ValueError) as error:
            raise UnreadableError("beyond what Python can parse") from error


def is_test(file: str) -> bool:
    """Say whether a file's name or folder marks it as part of a test suite."""
    return bool(_TEST.search(file))


def _decoded(data: bytes) -> str:
    for mark, encoding in _MARKS.items():
        if data.startswith(mark):
            return data.decode(encoding, "replace")
    try:
        return data.decode(tokenize.detect_encoding(io.BytesIO(data).readline)[0])
    except (SyntaxError, UnicodeError, LookupError):
        # An undeclared old encoding garbles some letters, but leaves the code's shape.
        return data.removeprefix(codecs.BOM_UTF8).decode("latin-1")
