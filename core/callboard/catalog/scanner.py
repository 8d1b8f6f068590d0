"""Turns the files of a source into agents, reading only those that changed."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar

from callboard.catalog.agent import Agent, Tier
from callboard.catalog.cache import ScanCache, ScanResult
from callboard.catalog.copies import as_copies
from callboard.catalog.providers import FileProvider, require_agent
from callboard.catalog.source_file import ReadOptions, SourceFile, diagnostic_of
from callboard.catalog.sources import Source, UserFolders, tool_folder
from callboard.catalog.walk import Walk
from callboard.diagnostics import Diagnostic
from callboard.environment import Environment
from callboard.errors import CallboardError, LimitExceededError, describe
from callboard.files import is_within
from callboard.imports import resolve
from callboard.parsing.document import CANNOT_READ
from callboard.parsing.vocabulary import CORE_VOCABULARY, Vocabulary
from callboard.plugin.manager import Contribution
from callboard.plugin.timeout import PluginTimeout
from callboard.stamps import is_settled, stamp, stamps_in

T = TypeVar("T")


class Scanner:
    """Scans sources on disk, and remembers each file's last result."""

    def __init__(
        self,
        environment: Environment,
        added: Sequence[Contribution[FileProvider]],
        user: UserFolders,
    ) -> None:
        self.providers = [each.record for each in added]
        self._environment = environment
        self._added = added
        self._user = user
        self._dialects = {provider.name: provider.dialect for provider in self.providers}
        self._results: dict[Source, dict[str, ScanResult]] = {}
        self._last_good: dict[str, list[Agent]] = {}
        self._claims: dict[str, Callable[[SourceFile], int]] = {}
        self._timed_out: set[str] = set()

    def walk(self) -> Walk:
        """Start a pass over the sources."""
        endings = {ending for provider in self.providers for ending in provider.endings}
        return Walk(self._environment, tuple(endings))

    def assign_source(self, agent: Agent, source: str, tier: Tier) -> Agent:
        """Return a copy with the fields that the catalog fills in."""
        dialect = agent.dialect or self._dialects.get(agent.format)
        return agent.replace(source=source, tier=tier, dialect=dialect)

    def scan(self, source: Source, walk: Walk) -> Iterator[Agent | Diagnostic]:
        """Yield the source's agents and problems, in the order of their paths."""
        results = self._read_all(source, walk)
        for path, result in results.items():
            if len(result.stamps) > 1:
                walk.folders.update(map(os.path.dirname, result.stamps))
            yield from result.diagnostics
            yield from result.agents
            failed = any(each.level == "error" for each in result.diagnostics)
            # An editor that saves in place empties the file first, and a header starts with dashes.
            emptied = (result.stamps[path] or [0])[0] <= len("---\r\n")
            if not result.agents and (failed or emptied) and path in self._last_good:
                message = "The file is broken or empty, so its last good version is in use."
                yield Diagnostic("warning", "stale", message, "Mend or delete it.", path)
                yield from self._last_good[path]
            elif result.agents:
                self._last_good[path] = result.agents
            else:
                self._last_good.pop(path, None)

    def _read_all(self, source: Source, walk: Walk) -> dict[str, ScanResult]:
        paths = walk.files(source)
        if not paths and not self._results.get(source):
            return {}
        key = f"{self.code_key} {self._environment.limits}"
        place = f"{source.id} {source.tier} {source.confined} {source.path} {self._scopes(source)}"
        place += f" {source.tool} {source.files is None}"
        cache = ScanCache(self._environment, place, key)
        known = self._results.get(source) or cache.load()
        results = {
            path: old
            if (old := known.get(path)) and old.is_current()
            else self._read(source, path, walk)
            for path in paths
        }
        for path in known.keys() - results.keys():
            self._last_good.pop(path, None)
        # Only the first scan writes the cache, because writing costs more than a reload.
        fresh = (new is not known.get(path) and new.storable for path, new in results.items())
        if source not in self._results and any(fresh):
            cache.save(results)
        self._results[source] = results
        return results

    def _read(self, source: Source, path: str, walk: Walk) -> ScanResult:
        requirements_before = len(walk.trust_requirements)
        file = self._open(source, path, walk)
        agents: list[Agent] = []
        problems: list[Diagnostic] = []
        if chosen := self._best_provider(file, problems):
            file.format = chosen.record.name
            try:
                read = self._with_timeout(chosen, partial(_agents_in, file, chosen.record))
                agents = [self.assign_source(each, source.id, source.tier) for each in read]
                if source.fetched:
                    agents = [_with_path_in(source.fetched, each, path) for each in agents]
                agents = as_copies(agents, file)
                if source.files is not None:
                    agents = [each.replace(secondary=True) for each in agents]
            except (Exception, SystemExit, PluginTimeout) as error:  # noqa: BLE001 - one file only
                problems.append(_problem(error, chosen, path))
        # A result that depends on trust, a transient error or a live function is never reused.
        reusable = (
            len(walk.trust_requirements) == requirements_before
            and not any(map(_is_transient, problems))
            and all(map(is_settled, file.stamps.values()))
            and all(isinstance(each.runner, str) and not each.unavailable for each in agents)
        )
        found = [*(file.diagnostics if chosen else ()), *problems]
        return ScanResult(agents, list(dict.fromkeys(found)), file.stamps, reusable)

    def _open(self, source: Source, path: str, walk: Walk) -> SourceFile:
        folder = str(source.path) if path != str(source.path) else os.path.dirname(path)
        tool, root = tool_folder(os.path.dirname(path), self.providers) or (source.tool, folder)
        project = self._environment.project
        allowed = [source.fetched] if source.fetched else [project, Path(folder)]

        def check_trust(companion: Path, named: bool) -> None:
            if source.tier == "project" and (named or source.confined):
                target = Path(os.path.realpath(companion))
                if not is_within(target, *map(os.path.realpath, allowed)):
                    requirement = walk.record_requirement(source, path, str(target))
                    self._environment.trust.require(requirement)

        limits, namespace = self._environment.limits, None if source.files is None else source.id
        options = ReadOptions(limits, self.vocabulary, self._scopes(source), namespace)
        return SourceFile(Path(path), Path(root), tool, options, check_trust)

    def _scopes(self, source: Source) -> tuple[UserFolders, list[Path]] | None:
        """Return the places whose tool settings bind the source, unless the user named it."""
        if not source.tool and source.files is None:
            return None
        return self._user, [self._environment.project, *filter(None, [source.base])]

    def _best_provider(
        self, file: SourceFile, problems: list[Diagnostic]
    ) -> Contribution[FileProvider] | None:
        best, best_claim, unreadable = None, 0, list[Diagnostic]()
        for each in self._added:
            if file.name.endswith(tuple(each.record.endings)):
                try:
                    claim = self._with_timeout(each, partial(self._claim, each.record, file))
                    if claim > best_claim:
                        best, best_claim = each, claim
                except (Exception, SystemExit, PluginTimeout) as error:  # noqa: BLE001 - one provider
                    problem = _problem(error, each, str(file.path))
                    # A huge data file that nobody claims by its name is seldom an agent.
                    if isinstance(error, LimitExceededError) and not file.name.endswith(".md"):
                        problem = replace(problem, level="warning")
                    (problems if problem.plugin else unreadable).append(problem)
        if best is None:
            problems += unreadable
        return best

    def _claim(self, provider: FileProvider, file: SourceFile) -> int:
        # Every provider is asked about every file, and most answer faster than an import does.
        if provider.name not in self._claims:
            self._claims[provider.name] = resolve(provider.claim)
        return self._claims[provider.name](file)

    def _with_timeout(self, provider: Contribution[FileProvider], work: Callable[[], T]) -> T:
        """Call a provider. After one timeout, its further calls fail without waiting."""
        if provider.record.name in self._timed_out:
            raise PluginTimeout
        try:
            return provider.plugin.in_time(work)
        except PluginTimeout:
            self._timed_out.add(provider.record.name)
            raise

    @cached_property
    def vocabulary(self) -> Vocabulary:
        """The vocabularies of all providers and of the core, merged."""
        merged = Vocabulary()
        for each in self._added:
            if each.record.vocabulary:
                with each.plugin.guard("provider-failed", f"The provider {each.record.name}"):
                    merged |= resolve(each.record.vocabulary)
        return merged | CORE_VOCABULARY

    @cached_property
    def code_key(self) -> str:
        """Fingerprint the parsing code, so that an upgrade or an edit invalidates the cache."""
        core = Path(__file__).parent.parent
        files = {*core.glob("*.py")}
        packages = {core / "catalog", core / "parsing"}
        for each in self._added:
            read = each.record.read
            module = read.partition(":")[0] if isinstance(read, str) else read.__module__
            package = sys.modules.get(module.partition(".")[0])
            if package and package.__file__:
                entry = Path(package.__file__)
                if entry.stem == "__init__":
                    packages.add(entry.parent)
                else:
                    files.add(entry)
        stamps = [stamp(file) for file in sorted(map(str, files))]
        for folder in sorted(packages):
            stamps += stamps_in(folder, ".py").values()
        versions = [(each.record.name, each.plugin.version) for each in self._added]
        return json.dumps([versions, stamps])


def _with_path_in(folder: Path, agent: Agent, read_from: str) -> Agent:
    relative = Path(os.path.relpath(agent.path or read_from, folder))
    return agent.replace(path_in_source=relative.as_posix())


def _is_transient(problem: Diagnostic) -> bool:
    """Say whether a problem may go away though no file changes: a plugin's, or the system's."""
    return bool(problem.plugin) or problem.message.startswith(CANNOT_READ)


def _agents_in(file: SourceFile, provider: FileProvider) -> list[Agent]:
    return [*map(require_agent, resolve(provider.read)(file))]


def _problem(error: BaseException, provider: Contribution[FileProvider], path: str) -> Diagnostic:
    if isinstance(error, CallboardError):
        return diagnostic_of(error, path)
    message = f"The provider {provider.record.name} failed on this file: {describe(error)}."
    fix = "Tell the plugin's author."
    if isinstance(error, PluginTimeout):
        seconds = provider.plugin.timeout
        message = f"The provider {provider.record.name} took more than {seconds:g} s over a file."
        fix = "Tell the plugin's author, or raise timeout under [plugins]."
    return Diagnostic("error", "provider-failed", message, fix, path, plugin=provider.plugin.name)
