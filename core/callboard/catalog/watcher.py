"""Reloads the catalog when files change."""

from __future__ import annotations

import asyncio
import os
import time
from collections.abc import AsyncIterator, Iterable
from contextlib import aclosing, suppress

from watchfiles import awatch

from callboard.catalog.catalog import Catalog
from callboard.catalog.registry import Registry

_QUIET_MS = 50
_LONGEST_WAIT_MS = 400
_POLL_SECONDS = 31
"""Servers and plugins' providers announce no change, and neither do some network drives."""
_RELOADS_IN_VAIN = 2
"""A file counts as noise, like a log, once this many reloads in a row for it changed nothing."""
_REST_PER_RELOAD = 100
"""Noise waits this many times as long as the last reload took, so it costs 1% of a core."""


class _Pacer:
    """Reloads at once for a change, unless it is only noise, such as a log that is being written.

    No name marks a file as noise, because any file may be an agent's companion or a plugin's input.
    """

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._pending: set[str] = set()
        self._in_vain: dict[str, int] = {}
        self._reloaded = time.monotonic()
        self._rest = 0.0

    def is_due(self, changed: Iterable[str]) -> bool:
        """Take note of the paths that changed, and say whether it is time to reload."""
        self._pending.update(changed)
        waited = time.monotonic() - self._reloaded
        if waited > _POLL_SECONDS or (self._pending and waited > self._rest):
            return True
        return any(self._in_vain.get(path, 0) < _RELOADS_IN_VAIN for path in self._pending)

    def reload(self) -> None:
        """Reload, and learn whether the changes since the last time mattered."""
        before, started = self._registry.catalog, time.thread_time()
        catalog = self._registry.reload()
        self._rest = _REST_PER_RELOAD * (time.thread_time() - started)
        # Saving an agent's file without a change must not delay the next edit of it.
        noise = self._pending - {each.path for each in catalog.entries} if catalog is before else ()
        self._in_vain = {path: self._in_vain.get(path, 0) + 1 for path in noise}
        self._pending, self._reloaded = set(), time.monotonic()


async def watch(registry: Registry) -> AsyncIterator[Catalog]:
    """Yield the catalog now, and again each time that it changes."""
    current = await asyncio.to_thread(registry.reload)
    yield current
    pacer = _Pacer(registry)
    while True:
        # Watching folders one by one covers links, and avoids watching a whole home folder.
        folders, started = _existing(registry.folders), False
        changes = awatch(
            *folders,
            watch_filter=None,
            recursive=False,
            step=_QUIET_MS,
            debounce=_LONGEST_WAIT_MS,
            rust_timeout=_LONGEST_WAIT_MS,
            yield_on_timeout=True,
            ignore_permission_denied=True,
        )
        with suppress(FileNotFoundError):  # A folder was deleted before its watch began.
            async with aclosing(changes):
                async for changed in changes:
                    # The first pass catches what changed while the watch was being set up.
                    if due := pacer.is_due(path for _, path in changed) or not started:
                        await asyncio.to_thread(pacer.reload)
                    if registry.catalog is not current:
                        yield (current := registry.catalog)
                    # A folder that was deleted and made again needs a new watch.
                    replaced = any(path in folders for _, path in changed)
                    if replaced or (due and _existing(registry.folders) != folders):
                        break
                    started = True


def _existing(folders: set[str]) -> set[str]:
    """Replace each folder that does not exist yet with its nearest existing parent."""

    def nearest(folder: str) -> str:
        return folder if os.path.isdir(folder) else nearest(os.path.dirname(folder))

    return {nearest(os.path.abspath(folder)) for folder in folders}
