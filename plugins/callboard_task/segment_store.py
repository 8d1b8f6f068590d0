"""Keeps the lexical index between catalogs and between processes, and updates it by agent.

As in Lucene, the index is a large segment that is kept, and a small one for the agents that have
changed since. They are merged and saved when the small one has grown.

The file is a checksum, a line of JSON, and then arrays of numbers. Any fault in it is a cache miss.
"""

from __future__ import annotations

import hashlib
import json
import sys
import time
import zlib
from array import array
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from io import BytesIO
from pathlib import Path

import Stemmer

from callboard import Environment
from callboard.names import LANGUAGES
from callboard.storage import write_atomically
from callboard_task.agent_text import AgentText
from callboard_task.segments import Field, Postings, Rows, Segment, merge, numbered

_FORMAT_VERSION = 1
_CHECKSUM_BYTES = 4
_MAX_UNUSED_SECONDS = 30 * 24 * 60 * 60
_MAX_UNSAVED_SHARE = 0.02
"""Up to this share of the agents, indexing the changed ones again costs less than saving them."""


class SegmentStore:
    """The kept index of one board. Processes may share the file: the last to save it wins."""

    def __init__(self, environment: Environment) -> None:
        self._environment = environment
        self._folder = environment.cache_folder / "task"
        self._kept: Segment | None = None

    def fields(self, texts: Sequence[AgentText], sources: Iterable[str]) -> Mapping[str, Field]:
        """Return the index of a catalog's texts, tokenising only those that the kept one lacks."""
        subject = ascii([self._environment.project, *sorted(set(sources))])
        file = self._folder / f"words-{hashlib.sha256(subject.encode()).hexdigest()[:16]}.bin"
        kept = self._kept = self._kept or self._load(file) or Segment([], {})

        digests = [text.digest for text in texts]
        rows = kept.rows_among(digests)
        new = sorted({*range(len(texts))}.difference(rows.values()))
        recent = Segment.of([digests[row] for row in new], (texts[row].terms() for row in new))
        fields = _by_field((kept, rows), (recent, dict(enumerate(new))))

        gone = len(kept.digests) - len(rows)
        if len(new) + gone > _MAX_UNSAVED_SHARE * len(texts):
            self._kept = recent
            if rows:
                self._kept = Segment(digests, {name: merge(each) for name, each in fields.items()})
            self._save(file, self._kept)
        return fields

    def _load(self, file: Path) -> Segment | None:
        try:
            content = file.read_bytes()
        except OSError:
            return None
        try:
            return _deserialize(content)
        except (ValueError, TypeError, EOFError):
            self._environment.progress(f"Rebuilding the damaged cache in {self._folder}", 0, 0)
            return None

    def _save(self, file: Path, segment: Segment) -> None:
        try:
            write_atomically(file, _serialize(segment), private=True)  # It has the prompts' words.
        except OSError as error:
            message = f"Going without the cache in {self._folder} ({error.strerror})"
            self._environment.progress(message, 0, 0)
        else:
            self._remove_unused()

    def _remove_unused(self) -> None:
        """Remove the indexes that have long lain unused, such as those of deleted projects."""
        for file in self._folder.glob("words-*.bin"):
            with suppress(OSError):  # Another process may be first.
                status = file.stat()
                if max(status.st_atime, status.st_mtime) < time.time() - _MAX_UNUSED_SECONDS:
                    file.unlink()


def _by_field(*segments: tuple[Segment, Rows]) -> Mapping[str, Field]:
    fields = defaultdict(list)
    for segment, rows in segments:
        for name, postings in segment.fields.items():
            fields[name].append((postings, rows))
    return fields


def _serialize(segment: Segment) -> bytes:
    fields = []
    arrays: list[array[int]] = []
    for name, postings in segment.fields.items():
        numbers = postings.offsets, postings.occurrences, postings.lengths
        fields.append([name, [*postings.terms], [*map(len, numbers)]])
        arrays += numbers
    header = json.dumps([_version(), [segment.digests, fields]], separators=(",", ":"))
    body = b"".join([header.encode(), b"\n", *arrays])
    return _checksum(body) + body


def _deserialize(content: bytes) -> Segment | None:
    """Return the segment in a file, or None if other code wrote it. Damage raises an error."""
    stream = BytesIO(content)
    if stream.read(_CHECKSUM_BYTES) != _checksum(memoryview(content)[_CHECKSUM_BYTES:]):
        raise ValueError("The checksum is wrong.")
    version, header = json.loads(stream.readline())
    if version != _version():
        return None

    def numbers(count: int) -> array[int]:
        read = array("I")
        read.fromfile(stream, count)
        return read

    digests, fields = header
    postings = {name: Postings(numbered(terms), *map(numbers, n)) for name, terms, n in fields}
    return Segment(digests, postings)


def _checksum(body: bytes | memoryview) -> bytes:
    return zlib.crc32(body).to_bytes(_CHECKSUM_BYTES)


@cache
def _version() -> str:
    """Fingerprint all that decides a text's terms, so that an upgrade or an edit starts afresh."""
    code = [(f.stat().st_size, f.stat().st_mtime_ns) for f in Path(__file__).parent.glob("*.py")]
    parts = sorted(code), Stemmer.version(), LANGUAGES, sys.version, sys.byteorder
    return f"{_FORMAT_VERSION}-{hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]}"
