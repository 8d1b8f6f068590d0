"""The cache of checkouts. One appears whole, by a rename, and is never changed afterwards."""

from __future__ import annotations

import json
import os
import re
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from callboard import Environment, OperationError
from callboard_git.source import GitSource

_ABANDONED_SECONDS = 24 * 60 * 60


@dataclass(frozen=True)
class Checkout:
    """The files of one commit.

    Attributes:
        commit: The commit's full id.
        root: The folder of its files, which is named after the repository, as a clone's is.
        skipped: What was left out, and why, by its path in the repository.
    """

    commit: str
    root: Path
    skipped: dict[str, str]


def check_out(source: GitSource, commit: str, environment: Environment) -> Checkout:
    """Return a commit's checkout. If it is cached, git is not started."""
    checkout = _cached(source, commit) or download(source, commit, environment)
    if checkout.commit != commit:  # The repository took the id for the name of something else.
        message = f"The source {source.id} answered with another commit than the locked one."
        raise OperationError(message, fix=f"Run 'callboard update {source.id}'.")
    return checkout


def download(source: GitSource, rev: str, environment: Environment) -> Checkout:
    """Ask the repository which commit `rev` is now, and return that commit's checkout."""
    from tempfile import TemporaryDirectory

    from callboard_git.repository import Repository

    environment.progress(f"Fetching {source.id} from {source.url}", 0, 0)
    try:
        source.cache.mkdir(mode=0o700, parents=True, exist_ok=True)
        _remove_abandoned(source.cache)
        with TemporaryDirectory(prefix="partial-", dir=source.cache) as scratch:
            repository, staged = Repository(source, Path(scratch)), Path(scratch, "staged")
            commit = repository.fetch(rev)
            if checkout := _cached(source, commit):
                return checkout
            root = staged / "files" / _name(source)
            submodules = repository.extract(commit, root, environment.limits)
            skipped = dict.fromkeys(submodules, "is a submodule")
            skipped |= dict.fromkeys(
                _remove_outward_links(root), "links to nothing in the repository"
            )
            (staged / "skipped.json").write_text(json.dumps(skipped))
            return _publish(source, commit, staged)
    except OSError as error:
        message = f"The source {source.id} cannot be cached: {error.strerror}."
        fix = "Make the folder writable, or set CALLBOARD_HOME to one that is."
        raise OperationError(message, fix=fix, path=source.cache) from error


def _cached(source: GitSource, commit: str) -> Checkout | None:
    folder = source.cache / commit
    with suppress(OSError, ValueError, TypeError):
        (root,) = (each for each in (folder / "files").iterdir() if each.is_dir())
        return Checkout(commit, root, dict(json.loads((folder / "skipped.json").read_bytes())))
    return None


def _publish(source: GitSource, commit: str, staged: Path) -> Checkout:
    folder = source.cache / commit
    try:
        staged.rename(folder)
    except OSError:
        # Another process may have been first. If not, what is in the way is damaged.
        if not _cached(source, commit):
            folder.rename(staged.with_name("damaged"))
            staged.rename(folder)
    if checkout := _cached(source, commit):
        return checkout
    raise OperationError("The checkout cannot be read.", fix="Delete it.", path=folder)


def _name(source: GitSource) -> str:
    names = re.findall(r"\w[\w.-]*", source.url.rstrip("/").removesuffix(".git"))
    return names[-1][:100] if names else "repository"


def _remove_outward_links(root: Path) -> list[str]:
    paths = (Path(folder, name) for folder, subs, files in os.walk(root) for name in subs + files)
    outward = [path for path in paths if path.is_symlink() and not _leads_into(root, path)]
    for link in outward:
        link.unlink()
    return sorted(link.relative_to(root).as_posix() for link in outward)


def _leads_into(root: Path, link: Path) -> bool:
    try:
        # Strictly, because a lenient resolution guesses at the part that it cannot follow.
        return Path(os.path.realpath(link, strict=True)).is_relative_to(root.resolve())
    except OSError:
        return False


def _remove_abandoned(cache: Path) -> None:
    """Delete what killed processes left, once it is too old to be a download in progress."""
    for folder in cache.glob("partial-*"):
        with suppress(OSError):
            if time.time() - folder.stat().st_mtime > _ABANDONED_SECONDS:
                shutil.rmtree(folder)
