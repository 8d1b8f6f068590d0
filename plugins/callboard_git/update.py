"""Moves the commits in the lock, and works out what that changes in the catalog."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from callboard import (
    Callboard,
    CallboardError,
    Catalog,
    Diagnostic,
    Environment,
    NotFoundError,
    RemoteSource,
)
from callboard.names import did_you_mean, slug
from callboard_git import lock
from callboard_git.changes import Version, compare
from callboard_git.checkout import check_out, download
from callboard_git.source import LOCK_NAME, GitSource


@dataclass(frozen=True)
class _Move:
    source: GitSource
    old: lock.Pin | None
    new: lock.Pin

    def to_json(self) -> dict[str, Any]:
        old, new = self.old and self.old.commit, self.new
        return {"id": self.source.id, "url": new.url, "rev": new.rev, "old": old, "new": new.commit}


def update(open_board: Callable[[], Callboard], names: Sequence[str]) -> dict[str, Any]:
    """Lock the named sources, or all, at what their `rev` is now. Return the report's data.

    A source that fails keeps its commit, and the others still move.
    """
    with open_board() as board:
        environment = board.environment
        moves, problems, damaged = _plan(environment, names)
        if failed := bool(problems):  # A damaged lock is replaced whole or not at all.
            moves = [move for move in moves if move.source.lock_file not in damaged]
        moved = [move for move in moves if move.old != move.new]
        comparable = [move for move in moved if _has_old_files(move, environment, problems)]
        before = _versions(board.catalog, comparable) if comparable else {}
        known = _problems(board, comparable) if comparable else {}
    for file in dict.fromkeys(move.source.lock_file for move in moves):
        with lock.editing(file, environment, afresh=file in damaged) as pins:
            pins |= {move.source.id: move.new for move in moves if move.source.lock_file == file}
    if not names and not failed:
        _forget_removed_sources(environment)
    after: dict[str, Version] = {}
    if moved:
        with open_board() as board:
            after = _versions(board.catalog, moved)
            problems += (each for key, each in _problems(board, moved).items() if key not in known)
    diagnostics = [each.to_json() for each in dict.fromkeys(problems)]
    sources = [move.to_json() for move in moves]
    return {"sources": sources, **compare(before, after), "diagnostics": diagnostics}


def _plan(
    environment: Environment, names: Sequence[str]
) -> tuple[list[_Move], list[Diagnostic], set[Path]]:
    """Fetch each source. Return the moves, the failures, and the locks that must be replaced."""
    moves, problems, damaged = [], [], set()
    for table in _chosen(environment, names):
        need = table.need(environment.project, only=["url"])
        if need and not environment.trust.covers(need):
            problems.append(replace(need.warning(), level="error"))
            continue
        try:
            source = GitSource.read(table, environment)
            try:
                old = lock.read(source.lock_file, environment).get(source.id)
            except lock.DamagedLockError:
                if names:
                    raise
                old = None
                damaged.add(source.lock_file)
            commit = download(source, source.rev, environment).commit
            moves.append(_Move(source, old, lock.Pin(source.url, source.rev, commit)))
        except CallboardError as error:
            problems.append(table.diagnostic(error))
    return moves, problems, damaged


def _has_old_files(move: _Move, environment: Environment, problems: list[Diagnostic]) -> bool:
    if move.old is None or move.old.url != move.new.url:
        return False
    try:
        check_out(move.source, move.old.commit, environment)
    except CallboardError:
        message = f"The old commit of {move.source.id} cannot be read, so its agents count as new."
        problems.append(
            Diagnostic("warning", "not-read", message, None, str(move.source.lock_file))
        )
        return False
    return True


def _tables(environment: Environment) -> list[RemoteSource]:
    return [table for table in environment.settings.remotes if table.type == "git"]


def _chosen(environment: Environment, names: Sequence[str]) -> list[RemoteSource]:
    tables = _tables(environment)
    known = [table.id for table in tables]
    for name in names:
        if slug(name) not in known:
            fix = did_you_mean(name, known, f"The git sources are: {', '.join(known) or 'none'}.")
            raise NotFoundError(f"There is no git source '{name}'.", fix=fix)
    return [table for table in tables if not names or table.id in map(slug, names)]


def _forget_removed_sources(environment: Environment) -> None:
    for folder in filter(None, [environment.project, environment.config_folder]):
        kept = {t.id for t in environment.settings.remotes if Path(t.origin.path).parent == folder}
        if (file := folder / LOCK_NAME).exists():
            with lock.editing(file, environment, afresh=not kept) as pins:
                for name in pins.keys() - kept:
                    del pins[name]


def _versions(catalog: Catalog, moves: Sequence[_Move]) -> dict[str, Version]:
    sources = {move.source.id for move in moves}
    return {
        agent.id: Version(agent, Path(agent.path).parents[agent.path_in_source.count("/")])
        for agent in catalog.agents
        if agent.source in sources and agent.path and agent.path_in_source
    }


def _problems(board: Callboard, moves: Sequence[_Move]) -> dict[str, Diagnostic]:
    """Return what keeps agents of these sources out, by a key that is the same in any commit."""
    sources = {move.source.id for move in moves}
    tables = [table for table in _tables(board.environment) if table.id in sources]
    places = {(table.origin.path, table.origin.line) for table in tables}
    return {
        re.sub(r"[0-9a-f]{40,64}", "", str(replace(each, line=None))): each
        for each in board.catalog.diagnostics
        if each.level == "error" or each.code in ("not-read", "untrusted")
        if (each.path, each.line) in places
        or any(Path(each.path or "").is_relative_to(move.source.cache) for move in moves)
    }
