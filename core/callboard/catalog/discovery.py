"""Runs the source finders over the project, and caches what they find."""

from __future__ import annotations

import json
import os
import shlex
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from callboard.cache_file import CacheFile
from callboard.catalog.index import Index
from callboard.catalog.providers import SourceFinder
from callboard.catalog.search import FoundSource, Search
from callboard.catalog.sources import Source, UserFolders, source_id
from callboard.catalog.walk import Walk
from callboard.diagnostics import Diagnostic
from callboard.environment import Environment
from callboard.files import is_within
from callboard.imports import resolve
from callboard.plugin.manager import Contribution
from callboard.stamps import is_settled, stamp

_WATCHED_FOLDERS = 2000
"""Each takes one of the system's watches. The watcher's regular poll covers the deeper ones."""
_NAMED_FILES = 3


@dataclass
class _Answer:
    """What a finder said about one root, and what that depends on."""

    inputs: int | None = None
    stamps: dict[str, Any] = field(default_factory=dict)
    sources: list[FoundSource] = field(default_factory=list)
    diagnostics: list[Diagnostic] = field(default_factory=list)

    def is_current(self, inputs: int) -> bool:
        return inputs == self.inputs and all(stamp(p) == was for p, was in self.stamps.items())

    def to_json(self) -> list[Any]:
        sources, problems = map(vars, self.sources), (d.to_json() for d in self.diagnostics)
        return [self.inputs, self.stamps, [*sources], [*problems]]

    @classmethod
    def from_json(cls, stored: list[Any]) -> _Answer:
        inputs, stamps, sources, problems = stored
        found = [FoundSource(**each) for each in sources]
        return cls(inputs, stamps, found, [Diagnostic(**each) for each in problems])


class Discovery:
    """Searches for sources that no setting names, and remembers each search."""

    def __init__(
        self,
        environment: Environment,
        finders: Sequence[Contribution[SourceFinder]],
        user: UserFolders,
        code_key: str,
    ) -> None:
        self._environment = environment
        self._finders = finders
        self._user = user
        self._code_key = code_key
        self._known: dict[str, tuple[Index, _Answer]] = {}
        self._of_project: set[Index] = set()

    def in_project(self, walk: Walk) -> list[FoundSource]:
        """Return what is in the project and in the user's folders."""
        answers = [self._ask(f, self._environment.project, self._user, walk) for f in self._finders]
        walk.diagnostics += (found for each in answers for found in each.diagnostics)
        return [source for each in answers for source in each.sources]

    def in_source(self, source: Source, walk: Walk) -> list[FoundSource]:
        """Return the groups, such as plugins, in a folder that is read anyway."""
        project = self._environment.project
        # What a project names outside itself may not have been trusted.
        may_enter = not source.confined or is_within(os.path.realpath(source.path), project)
        is_covered = any(index.covers(source.path) for index in self._of_project)
        if source.tool or is_covered or not may_enter or not source.path.is_dir():
            return []
        answers = (self._ask(each, source.path, UserFolders(), walk) for each in self._finders)
        groups = (found for each in answers for found in each.sources if found.certain)
        return [replace(each, files=[*filter(walk.has_seen, each.files)]) for each in groups]

    def _ask(
        self, finder: Contribution[SourceFinder], root: Path, user: UserFolders, walk: Walk
    ) -> _Answer:
        environment, patterns = self._environment, finder.record.patterns
        place = f"{finder.record.name} {root} {user}"
        cache = CacheFile(environment, "search", place, f"{self._code_key} {patterns}")
        if is_first := place not in self._known:
            stored, answered = (cache.load() or ((None, None),))[0]
            own = {str(environment.data_folder), str(environment.cache_folder)}
            answer = _Answer.from_json(answered) if answered else _Answer()
            self._known[place] = Index(root, patterns, walk.endings, own, stored), answer
        index, answer = self._known[place]
        if user is self._user:
            self._of_project.add(index)
        # A home folder is no project: it holds other projects, and the tools' own caches.
        changed = not is_within(os.path.expanduser("~"), root) and self._refresh(index, root, walk)
        files = index.files()
        state = [files, index.rule_times(), str(environment.limits)]
        if not answer.is_current(inputs := zlib.crc32(json.dumps(state).encode())):
            matches: dict[str, list[Path]] = {kind: [] for kind in patterns}
            for path in sorted(files, key=lambda path: path.split("/")):
                matches[files[path]].append(root / path)
            search = Search(root, matches, user, index.rules, environment.limits)
            answer, changed = _run(finder, search, inputs), True
            self._known[place] = index, answer
        # As with a source, only the first search writes the cache.
        if changed and is_first:
            cache.save([index.to_json(), answer.to_json()])
        walk.folders.update(p if os.path.isdir(p) else os.path.dirname(p) for p in answer.stamps)
        return answer

    def _refresh(self, index: Index, root: Path, walk: Walk) -> bool:
        most = self._environment.limits.files_per_source
        changed = index.refresh(most)
        walk.folders.update(islice(index.folders(), _WATCHED_FOLDERS))
        if not index.is_complete:
            message = f"Only the first {most:,} folders were searched for agents."
            fix = "Raise files_per_source under [limits], or have git ignore some folders."
            walk.diagnostics.append(Diagnostic("note", "not-read", message, fix, str(root)))
        return changed


def as_source(found: FoundSource) -> Source:
    """Return the source that reads the files which a finder found."""
    return Source(
        source_id(found.id),
        Path(found.folder),
        tier="user" if found.user else "project",
        tool=found.tool,
        confined=not found.user,
        files=tuple(found.files),
        base=Path(found.base) if found.base else None,
    )


def name_unread(found: FoundSource, walk: Walk, project: Path) -> Iterator[Diagnostic]:
    """Yield a note about the files that only look like agents, unless a source has read them."""
    if not (files := [path for path in found.files if not walk.has_seen(path)]):
        return
    common = os.path.commonpath(files)
    if len(files) == 1:
        message = "The file looks like an agent, and was not read."
    else:
        names = ", ".join(os.path.relpath(path, common) for path in files[:_NAMED_FILES])
        more = f" and {len(files) - _NAMED_FILES} more" * (len(files) > _NAMED_FILES)
        message = f"{len(files)} files look like agents, and were not read: {names}{more}."
    path = shlex.quote(os.path.relpath(common, project))
    fix = f"Pass --source {path}, or add it to [[sources]] in callboard.toml."
    yield Diagnostic("note", "not-read", message, fix, common)


def _run(finder: Contribution[SourceFinder], search: Search, inputs: int) -> _Answer:
    plugin, answer = finder.plugin, _Answer()
    with plugin.guard("provider-failed", f"The finder {finder.record.name}"):
        if plugin.status == "loaded":
            sources = plugin.in_time(partial(_sources_of, finder.record, search))
            is_reusable = all(map(is_settled, search.stamps.values()))
            problems = list(dict.fromkeys(search.diagnostics))
            answer = _Answer(inputs if is_reusable else None, search.stamps, sources, problems)
    return answer


def _sources_of(finder: SourceFinder, search: Search) -> list[FoundSource]:
    sources = list(resolve(finder.find)(search))
    if wrong := [type(each).__name__ for each in sources if not isinstance(each, FoundSource)]:
        raise TypeError(f"it gave a {wrong[0]}, not a FoundSource")
    return sources
