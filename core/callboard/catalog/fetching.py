"""Turns the `[[sources]]` tables that a `FolderProvider` fetches into sources on disk."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from pathlib import Path, PureWindowsPath

from callboard.catalog.providers import FolderProvider
from callboard.catalog.sources import Source
from callboard.catalog.walk import Walk
from callboard.diagnostics import Diagnostic
from callboard.environment import Environment
from callboard.errors import CallboardError, ValidationError, describe
from callboard.imports import resolve
from callboard.settings.file import RemoteSource

_RETRY_SECONDS = 30
"""How long a failed download is not tried again, so that each reload need not wait for it."""


class Fetcher:
    """Fetches the folder sources of one board, once they are trusted."""

    def __init__(self, environment: Environment, providers: Mapping[str, FolderProvider]) -> None:
        self.providers = providers
        self._environment = environment
        self._failures: dict[str, tuple[float, CallboardError]] = {}

    def sources(self, tables: Sequence[RemoteSource], walk: Walk) -> list[Source]:
        """Return a source for each table that can be fetched, and tell `walk` of the others."""
        sources = []
        for table in (each for each in tables if each.type in self.providers):
            if need := table.need(self._environment.project, only=["url"]):
                walk.trust_requirements.append(need)
                if not self._environment.trust.covers(need):
                    walk.diagnostics.append(need.warning())
                    continue
            try:
                sources += self._fetch(table, walk)
            except CallboardError as error:
                walk.diagnostics.append(table.diagnostic(error))
            except (Exception, SystemExit) as error:  # noqa: BLE001 - one source, not the rest
                message = f"The provider {table.type} failed: {describe(error).rstrip('.')}."
                fix = "Tell the plugin's author."
                walk.diagnostics.append(table.origin.error("provider-failed", message, fix))
        return sources

    def _fetch(self, table: RemoteSource, walk: Walk) -> list[Source]:
        path, exclude = _path(table), _exclude(table)
        if (failure := self._failures.get(table.identity)) and time.monotonic() < failure[0]:
            raise failure[1].with_traceback(None)
        sources = []
        try:
            for item in resolve(self.providers[table.type].fetch)(table, self._environment):
                if isinstance(item, Diagnostic):
                    walk.diagnostics.append(item)
                elif (item / path).exists():
                    # Even from the user's settings, what its agents would start takes trust.
                    source = Source(table.id, item / path, "project", exclude=exclude, fetched=item)
                    sources.append(source)
                else:
                    message = f"The source {table.id} has no '{path}'."
                    missing = table.origin.error("missing-source", message, "Check its path.")
                    walk.diagnostics.append(missing)
        except CallboardError as error:
            if error.retryable:
                self._failures[table.identity] = time.monotonic() + _RETRY_SECONDS, error
            raise
        return sources


def _path(table: RemoteSource) -> Path:
    written = table.options.get("path", "")
    if isinstance(written, str) and written.isprintable():
        path = PureWindowsPath(written)  # It takes either kind of slash.
        if not path.anchor and ".." not in path.parts:
            return Path(*path.parts)
    message = f"The source {table.id} cannot have the path {written!r}."
    raise ValidationError(message, fix='Name a folder inside it, such as path = "agents".')


def _exclude(table: RemoteSource) -> tuple[str, ...]:
    written = table.options.get("exclude", [])
    patterns = written if isinstance(written, list) else [written]
    if not all(isinstance(each, str) for each in patterns):
        message = f"The source {table.id} cannot exclude {written!r}."
        raise ValidationError(message, fix='Use a list of patterns: exclude = ["drafts/**"].')
    return tuple(patterns)
