"""Passes a query through the strategies, one at a time."""

from __future__ import annotations

import copy
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from callboard.catalog.agent import Agent
from callboard.catalog.catalog import Catalog
from callboard.diagnostics import Diagnostic
from callboard.environment import Environment
from callboard.errors import ValidationError
from callboard.imports import resolve
from callboard.names import did_you_mean
from callboard.plugin.manager import Contribution, PluginManager
from callboard.selection.choice import Candidate, Choice, Rejection
from callboard.selection.judging import SHORTLIST, Judge
from callboard.selection.query import Query
from callboard.selection.ranking import STRATEGIES, Ranking, SelectionStrategy

FALLBACK_CAPABILITY = "chat"


class _PipelineRanking(Ranking):
    """A `Ranking` with the methods that only the pipeline uses."""

    @property
    def diagnostics(self) -> Sequence[Diagnostic]:
        return self._diagnostics

    @property
    def judge(self) -> Judge | None:
        return self._judge

    def fork(self, strategy: str) -> _PipelineRanking:
        """Return a copy for one strategy, which is thrown away if that strategy fails."""
        fork = copy.copy(self)
        fork._strategy = strategy
        return fork

    def rejections(self) -> Iterator[Rejection]:
        for strategy, dropped in self._dropped:
            yield from (Rejection(agent, strategy, reason) for agent, reason in dropped)

    def candidate(
        self, installed: Mapping[str, Contribution[SelectionStrategy]], agent: Agent
    ) -> Candidate:
        reasons, score = [], 1.0
        for name, explain in self._explainers:
            with installed[name].plugin.guard("strategy-failed", f"The strategy {name}"):
                reasons += [str(reason) for reason in explain(agent)]
        if self._scorer:
            name, scorer = self._scorer
            with installed[name].plugin.guard("strategy-failed", f"The strategy {name}"):
                score = round(float(scorer(agent)), 4)
        return Candidate(agent, score, reasons)


class Pipeline:
    """Filters and orders agents, for both listing and selection."""

    def __init__(self, environment: Environment, plugins: PluginManager) -> None:
        self._environment = environment
        self._plugins = plugins

    def filter(
        self, catalog: Catalog, query: Query, *, all: bool = False, isolated: bool = False
    ) -> list[Agent]:
        """Return the agents that pass: best first for a capability, otherwise by name."""
        agents: Sequence[Agent] = catalog.entries if all else catalog.agents
        # An isolated catalog has the plugins' unlisted agents only for the sake of workflows.
        if (all or query.capabilities) and not isolated:
            agents = sorted((*agents, *catalog.unlisted), key=lambda agent: agent.name.casefold())
        if query.capabilities:  # This filter works even with no strategy loaded.
            agents = [agent for agent in agents if {*query.capabilities} <= {*agent.capabilities}]
        self._require_strategies(query.language or query.tags or query.context)
        ranking = self._rank(catalog, query, agents)
        return ranking.ranked() if query.capabilities else list(ranking.agents)

    def select(
        self,
        catalog: Catalog,
        query: Query,
        *,
        limit: int | None = 5,
        fallback: bool = True,
        among: Callable[[Agent], bool] | None = None,
    ) -> Choice:
        """Rank the agents, and fall back on the chat agent when none fits."""
        if limit is not None and limit < 1:
            raise ValidationError(f"The limit must be at least 1, not {limit}.")
        self._require_strategies(query != Query())
        agents = [*filter(among, catalog.agents)] if among else catalog.agents
        ranking = self._rank(catalog, query, agents)
        ranked = ranking.ranked(limit and max(limit, SHORTLIST))
        best = ranked[0] if ranked and ranking.matched else None
        falls_back = best is None and fallback

        def find_fallback() -> Agent | None:
            return self._fallback(catalog, query, among) if fallback else None

        def without(others: Collection[Agent]) -> Choice:
            rest = {*agents}.difference(others).__contains__
            return self.select(catalog, query, limit=limit, fallback=fallback, among=rest)

        fallback_agent = None if best else find_fallback()
        fit = 1.0 if ranking.fit is None else ranking.fit
        candidate = partial(ranking.candidate, self._plugins.collect(STRATEGIES))
        return Choice(
            query,
            best or fallback_agent,
            fallback_agent is not None,
            round(float(fit), 4) if ranked else 0.0,
            [*map(candidate, ranked[:limit])],
            (*ranking.diagnostics, *(self._missing_fallback(catalog) if falls_back else ())),
            ranking.rejections,
            lambda: map(candidate, ranked[:SHORTLIST]),
            _judge=ranking.judge,
            _fallback=find_fallback,
            _without=without,
        )

    def mistakes(self, catalog: Catalog) -> Iterator[Diagnostic]:
        """Yield a diagnostic for each bad value under `[selection]` in the settings."""
        try:
            self._strategies()
        except ValidationError as error:
            yield error.to_diagnostic("bad-setting")
        yield from self._missing_fallback(catalog)

    def _missing_fallback(self, catalog: Catalog) -> Iterator[Diagnostic]:
        if (name := self._environment.settings.fallback) and not catalog.matches(name):
            known = (agent.slug for agent in catalog.agents)
            error = self._bad_setting("fallback", name, known, "is not in the catalog")
            # Only a warning: it may be one of a user's own agents, which `check` leaves out.
            yield replace(error.to_diagnostic("bad-setting"), level="warning")

    def _require_strategies(self, needed: object) -> None:
        if needed and not self._plugins.collect(STRATEGIES):
            fix = 'Make the board with discover="built-in", or give it a strategy in plugins=[...].'
            raise ValidationError("No selection strategy is loaded to answer this.", fix=fix)

    def _rank(self, catalog: Catalog, query: Query, agents: Sequence[Agent]) -> _PipelineRanking:
        ranking = _PipelineRanking(query, catalog, agents, self._environment)
        for added in self._strategies():
            plugin, name = added.plugin, added.record.name
            if plugin.status == "loaded":  # A plugin that timed out is not called again.
                with plugin.guard("strategy-failed", f"The strategy {name}"):
                    attempt = ranking.fork(name)
                    plugin.in_time(partial(resolve(added.record.apply), attempt))
                    ranking = attempt
                    continue
            ranking.report(plugin.diagnostics[-1])  # The choice may be worse without it.
        return ranking

    def _strategies(self) -> list[Contribution[SelectionStrategy]]:
        installed = self._plugins.collect(STRATEGIES)
        names = self._environment.settings.pipeline
        if names is None:
            return sorted(installed.values(), key=lambda a: (a.record.order, a.record.name))
        for name in (name for name in names if name not in installed):
            raise self._bad_setting("pipeline", name, installed, "no plugin adds")
        return [installed[name] for name in names]

    def _bad_setting(self, key: str, name: str, known: Iterable[str], why: str) -> ValidationError:
        origin = self._environment.settings.selection_origins[key]
        shows = {"pipeline": "plugins", "fallback": "list"}[key]
        return ValidationError(
            f"The {key} under [selection] names '{name}', which {why}.",
            fix=did_you_mean(name, known, f"'callboard {shows}' shows what there is."),
            path=origin.path,
            line=origin.line,
        )

    def _fallback(
        self, catalog: Catalog, query: Query, among: Callable[[Agent], bool] | None
    ) -> Agent | None:
        """Return the configured fallback or else the best chat agent, if it is visible."""
        visible = Query(context=query.context)
        if name := self._environment.settings.fallback:
            ranking = self._rank(catalog, visible, catalog.matches(name))
        else:
            chat = replace(visible, capabilities=(FALLBACK_CAPABILITY,))
            capable = [
                agent for agent in catalog.agents if FALLBACK_CAPABILITY in agent.capabilities
            ]
            ranking = self._rank(catalog, chat, capable)
        return next(filter(among, ranking.ranked()), None)
