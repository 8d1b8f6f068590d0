"""What every record of a kind must do, whoever wrote it."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Callable, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

from callboard.base.imports import resolve
from callboard.board import Callboard
from callboard.catalog.agent import Agent
from callboard.catalog.providers import CatalogProvider, FileProvider
from callboard.checking import Findings
from callboard.execution.policies import Decision, ErrorPolicy, Setback
from callboard.rendering import OutputRenderer, Report
from callboard.runs.records import Failure
from callboard.selection.ranking import SelectionStrategy
from callboard.testing.boards import isolated_board
from callboard.workflow.model import Step, Workflow

_NAME = "under-test"
_HOSTILE = '<script>\x1b[2J [bold]"x" | `y`\n{{ 1 }}'
_NOT_AGENTS = {"empty": b"", "prose": b"# Notes\n\nNothing here.\n", "noise": bytes(range(1, 256))}
_MOST_ATTEMPTS = 10_000


def check_plugin(plugin: object, *, name: str | None = None, **options: Any) -> list[str]:
    """Put each record that a plugin adds through the suite of its kind, and return their names.

    `plugin` is the module or the object with the hooks, `name` its entry point's name, and
    `options` are arguments of `Callboard`. Call it from a test that is not async.
    """
    with tempfile.TemporaryDirectory() as folder:
        plugins = {name or _NAME: plugin}
        with isolated_board(Path(folder), plugins=plugins, **options) as board:
            own = next(each for each in board.plugins() if each.distribution is None)
            _check_agents(board, own.name)
            _check_workflows(board, own.name)
            for record in chain.from_iterable(own.records.values()):
                if suite := _SUITES.get(type(record)):
                    suite(
                        record,
                        board,
                        lambda **more: isolated_board(Path(folder), plugins=plugins, **more),
                    )
            problems = [str(each) for each in own.diagnostics if each.level != "note"]
            assert not problems, "\n".join(problems)
            return [f"{hook}:{each}" for hook, names in own.adds.items() for each in names]


def _check_agents(board: Callboard, source: str) -> None:
    """Each agent says what it does, has schemas that can be built, and has a stable id."""
    own = [agent for agent in board.catalog.entries if agent.source == source]
    for agent in own:
        assert agent.description, f"{agent.id} has no description, so no task can reach it."
        assert not agent.shadowed_by, f"{agent.id} is defined twice."
        json.dumps(agent.to_json(detail=True))
    again = [agent.id for agent in board.reload().entries if agent.source == source]
    assert again == [agent.id for agent in own], "A reload gave other agents."
    errors = [str(each) for each in board.catalog.diagnostics if each.level == "error"]
    assert not errors, "\n".join(errors)


def _check_workflows(board: Callboard, plugin: str) -> None:
    """Each workflow can be read, and passes the checker."""
    workflows, found = board.workflows()
    for workflow in workflows:
        if workflow.origin.plugin == plugin:
            found += board.check_workflow(workflow).diagnostics
    assert Findings(found).passed(strict=True), "\n".join(map(str, found))


def _check_file_provider(
    provider: FileProvider, board: Callboard, another: Callable[..., Callboard]
) -> None:
    """A file provider neither crashes on other people's files nor takes them for agents."""
    folder = board.environment.project / f"not-{provider.name}"
    folder.mkdir()
    for ending in provider.endings:
        assert ending == ending.lower(), f"The ending {ending} must be in lower case."
        for name, content in _NOT_AGENTS.items():
            (folder / f"{name}-{ending}").write_bytes(content)
    catalog = another(sources=[folder], isolated=True).catalog
    assert not catalog.entries, f"{provider.name} found agents in files that hold none."
    crashes = [str(each) for each in catalog.diagnostics if each.code == "provider-failed"]
    assert not crashes, "\n".join(crashes)


def _check_provider(provider: CatalogProvider, board: Callboard, another: object) -> None:
    """A provider gives the same agents, in the same order, each time."""
    first, second = (
        [each.to_json() for each in resolve(provider.agents)(board.environment)] for _ in range(2)
    )
    assert first == second, f"{provider.name} answered differently the second time."


def _check_strategy(
    strategy: SelectionStrategy, board: Callboard, another: Callable[..., Callboard]
) -> None:
    """A strategy copes with any catalog and query, and its order of arrival makes no difference."""
    agents = [
        Agent(name="bare"),
        Agent(name="off", status="inactive", description="Writes code.", capabilities=["coding"]),
        Agent(
            name="coder", description="Writes code.", capabilities=["python-coding"], priority=30
        ),
        Agent(name="worker", description=_HOSTILE, tags=["internal"], examples=["写一个测试"]),
    ]
    queries: list[dict[str, Any]] = [
        {},
        {"task": "write some code"},
        {"task": _HOSTILE, "context": "external"},
        {"capabilities": ["coding"], "language": "C#", "tags": ["internal"]},
    ]
    answers = []
    for order in ([], agents, agents[::-1]):
        other = another(isolated=True)
        for agent in order:
            other.register(agent)
        answers.append([other.select(**query).to_json() for query in queries])
        failures = [str(each) for each in other.diagnostics if each.code == "strategy-failed"]
        assert not failures, "\n".join(failures)
    assert answers[1] == answers[2], f"{strategy.name} is not repeatable."


def _check_policy(policy: ErrorPolicy, board: Callboard, another: object) -> None:
    """A policy always decides, and gives up in the end."""
    for code in ("OPERATION_ERROR", "TIMEOUT"):
        fell_back = False
        for attempt in range(1, _MOST_ATTEMPTS):
            setback = Setback(
                Failure(code, _HOSTILE), "step", attempt, fell_back, fallback_agent="spare"
            )
            decision = resolve(policy.decide)(setback)
            assert isinstance(decision, Decision), f"{policy.name} returned {decision!r}."
            fell_back |= decision.action == "fallback"
            if decision.action in ("stop", "continue"):
                break
        else:
            raise AssertionError(f"{policy.name} never gives up on {code}.")


def _check_renderer(
    renderer: OutputRenderer, board: Callboard, another: Callable[..., Callboard]
) -> None:
    """A renderer presents each kind that it claims, and lets no escape code through."""
    other = another(isolated=True)
    for kind, reports in _samples(other).items():
        for report in reports if kind in (renderer.kinds or [kind]) else ():
            text = other.render(report, renderer.name)
            assert "\x1b" not in text, f"{renderer.name} passed on an escape code in a {kind}."


def _samples(board: Callboard) -> Mapping[str, list[Report]]:
    async def echo(input: Any, context: object) -> Any:
        if input == "fail":
            raise RuntimeError(_HOSTILE)
        return input

    agent = board.register(Agent(name="echo", description=_HOSTILE, runner=echo))
    steps = [Step(id="a", agent="echo"), Step(id="b", parallel=[Step(id="c", agent="echo")])]
    waits = [Step(id="ask", approval="$input")]
    cases = [
        (steps, _HOSTILE),
        (steps, {"rows": [{"a": _HOSTILE}]}),
        (steps, "fail"),
        (waits, _HOSTILE),
    ]
    runs = [board.run_workflow_sync(Workflow(id="sample", steps=s), input) for s, input in cases]
    graph = board.check_workflow(Workflow(id="sample", steps=steps)).graph
    data: dict[str, list[Any]] = {
        "agents": [{"agents": each, "diagnostics": []} for each in ([], [agent.to_json()])],
        "agent": [agent.to_json(detail=True)],
        "choice": [board.select(capabilities=each).to_json() for each in ([], ["none"])],
        "run": [run.to_json() for run in runs],
        "runs": [{"runs": [each.to_json() for each in board.runs.list_sync()]}],
        "graph": [graph and graph.to_json()],
        "check": [
            board.check_workflow(Workflow(id="bad", steps=[Step(id="a", agent=_HOSTILE)])).to_json()
        ],
    }
    return {kind: [Report(kind, each) for each in many] for kind, many in data.items()}


_SUITES: dict[type, Callable[[Any, Callboard, Callable[..., Callboard]], None]] = {
    FileProvider: _check_file_provider,
    CatalogProvider: _check_provider,
    SelectionStrategy: _check_strategy,
    ErrorPolicy: _check_policy,
    OutputRenderer: _check_renderer,
}
