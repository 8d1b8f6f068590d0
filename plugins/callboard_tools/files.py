"""The tools that read, list, search, write and edit files. Their docstrings go to the model."""

from __future__ import annotations

import asyncio
import codecs
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import regex
from pydantic import PositiveInt

from callboard import CallboardError, TimedOutError, ValidationError
from callboard.storage import write_atomically
from callboard_tools.bench import Bench
from callboard_tools.paths import Reach, matches

_WIDEST_HIT = 300
_SEARCH_SECONDS = 20


class Files:
    """The file tools of one running agent."""

    def __init__(self, bench: Bench) -> None:
        self._bench = bench

    async def read_file(self, path: str, line: PositiveInt = 1) -> str:
        """Read a text file, from the given line on."""
        text = self._text(Reach(self._bench, "read_file").resolve(path))
        lines = regex.findall(r"[^\n]*\n|[^\n]+", text)  # `splitlines` cuts at form feeds too.
        if line > max(len(lines), 1):
            raise ValidationError(f"{path} has only {len(lines):,} lines.")
        rest = "".join(lines[line - 1 :])
        most = self._bench.options.output_chars
        if len(rest) <= most:
            return rest or "[The file is empty.]"
        whole, newline, _ = rest[:most].rpartition("\n")
        following = line + whole.count("\n") + 1
        where = f"Cut after line {following - 1}" if newline else f"Cut within line {line}"
        shown = whole if newline else rest[:most]
        return f"{shown}\n[{where} of {len(lines)}. Read on with line={following}.]"

    async def list_files(self, path: str = ".", glob: str = "*") -> str:
        """List the files under a folder, or only those that fit a glob such as **/*.py."""
        reach = Reach(self._bench, "list_files")
        names = (reach.shown(file) for file in self._fitting(reach, path, glob))
        return await asyncio.to_thread(self._listing, names, "No file fits.")

    async def search_files(self, pattern: str, path: str = ".", glob: str = "*") -> str:
        """Find the lines that match a regular expression. Start it with (?i) to ignore case."""
        try:
            compiled = regex.compile(pattern, regex.MULTILINE)
        except regex.error as error:
            fix = "Put a backslash before each of ()[]{}*+?.| that stands for itself."
            raise ValidationError(f"The pattern is not valid: {error}.", fix=fix) from error
        hits = self._hits(compiled, path, glob)
        try:
            return await asyncio.to_thread(self._listing, hits, "No line matches.")
        except TimeoutError as error:
            fix = "Use a simpler pattern, or a narrower path or glob."
            raise TimedOutError(f"The search took over {_SEARCH_SECONDS} s.", fix=fix) from error

    async def write_file(self, path: str, content: str) -> str:
        """Create a file, with its folders, or replace all that it holds."""
        await self._bench.permit("write", f"write {path!r}")
        file = Reach(self._bench, "write_file").resolve(path)
        if file.exists() and not file.is_file():
            raise ValidationError(f"{path} is not a file.")
        write_atomically(file, content.encode(errors="replace"))
        return f"Wrote {path}."

    async def edit_file(self, path: str, old: str, new: str, all: bool = False) -> str:
        """Replace an exact text in a file. It must occur just once, unless all is true."""
        await self._bench.permit("write", f"edit {path!r}")
        file = Reach(self._bench, "edit_file").resolve(path)
        # Nothing is awaited from here on, so two edits of one file cannot undo each other.
        # Bytes keep the file's encoding and line ends as they are.
        content = self._bytes(file)
        before, after = old.encode(errors="replace"), new.encode(errors="replace")
        if 0 < content.count(b"\r\n") == content.count(b"\n"):
            before, after = (regex.sub(rb"\r?\n", b"\r\n", text) for text in (before, after))
        count = content.count(before) if before else 0
        if count == 0:
            fix = "Read the file, and copy the text exactly."
            raise ValidationError(f"The old text is not in {path}.", fix=fix)
        if count > 1 and not all:
            fix = "Include more of the lines round it, or set all to true."
            raise ValidationError(f"The old text occurs {count} times in {path}.", fix=fix)
        write_atomically(file, content.replace(before, after))
        return f"Edited {path}."

    def _fitting(self, reach: Reach, path: str, glob: str) -> Iterator[Path]:
        start = self._bench.context.path(path)
        for file in reach.files(path):
            inner = file.relative_to(start).as_posix()
            if matches(inner, glob) or matches(reach.shown(file), glob):
                yield file

    def _hits(self, pattern: regex.Pattern[str], path: str, glob: str) -> Iterator[str]:
        reach, deadline = Reach(self._bench, "search_files"), time.monotonic() + _SEARCH_SECONDS
        for file in self._fitting(reach, path, glob):
            try:
                text = self._text(file).replace("\r\n", "\n")
            except (CallboardError, OSError):
                continue  # Binary, huge or unreadable.
            # One search of the whole text is many times quicker than one of each line.
            number, position = 1, 0
            while position < len(text) and (
                found := pattern.search(text, position, timeout=max(deadline - time.monotonic(), 0))
            ):
                number += text.count("\n", position, found.start())
                start = max(
                    text.rfind("\n", 0, found.start()) + 1, found.start() - _WIDEST_HIT // 2
                )
                line = text[start : start + _WIDEST_HIT].partition("\n")[0]
                yield f"{reach.shown(file)}:{number}: {line}"
                number, position = number + 1, text.find("\n", found.start()) + 1 or len(text)

    def _listing(self, lines: Iterable[str], otherwise: str) -> str:
        kept, room = [], self._bench.options.output_chars
        for line in lines:
            if (room := room - len(line) - 1) < 0:
                kept.append("[Cut: there are more. Narrow the path or the glob.]")
                break
            kept.append(line)
        return "\n".join(kept) or otherwise

    def _bytes(self, file: Path) -> bytes:
        limits = self._bench.context.environment.limits
        if file.stat().st_size > limits.file_bytes:
            raise limits.exceeded("file_bytes", file.name)
        if not file.is_file():  # A pipe would never end.
            raise ValidationError(f"{file} is not a file.", fix="list_files lists a folder.")
        return file.read_bytes()

    def _text(self, file: Path) -> str:
        content = self._bytes(file)
        if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            return content.decode("utf-16", "replace")
        if b"\0" in content:
            raise ValidationError(f"{file.name} is not a text file.")
        return content.decode("utf-8-sig", "replace")
