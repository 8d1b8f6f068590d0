"""Holds a board's current catalog, and builds the next one."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from callboard.catalog.agent import Agent, Tier, descriptor_of
from callboard.catalog.aggregation import aggregate, corrected
from callboard.catalog.catalog import Catalog
from callboard.catalog.copies import without_copies
from callboard.catalog.discovery import Discovery, as_source, name_unread
from callboard.catalog.examples import ExamplesFile
from callboard.catalog.providers import (
    AGENTS,
    PROVIDERS,
    CatalogProvider,
    FileProvider,
    FolderProvider,
    RemoteProvider,
    SourceFinder,
    require_agent,
)
from callboard.catalog.rights import rights_finder
from callboard.catalog.scanner import Scanner
from callboard.catalog.search import FoundSource
from callboard.catalog.sources import Source, UserFolders, all_sources, given_sources
from callboard.catalog.walk import Walk
from callboard.diagnostics import Diagnostic
from callboard.environment import Environment, StrPath, read_settings
from callboard.errors import CallboardError, ValidationError, describe
from callboard.imports import resolve
from callboard.plugin.info import Plugin
from callboard.plugin.manager import Contribution, PluginManager
from callboard.settings.file import Overlay

if TYPE_CHECKING:
    from callboard.catalog.fetching import Fetcher
    from callboard.catalog.remote_scanner import RemoteScanner

REGISTERED_SOURCE = "local"


class Registry:
    """Builds the catalog. A reload replaces `catalog` whole, so readers need no lock."""

    def __init__(
        self,
        environment: Environment,
        plugins: PluginManager,
        sources: Iterable[StrPath],
        *,
        isolated: bool,
    ) -> None:
        self._environment = environment
        self._plugins = plugins
        self.isolated = isolated
        added = plugins.collect(PROVIDERS).values()
        readers = [
            Contribution(a.plugin, a.record) for a in added if isinstance(a.record, FileProvider)
        ]
        self._finders = [
            Contribution(a.plugin, a.record) for a in added if isinstance(a.record, SourceFinder)
        ]
        variables = {k: v for f in self._finders for k, v in f.record.user_variables.items()}
        self._user = UserFolders.find(environment.user_home, variables)
        self._scanner = Scanner(environment, readers, self._user)
        self._groups: list[FoundSource] = []
        self._examples = ExamplesFile()
        self.given = given_sources(sources, self._scanner.providers)
        self._rights_of = rights_finder(environment, plugins)
        self._registered: dict[str, Agent] = {}
        self._entries: dict[Agent, Agent] = {}
        self._found: list[Agent | Diagnostic] = []
        self.searched_paths: set[str] = set()
        """The files that no source names, and that only the search has read."""
        self._walk: Walk | None = None
        self._catalog: Catalog | None = None
        self._lock = threading.RLock()

    @property
    def catalog(self) -> Catalog:
        """The current catalog, which is read on first use."""
        catalog = self._catalog
        if catalog is None:
            with self._lock:
                catalog = self._catalog = self._aggregate()
        return catalog

    @property
    def overlays(self) -> Sequence[Overlay]:
        """The overlays in force."""
        return () if self.isolated else self._environment.settings.overlays

    @property
    def folders(self) -> set[str]:
        """The folders in which a change could alter the catalog."""
        settings = (self._environment.project, self._environment.config_folder)
        return {*map(str, filter(None, settings)), *(self._walk.folders if self._walk else ())}

    def find(self, name: str, near: str | None = None) -> Agent:
        """Return the agent of this name, reloading once if it is not found."""
        return self.catalog.get(name, near) or self.reload().require(name, near)

    def register(self, definition: object) -> Agent:
        """Add a descriptor or an `@agent` function. One that a plugin already added is reused."""
        agent = descriptor_of(definition)
        if agent is None:
            fix = (
                "Decorate the function with @agent, pass an Agent, or use callboard_adapters.adapt."
            )
            raise ValidationError(f"{definition!r} is not an agent.", fix=fix)
        is_function = agent is not definition
        source = agent.source or REGISTERED_SOURCE
        agent = self._scanner.assign_source(agent, source, agent.tier)
        agent = agent.replace(shadowed_by=None, rights_of=self._rights_of)
        with self._lock:
            self._scan_once()
            same_slug = [a for a in self._found if isinstance(a, Agent) and a.slug == agent.slug]
            for other in same_slug:
                if is_function and other.runner == agent.runner:
                    return other  # A second copy would only make its short name ambiguous.
            if agent.id in self._registered or any(a.source == agent.source for a in same_slug):
                fix = "Give the new agent another name."
                raise ValidationError(f"The id {agent.id} is taken.", fix=fix)
            self._registered[agent.id] = agent
            if isinstance(definition, Agent):
                self._entries[definition] = agent
            self._catalog = None
        return agent

    def find_function(self, function: Callable[..., Any]) -> Agent:
        """Return the agent of an `@agent` function, which is registered if no plugin added it."""
        with self._lock:
            runner = (descriptor := descriptor_of(function)) and descriptor.runner
            known = (agent for agent in self._registered.values() if agent.runner == runner)
            return next(known, None) or self.register(function)

    def entry_of(self, agent: Agent) -> Agent:
        """Return the catalog's copy of a registered descriptor. One with a source is its own."""
        if not agent.source and agent not in self._entries:
            fix = "Pass it to board.register first, or give its name if a plugin adds it."
            raise ValidationError(f"The agent {agent.name} is not registered.", fix=fix)
        return agent if agent.source else self._entries[agent]

    def reload(self) -> Catalog:
        """Read the settings and the sources again. If nothing changed, the catalog stays."""
        with self._lock:
            environment, before = self._environment, self._state()
            settings = environment.settings
            try:
                environment.settings = read_settings(environment)
                self._scan()
            except CallboardError as error:
                if self._walk is None:
                    raise
                environment.settings = (
                    settings  # Probably mid-edit, so keep the last valid settings.
                )
                self._scan()
                self._found.append(error.to_diagnostic("stale"))
            if self._catalog is None or self._state() != before:
                self._catalog = self._aggregate()
            return self._catalog

    def _state(self) -> object:
        found = [vars(item) for item in self._found]
        return self._environment.settings, self._groups, self._examples, found

    def _aggregate(self) -> Catalog:
        walk, settings = self._scan_once(), self._environment.settings
        found = [*settings.diagnostics, *self._found, *self._registered.values()]
        overlays = list(self.overlays)
        for index, overlay in enumerate(overlays):
            if overlay.denied_tools:
                overlays[index], warnings = corrected(overlay, self._scanner.vocabulary)
                found += warnings
        return aggregate(found, overlays, walk.trust_requirements, self._groups, self._examples)

    def _scan_once(self) -> Walk:
        return self._walk or self._scan()

    def _scan(self) -> Walk:
        walk = self._scanner.walk()
        self._examples = self._examples.refreshed(self._environment)
        sources: Sequence[Source] = self.given
        remotes = [] if self.isolated else self._environment.settings.remotes
        if not self.isolated:
            sources = all_sources(self.given, self._environment, self._scanner.providers)
        if remotes:
            sources = [*sources, *self._fetcher.sources(remotes, walk)]
        found = [item for source in sources for item in self._scanner.scan(source, walk)]
        if servers := [each for each in remotes if each.type not in self._fetcher.providers]:
            found += self._remotes.scan(servers, walk)
        found += self._from_plugins(walk)
        named = {each.path for each in (*walk.diagnostics, *found)}
        groups = [] if self.isolated else self._discovery.in_project(walk)
        groups += (each for source in sources for each in self._discovery.in_source(source, walk))
        found += self._from_search(groups, walk)
        found = without_copies(found, self._environment.project, (each.id for each in remotes))
        self._groups = [each for each in groups if each.certain]
        for agent in (each for each in found if isinstance(each, Agent)):
            # These are the board's own copies, and one that has not changed stays the same object.
            vars(agent)["rights_of"] = self._rights_of
        self._found, self._walk = [*walk.diagnostics, *found], walk
        self.searched_paths = {each.path for each in self._found if each.path} - named
        return walk

    def _from_search(self, groups: list[FoundSource], walk: Walk) -> Iterator[Agent | Diagnostic]:
        for group in groups:
            if group.certain and not self.isolated:
                yield from self._scanner.scan(as_source(group), walk)
        for group in groups:
            if not group.certain:
                yield from name_unread(group, walk, self._environment.project)

    @cached_property
    def _discovery(self) -> Discovery:
        return Discovery(self._environment, self._finders, self._user, self._scanner.code_key)

    @cached_property
    def _fetcher(self) -> Fetcher:
        from callboard.catalog.fetching import Fetcher

        records = (added.record for added in self._plugins.collect(PROVIDERS).values())
        providers = {each.name: each for each in records if isinstance(each, FolderProvider)}
        return Fetcher(self._environment, providers)

    @cached_property
    def _remotes(self) -> RemoteScanner:
        from callboard.catalog.remote_scanner import RemoteScanner

        records = (added.record for added in self._plugins.collect(PROVIDERS).values())
        providers = {each.name: each for each in records if isinstance(each, RemoteProvider)}
        return RemoteScanner(self._environment, providers, [*providers, *self._fetcher.providers])

    def _from_plugins(self, walk: Walk) -> Iterator[Agent | Diagnostic]:
        for shipped in self._plugins.collect(AGENTS).values():
            plugin, item = shipped.plugin, shipped.record.item
            if self.isolated and not (
                isinstance(item, Agent) and (item.machinery or item.unlisted)
            ):
                continue
            if isinstance(item, Agent):
                yield self._scanner.assign_source(item, plugin.name, _tier(plugin))
            elif Path(item).exists():
                source = Source(plugin.name, item, _tier(plugin), confined=plugin.in_project)
                yield from self._scanner.scan(source, walk)
            else:
                plugin.report("plugin-hook", f"callboard_agents names {item}, which is missing.")
        for added in self._plugins.collect(PROVIDERS).values():
            if isinstance(added.record, CatalogProvider) and not self.isolated:
                yield from self._from_provider(added.record, added.plugin)

    def _from_provider(self, provider: CatalogProvider, plugin: Plugin) -> list[Agent | Diagnostic]:
        found: list[Agent | Diagnostic] = []

        def gather() -> None:
            for item in resolve(provider.agents)(self._environment):
                if isinstance(item, Diagnostic):
                    found.append(item)
                else:
                    agent = require_agent(item)
                    found.append(self._scanner.assign_source(agent, plugin.name, _tier(plugin)))

        # A timeout disables the plugin; otherwise each reload would wait and leak a thread.
        with plugin.guard("provider-failed", f"The provider {provider.name}"):
            try:
                if plugin.status == "loaded":
                    plugin.in_time(gather)
            except (Exception, SystemExit) as error:  # noqa: BLE001 - the next reload may succeed
                message = f"The provider {provider.name} failed: {describe(error).rstrip('.')}."
                found.append(Diagnostic("error", "provider-failed", message, plugin=plugin.name))
        return [*found]


def _tier(plugin: Plugin) -> Tier:
    return "built-in" if plugin.built_in else "project" if plugin.in_project else "plugin"
