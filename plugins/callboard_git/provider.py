"""Gives the catalog the files of a git source, at its locked commit."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from callboard import Diagnostic, Environment, RemoteSource
from callboard_git import lock
from callboard_git.checkout import check_out, download
from callboard_git.source import LOCK_NAME, GitSource


def fetch(table: RemoteSource, environment: Environment) -> Iterator[Path | Diagnostic]:
    """Yield the locked commit's checkout. A source is locked on first use, and never moved here."""
    source = GitSource.read(table, environment)
    pin = lock.read(source.lock_file, environment).get(source.id)
    fix = f"Run 'callboard update {source.id}'."
    if pin is None and environment.locked:
        message = f"The source {source.id} is not in {LOCK_NAME}, so it is not read."
        yield table.origin.error("stale-lock", message, fix)
        return
    pin = pin or _lock(source, environment)
    if pin.url != source.url:
        message = f"The source {source.id} is locked to another url, so it is not read."
        yield table.origin.error("stale-lock", message, fix)
        return
    if pin.rev != source.rev:
        message = f"The source {source.id} asks for {source.rev}, but is still locked at {pin.rev}."
        yield table.origin.error("stale-lock", message, fix)
    checkout = check_out(source, pin.commit, environment)
    for path, why in checkout.skipped.items():
        if PurePosixPath(path).is_relative_to(str(table.options.get("path", ""))):
            message = f"'{path}' in the source {source.id} {why}, and was not read."
            yield table.origin.warning("not-read", message, "Commit the files themselves there.")
    yield checkout.root


def _lock(source: GitSource, environment: Environment) -> lock.Pin:
    commit = download(source, source.rev, environment).commit
    with lock.editing(source.lock_file, environment) as pins:
        return pins.setdefault(source.id, lock.Pin(source.url, source.rev, commit))
