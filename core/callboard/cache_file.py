"""One file of the cache: a checksum, a line of JSON, and then any bytes.

Any fault in it counts as a cache miss.
"""

from __future__ import annotations

import json
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

from callboard.files import write_atomically
from callboard.privacy import make_private

FORMAT_VERSION = 1
_CHECKSUM_BYTES = 4


class CacheOwner(Protocol):
    """The part of an `Environment` that the cache needs."""

    cache_folder: Path

    @property
    def progress(self) -> Callable[[str, int, int], None]:
        """Is told when the cache is damaged or cannot be written."""


class CacheFile:
    """One cached value about a `subject`. `key` identifies everything else that it depends on."""

    def __init__(self, environment: CacheOwner, folder: str, subject: str, key: str) -> None:
        self._progress = environment.progress
        self._folder = environment.cache_folder / folder
        self._file = self._folder / f"{zlib.crc32(ascii(subject).encode()):08x}.bin"
        self._key = [FORMAT_VERSION, subject, key]

    def load(self) -> tuple[Any, memoryview] | None:
        """Return the stored value and the bytes after it, or None."""
        try:
            content = self._file.read_bytes()
            view = memoryview(content)
            checksum = zlib.crc32(view[_CHECKSUM_BYTES:]).to_bytes(_CHECKSUM_BYTES)
            if not content.startswith(checksum):
                self._progress(f"Rebuilding the damaged cache in {self._folder}", 0, 0)
                return None
            end = content.index(b"\n", _CHECKSUM_BYTES)
            key, value = json.loads(content[_CHECKSUM_BYTES:end])
            if key != self._key:
                self._file.unlink()  # An earlier version may have stored what is now a secret.
                return None
        except (OSError, ValueError, TypeError):
            return None
        return value, view[end + 1 :]

    def save(self, value: Any, texts: bytes | bytearray = b"") -> None:
        """Store a JSON value. A failure to write is reported as progress, and ignored."""
        try:
            content = json.dumps([self._key, value], separators=(",", ":")).encode() + b"\n" + texts
            # Prompts are private, and a secret may not look like one.
            make_private(self._folder)
            checksum = zlib.crc32(content).to_bytes(_CHECKSUM_BYTES)
            write_atomically(self._file, checksum + content, private=True)
        except OSError as error:
            self._progress(
                f"Going without the cache in {self._folder.parent} ({error.strerror})", 0, 0
            )
        except (TypeError, ValueError):
            pass  # A provider returned non-JSON values, so its source stays uncached.
