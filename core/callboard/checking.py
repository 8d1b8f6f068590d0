"""`callboard check`: lints the settings, plugins, catalog, workflows and routing together."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from callboard.agents.middleware_stack import MIDDLEWARE
from callboard.agents.model_providers import MODEL_PROVIDERS
from callboard.agents.runners import RUNNERS
from callboard.agents.tools import TOOL_DEFINITIONS
from callboard.agents.trust_rules import TRUST_RULES
from callboard.catalog.agent import Schema
from callboard.catalog.aggregation import unused_overlays
from callboard.catalog.providers import AGENTS, PROVIDERS
from callboard.catalog.rights import RIGHTS_RULES
from callboard.catalog.rules import CATALOG_RULES, apply_rules, too_powerful
from callboard.catalog.writers import AGENT_WRITERS
from callboard.diagnostics import Diagnostic
from callboard.environment import StrPath
from callboard.errors import ValidationError
from callboard.events import LISTENERS
from callboard.files import each_path
from callboard.imports import resolve
from callboard.names import closest
from callboard.plugin.command import COMMANDS
from callboard.plugin.manager import Hook, PluginManager
from callboard.plugin.services import SERVICES
from callboard.rendering import RENDERERS
from callboard.runs.backends.remote_engine import ENGINES
from callboard.runtime.runtime import Runtime
from callboard.selection.cases import evaluate_cases
from callboard.selection.ranking import STRATEGIES
from callboard.settings.check import CheckSettings
from callboard.settings.setting import Setting
from callboard.trust import TrustRequirement
from callboard.workflow.graph import Graph, graph_of_plan
from callboard.workflow.model import Workflow
from callboard.workflow.plugin_types import FORMATS, RULES, WORKFLOWS
from callboard.workflow.policies import POLICIES

_NEARLY_EQUAL = 0.88
SETTINGS = replace(Hook.of("callboard_settings", Setting), namespaced=True)
HOOKS: tuple[Hook[Any], ...] = (
    *(AGENTS, WORKFLOWS, PROVIDERS, STRATEGIES, POLICIES),
    *(RENDERERS, RUNNERS, SERVICES, LISTENERS, COMMANDS),
    *(FORMATS, RULES, TRUST_RULES, ENGINES, SETTINGS),
    *(TOOL_DEFINITIONS, MODEL_PROVIDERS, MIDDLEWARE, CATALOG_RULES, RIGHTS_RULES),
    AGENT_WRITERS,
)


@dataclass(frozen=True)
class Findings:
    """What `callboard check` found. `cases` summarises the routing cases, if any were run."""

    diagnostics: list[Diagnostic]
    cases: dict[str, Any] | None = None
    rules: Mapping[str, str] = field(default_factory=dict, kw_only=True)
    """What each code of the diagnostics means, where its rule says."""

    def passed(self, *, strict: bool = False) -> bool:
        """Say whether there is no error and, if `strict`, no warning."""
        failing = ("error", "warning") if strict else ("error",)
        return not any(each.level in failing for each in self.diagnostics)

    def to_json(self) -> dict[str, Any]:
        """Return the findings as `callboard check` shows them."""
        data = {"diagnostics": [each.to_json() for each in self.diagnostics], "cases": self.cases}
        used = {d.code: self.rules[d.code] for d in self.diagnostics if d.code in self.rules}
        return {**data, "rules": used} if used else data


@dataclass(frozen=True)
class WorkflowFindings(Findings):
    """What validating one workflow found, with its graph and its input schema."""

    graph: Graph | None = None
    input_schema: Schema | None = None
    """The declared schema, or else what the steps imply of the input's keys."""


def call_every_hook(plugins: PluginManager) -> None:
    """Call every hook, so that each plugin has listed its records and its problems."""
    for hook in (*HOOKS, *plugins.declared_hooks()):
        plugins.collect(hook)


def check_workflow(runtime: Runtime, workflow: Workflow | StrPath) -> WorkflowFindings:
    """Check one workflow. One that cannot even be read has findings too."""
    try:
        if not isinstance(workflow, Workflow):
            workflow = runtime.workflows.find(workflow)
    except ValidationError as error:
        return WorkflowFindings([*error.diagnostics] or [error.to_diagnostic("unreadable")])
    validator = runtime.validator()
    plan = validator.check(workflow)
    schema = workflow.input_schema or {"type": "object", "properties": validator.implied}
    return WorkflowFindings(_by_place(validator.diagnostics), None, graph_of_plan(plan), schema)


def check(runtime: Runtime, cases: StrPath | None, *, pedantic: bool = False) -> Findings:
    """Check everything, and list what was found by file and line."""
    call_every_hook(runtime.plugins)
    catalog = runtime.registry.catalog
    overlays = runtime.registry.overlays
    settings = runtime.environment.settings.check
    found = list(catalog.diagnostics)
    for linted in apply_rules(catalog, runtime.plugins):
        raised = pedantic and linted.level == "note"
        found.append(replace(linted, level="warning") if raised else linted)
    if not pedantic:
        # Nobody asked for these files to be read, so a better search must not fail a project.
        searched = runtime.registry.searched_paths
        found = [replace(d, level="note") if d.path in searched else d for d in found]
    found += too_powerful(catalog, settings.may)
    found += [*unused_overlays(catalog, overlays), *_bad_settings(runtime)]
    found += runtime.pipeline.mistakes(catalog)
    for each in runtime.workflows.everything():
        if isinstance(each, Diagnostic):
            found.append(each)
        # An isolated board lacks the agents of plugins and of the project, by design.
        elif not runtime.registry.isolated:
            found += check_workflow(runtime, each).diagnostics
    reported = {each.message for each in found}
    for requirement in _requirements_of_files(runtime, ()):
        # Only a note: checking a project should not take trusting it.
        if (
            not runtime.environment.trust.covers(requirement)
            and requirement.warning().message not in reported
        ):
            found.append(replace(requirement.warning(), level="note"))
    summary = None
    if cases is not None:
        select = partial(runtime.pipeline.select, catalog)
        summary, misses = evaluate_cases(cases, catalog, select, limits=runtime.environment.limits)
        found += misses
    rules = [added.record for added in runtime.plugins.collect(CATALOG_RULES).values()]
    found = [*runtime.plugins.diagnostics, *found]
    found += _misspelt_levels(settings, {*(r.name for r in rules), *(d.code for d in found)})
    described = {rule.name: rule.description for rule in rules if rule.description}
    return Findings(_by_place(dict.fromkeys(settings.leveled(found))), summary, rules=described)


def _misspelt_levels(settings: CheckSettings, codes: set[str]) -> Iterator[Diagnostic]:
    # Any plugin may have codes of its own, so only a near miss is known to be a mistake.
    for code in sorted(settings.levels.keys() - codes):
        if meant := closest(code, codes, _NEARLY_EQUAL):
            message, fix = f"No finding has the code '{code}'.", f"Did you mean {meant}?"
            yield Diagnostic("warning", "unknown-key", message, fix, *settings.places[code])


def _by_place(diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    return sorted(diagnostics, key=lambda each: (each.path or "", each.line or 0))


def _bad_settings(runtime: Runtime) -> list[Diagnostic]:
    found: list[Diagnostic] = []
    settings = runtime.plugins.collect(SETTINGS).values()
    for plugin in (each for each in runtime.plugins.all if each.status == "loaded"):
        if declared := [added.record for added in settings if added.plugin is plugin]:
            with plugin.guard("plugin-hook", "Checking its settings"):
                runtime.environment.options(plugin.name, declared, on_mistake=found.append)
            continue
        for table in runtime.environment.settings.tables_of(plugin.name):
            message = f"The plugin {plugin.name} declares no settings."
            fix = f"Remove [{table.name}], or have the plugin declare it in callboard_settings."
            where = table.origin.path, table.origin.line
            found.append(Diagnostic("warning", "unknown-key", message, fix, *where))
    return found


def trust_requirements(runtime: Runtime, workflows: Iterable[StrPath]) -> list[TrustRequirement]:
    """Return all that the project's files, and these workflows, name and that takes trust."""
    found = [plugin.need for plugin in runtime.plugins.all if plugin.need]
    found += [*runtime.environment.needs(), *_requirements_of_files(runtime, workflows)]
    return list({requirement.digest(): requirement for requirement in found}.values())


def _requirements_of_files(
    runtime: Runtime, workflows: Iterable[StrPath]
) -> list[TrustRequirement]:
    catalog = runtime.registry.catalog
    found = [*catalog.needs, *runtime.workflows.needs()]
    agents = list(catalog.entries)
    for workflow in [
        *runtime.workflows.everything(),
        *map(runtime.workflows.find, each_path(workflows)),
    ]:
        if isinstance(workflow, Workflow):
            validator = runtime.validator()
            validator.check(workflow)
            agents += validator.scoped_agents
            found += validator.needs
    for added in runtime.plugins.collect(TRUST_RULES).values():
        for agent in (each for each in agents if each.tier == "project"):
            with added.plugin.guard("plugin-hook", f"The trust rule {added.record.name}"):
                found += resolve(added.record.needs)(agent, runtime.environment)
    return found
