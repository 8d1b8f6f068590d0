"""Looks over a whole board: its plugins, its catalog, its workflows and its routing."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from callboard.base.declared_settings import Setting
from callboard.base.diagnostics import Diagnostic
from callboard.base.environment import StrPath
from callboard.base.errors import ValidationError
from callboard.base.files import each_path
from callboard.base.imports import resolve
from callboard.base.trust import Need
from callboard.catalog.agent import Schema
from callboard.catalog.lint import lint
from callboard.catalog.providers import AGENTS, PROVIDERS
from callboard.execution.policies import POLICIES
from callboard.execution.runners import RUNNERS, SERVICES, TRUST_RULES
from callboard.host.commands import COMMANDS
from callboard.host.host import Hook, Host
from callboard.rendering import RENDERERS
from callboard.runs.events import LISTENERS
from callboard.runs.graph import Graph
from callboard.runs.remote import ENGINES
from callboard.selection.cases import evaluate_cases
from callboard.selection.ranking import STRATEGIES
from callboard.workflow.extensions import FORMATS, RULES, WORKFLOWS
from callboard.workflow.model import Workflow
from callboard.workflow.performer import Workshop
from callboard.workflow.preview import preview

SETTINGS = replace(Hook.of("callboard_settings", Setting), namespaced=True)
HOOKS: tuple[Hook[Any], ...] = (
    *(AGENTS, WORKFLOWS, PROVIDERS, STRATEGIES, POLICIES),
    *(RENDERERS, RUNNERS, SERVICES, LISTENERS, COMMANDS),
    *(FORMATS, RULES, TRUST_RULES, ENGINES, SETTINGS),
)


@dataclass(frozen=True)
class Findings:
    """What `callboard check` found. `cases` sums up the routing cases, if any were run."""

    diagnostics: list[Diagnostic]
    cases: dict[str, Any] | None = None

    def passed(self, *, strict: bool = False) -> bool:
        """Say whether there is no error and, if `strict`, no warning."""
        failing = ("error", "warning") if strict else ("error",)
        return not any(each.level in failing for each in self.diagnostics)

    def to_json(self) -> dict[str, Any]:
        """Return the findings as `callboard check` shows them."""
        return {"diagnostics": [each.to_json() for each in self.diagnostics], "cases": self.cases}


@dataclass(frozen=True)
class Review(Findings):
    """What checking one workflow found, and what it learnt on the way."""

    graph: Graph | None = None
    input_schema: Schema | None = None
    """The declared schema, or else what the steps imply of the input's keys."""


def call_every_hook(host: Host) -> None:
    """Have every plugin show what it adds, and so what is wrong with it."""
    for hook in HOOKS:
        host.collect(hook)


def review(shop: Workshop, workflow: Workflow | StrPath) -> Review:
    """Check one workflow. One that cannot even be read has findings too."""
    try:
        if not isinstance(workflow, Workflow):
            workflow = shop.library.find(workflow)
    except ValidationError as error:
        return Review([*error.diagnostics] or [error.to_diagnostic("unreadable")])
    checker = shop.checker()
    plan = checker.check(workflow)
    schema = workflow.input_schema or {"type": "object", "properties": checker.implied}
    return Review(_by_place(checker.diagnostics), None, preview(plan), schema)


def check(shop: Workshop, cases: StrPath | None) -> Findings:
    """Check everything, and list what was found by file and line."""
    call_every_hook(shop.host)
    catalog = shop.registry.catalog
    overlays = shop.registry.overlays
    found = [*catalog.diagnostics, *lint(catalog, overlays), *_bad_settings(shop)]
    found += shop.pipeline.mistakes(catalog)
    for each in shop.library.everything():
        if isinstance(each, Diagnostic):
            found.append(each)
        # An isolated board lacks the agents of plugins and of the project, by design.
        elif not shop.registry.isolated:
            found += review(shop, each).diagnostics
    told = {each.message for each in found}
    for need in _needs_of_files(shop, ()):
        # Only a note: checking a project should not take trusting it.
        if not shop.environment.trust.covers(need) and need.warning().message not in told:
            found.append(replace(need.warning(), level="note"))
    summary = None
    if cases is not None:
        select = partial(shop.pipeline.select, catalog)
        summary, misses = evaluate_cases(cases, catalog, select, limits=shop.environment.limits)
        found += misses
    unique = dict.fromkeys([*shop.host.diagnostics, *found])
    return Findings(_by_place(unique), summary)


def _by_place(diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    return sorted(diagnostics, key=lambda each: (each.path or "", each.line or 0))


def _bad_settings(shop: Workshop) -> list[Diagnostic]:
    found: list[Diagnostic] = []
    settings = shop.host.collect(SETTINGS).values()
    for plugin in (each for each in shop.host.plugins if each.status == "loaded"):
        if declared := [added.record for added in settings if added.plugin is plugin]:
            with plugin.guard("plugin-hook", "Checking its settings"):
                shop.environment.options(plugin.name, declared, on_mistake=found.append)
            continue
        for table in shop.environment.settings.tables_of(plugin.name):
            message = f"The plugin {plugin.name} declares no settings."
            fix = f"Remove [{table.name}], or have the plugin declare it in callboard_settings."
            where = table.origin.path, table.origin.line
            found.append(Diagnostic("warning", "unknown-key", message, fix, *where))
    return found


def needs(shop: Workshop, workflows: Iterable[StrPath]) -> list[Need]:
    """Return all that the project's files, and these workflows, name and that takes trust."""
    found = [plugin.need for plugin in shop.host.plugins if plugin.need]
    found += [*shop.environment.needs(), *_needs_of_files(shop, workflows)]
    return list({need.digest(): need for need in found}.values())


def _needs_of_files(shop: Workshop, workflows: Iterable[StrPath]) -> list[Need]:
    catalog = shop.registry.catalog
    found = [*catalog.needs, *shop.library.needs()]
    agents = list(catalog.entries)
    for workflow in [*shop.library.everything(), *map(shop.library.find, each_path(workflows))]:
        if isinstance(workflow, Workflow):
            checker = shop.checker()
            checker.check(workflow)
            agents += checker.scoped_agents
            found += checker.needs
    for added in shop.host.collect(TRUST_RULES).values():
        for agent in (each for each in agents if each.tier == "project"):
            with added.plugin.guard("plugin-hook", f"The trust rule {added.record.name}"):
                found += resolve(added.record.needs)(agent, shop.environment)
    return found
