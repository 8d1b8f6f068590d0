"""Contract checks: the rules that each kind of record must follow."""

from __future__ import annotations

import json
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from pluggy import HookCaller

from callboard.agents.model_providers import ModelProvider
from callboard.agents.tools import ToolDefinition
from callboard.board import Callboard
from callboard.catalog.agent import RIGHTS
from callboard.catalog.dialect import Dialect
from callboard.catalog.providers import CatalogProvider, FileProvider
from callboard.catalog.rights import RightsRule
from callboard.catalog.rules import CatalogRule
from callboard.diagnostics import Diagnostic
from callboard.errors import Failure, ValidationError
from callboard.imports import resolve
from callboard.middleware import Middleware
from callboard.parsing.vocabulary import Vocabulary
from callboard.plugin.info import Plugin
from callboard.plugin.loader import name_of
from callboard.rendering import OutputRenderer
from callboard.selection.ranking import SelectionStrategy
from callboard.testing.boards import isolated_board
from callboard.testing.call_contracts import check_middleware, check_model_provider, check_tool
from callboard.testing.contract_inputs import AGENTS, HOSTILE, JUNK_FILES, QUERIES
from callboard.testing.harness import Harness, Violation
from callboard.workflow.policies import Decision, ErrorPolicy, FailedAttempt

_IMPORT_STRING = re.compile(r"[\w.]+:[\w.]+")
_MAX_ATTEMPTS = 10_000


def check_plugin(
    plugin: object, *, name: str | None = None, plugins: Iterable[object] = (), **options: Any
) -> list[str]:
    """Check everything that a plugin adds against the contract for its kind.

    Call it from a test that is not async. It does not run the plugin's agents or tools, and it
    gives its middleware sample calls.

    Args:
        plugin: The module or object with the hooks, or the `Path` of a one-file plugin.
        name: Its entry point's name, if that differs from the name derived from `plugin`.
        plugins: Other plugins whose agents its workflows call, or whose hooks it implements.
        **options: Other arguments of `Callboard`.

    Returns:
        What the plugin adds, as `hook:name`, such as `["agents:word-count"]`.

    Raises:
        AssertionError: The plugin has errors or warnings. The message lists all of them.
    """
    name = name or name_of(plugin)
    given = {**{name_of(each): each for each in plugins}, name: plugin}
    with (
        tempfile.TemporaryDirectory() as folder,
        isolated_board(Path(folder), plugins=given, **options) as board,
    ):
        own = next(p for p in board.plugins() if p.name == name and p.distribution is None)
        if problems := [each for each in violations(own, board, **options) if each.level != "note"]:
            raise AssertionError("\n".join(map(str, problems)))
        return [f"{hook}:{each}" for hook, names in own.adds.items() for each in names]


def violations(plugin: Plugin, board: Callboard, **options: Any) -> list[Diagnostic]:
    """Return the load problems and contract violations of one of `board`'s plugins.

    Its workflows are validated on `board`. The other checks use empty boards made with `options`.
    """
    found = list(plugin.diagnostics)
    if plugin.status == "loaded":
        with Harness(plugin, board.plugins(), options) as harness:
            found += _run_suites(harness, board)
    placed = (replace(each, path=each.path or plugin.path, plugin=plugin.name) for each in found)
    return list(dict.fromkeys(placed))


def _run_suites(harness: Harness, original: Callboard) -> Iterator[Diagnostic]:
    plugin = harness.plugin

    def apply(subject: str, suite: Callable[..., Iterable[Violation]], *arguments: object) -> None:
        with plugin.guard("plugin-contract", f"Checking {subject}"):
            for message, fix in suite(*arguments):
                plugin.report("plugin-contract", message, fix)

    apply("its agents", _check_agents, harness)
    for record in [*chain.from_iterable(plugin.records.values())]:
        apply(record.name, _check_import_strings, record)
        if suite := _SUITES.get(type(record)):
            apply(record.name, suite, record, harness)
    workflows, unreadable = harness.board.workflows()
    yield from unreadable
    for workflow in workflows:
        if workflow.origin.plugin == plugin.name:
            yield from original.check_workflow(workflow).diagnostics
    yield from (each for each in harness.board.catalog.diagnostics if each.level == "error")
    for board in harness.boards:
        yield from (each for each in board.diagnostics if each.plugin == plugin.name)


def _check_agents(harness: Harness) -> Iterator[Violation]:
    """Each agent says what it does, has schemas that can be built, and has a stable id."""
    own = [agent for agent in harness.board.catalog.entries if agent.source == harness.plugin.name]
    for agent in own:
        if not agent.description:
            yield f"{agent.id} has no description, so no task can reach it.", "Give it a docstring."
        with harness.plugin.guard("plugin-contract", f"Describing {agent.id}"):
            json.dumps(agent.to_json(detail=True))
    reloaded = harness.board.reload().entries
    if [a.id for a in reloaded if a.source == harness.plugin.name] != [a.id for a in own]:
        yield "A reload gave other agents.", "Name them the same each time."


def _check_import_strings(record: object) -> Iterator[Violation]:
    """Each import string resolves to a callable, or for `dialect` to a `Dialect`."""
    for key, value in getattr(record, "__dict__", {}).items():
        named = key != "name" and isinstance(value, str) and _IMPORT_STRING.fullmatch(value)
        if named and key == "dialect":
            if not isinstance(resolve(value), Dialect):
                yield f"{value} is not a dialect.", "Name a callboard.Dialect."
        elif named and key == "vocabulary":
            if not isinstance(resolve(value), Vocabulary):
                yield f"{value} is not a vocabulary.", "Name a callboard.reading.Vocabulary."
        elif named and not callable(resolve(value)):
            yield f"{value} cannot be called.", "Name a function."


def _check_file_provider(provider: FileProvider, harness: Harness) -> Iterator[Violation]:
    """A file provider neither crashes on unrelated files nor finds agents in them."""
    folder = Path(tempfile.mkdtemp(dir=harness.folder))
    for ending in provider.endings:
        if ending != ending.lower():
            yield f"The ending {ending} can match no file.", "Write it in lower case."
        for name, content in JUNK_FILES.items():
            (folder / f"{name}-{ending}").write_bytes(content)
    catalog = harness.new_board(sources=[folder], isolated=True, discover=False).catalog
    if any(agent.format == provider.name for agent in catalog.entries):
        fix = "Have it claim or read less: it was given an empty file, prose and noise."
        yield f"{provider.name} found agents in files that hold none.", fix


def _check_catalog_provider(provider: CatalogProvider, harness: Harness) -> Iterator[Violation]:
    """A provider gives the same agents, in the same order, each time."""
    list_agents, environment = resolve(provider.agents), harness.board.environment
    first, second = ([each.to_json() for each in list_agents(environment)] for _ in range(2))
    if first != second:
        yield f"{provider.name} answered differently the second time.", "Sort what it gives."


def _check_strategy(strategy: SelectionStrategy, harness: Harness) -> Iterator[Violation]:
    """A strategy handles any catalog and query, whatever order the agents were added in."""
    answers = []
    for order in ((), AGENTS, AGENTS[::-1]):
        board = harness.new_board(isolated=True, discover=False)
        for agent in order:
            board.register(agent)
        answers.append([board.select(**query).to_json() for query in QUERIES])
    if answers[1] != answers[2]:
        yield f"{strategy.name} is not repeatable.", "Judge by the query and the agents alone."


def _check_policy(policy: ErrorPolicy, harness: Harness) -> Iterator[Violation]:
    """A policy always returns a `Decision`, and eventually stops retrying."""
    for code in ("OPERATION_ERROR", "TIMEOUT"):
        failure, fell_back = Failure(code, HOSTILE), False
        for attempt in range(1, _MAX_ATTEMPTS):
            failed = FailedAttempt(failure, "step", attempt, fell_back, fallback_agent="spare")
            decision: object = resolve(policy.decide)(failed)
            if not isinstance(decision, Decision):
                yield f"{policy.name} returned {decision!r}.", "Return a Decision."
                return
            fell_back |= decision.action == "fallback"
            if decision.action in ("stop", "continue"):
                break
        else:
            yield f"{policy.name} never gives up on {code}.", "Stop after the step's max_retries."


def _check_renderer(renderer: OutputRenderer, harness: Harness) -> Iterator[Violation]:
    """A renderer presents or refuses each of its kinds, and lets no escape code through."""
    for report in harness.samples:
        claimed = report.kind in (renderer.kinds or [report.kind])
        with suppress(ValidationError):
            if claimed and "\x1b" in harness.board.render(report, renderer.name):
                problem = f"{renderer.name} passed on an escape code in the report '{report.kind}'."
                yield problem, "Put the text through callboard.names.printable."


def _check_catalog_rule(rule: CatalogRule, harness: Harness) -> Iterator[Violation]:
    """A rule handles any catalog, and gives the same diagnostics each time."""
    for agents in ((), AGENTS):
        board = harness.new_board(isolated=True, discover=False)
        for agent in agents:
            board.register(agent)
        first, second = (list(resolve(rule.check)(board.catalog)) for _ in range(2))
        if not all(isinstance(each, Diagnostic) for each in first):
            yield (
                f"{rule.name} gave something other than diagnostics.",
                "Yield each as a Diagnostic.",
            )
        elif first != second:
            yield f"{rule.name} is not repeatable.", "Judge by the catalog alone."


def _check_rights_rule(rule: RightsRule, harness: Harness) -> Iterator[Violation]:
    """A rule handles any agent, and names only rights that exist."""
    environment = harness.new_board(isolated=True, discover=False).environment
    named = {right for agent in AGENTS for right in resolve(rule.rights)(agent, environment)}
    if unknown := sorted(map(str, named.difference(RIGHTS))):
        yield f"{rule.name} gave the right {unknown[0]!r}.", "Return read, write, exec or net."


def _check_hookspec(hook: HookCaller, harness: Harness) -> Iterator[Violation]:
    """A plugin's own hook is documented, and has no option that Callboard would ignore."""
    assert hook.spec
    if not hook.spec.function.__doc__:
        yield f"{hook.name} does not say what it returns.", "Give it a docstring."
    for option in ("firstresult", "historic"):
        if hook.spec.opts.get(option):
            fix = "Remove it: Environment.collect gives the records of every plugin."
            yield f"{option} has no effect on {hook.name}.", fix


_SUITES: dict[type, Callable[[Any, Harness], Iterable[Violation]]] = {
    FileProvider: _check_file_provider,
    CatalogProvider: _check_catalog_provider,
    SelectionStrategy: _check_strategy,
    ErrorPolicy: _check_policy,
    OutputRenderer: _check_renderer,
    CatalogRule: _check_catalog_rule,
    RightsRule: _check_rights_rule,
    HookCaller: _check_hookspec,
    ToolDefinition: check_tool,
    Middleware: check_middleware,
    ModelProvider: check_model_provider,
}
