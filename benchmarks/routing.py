"""Measures ranking by task: `python benchmarks/routing.py [TABLE] [--half tune]`."""

from __future__ import annotations

import argparse
import itertools
import math
import os
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from statistics import fmean, median

from routing_sets import SHARED, RoutingSet, all_sets, public, samples, with_generated_examples

from callboard import Agent, Callboard, hookimpl
from callboard_task.options import DEFAULT_MODEL

SCRATCH = Path(tempfile.gettempdir()) / "callboard-routing-benchmark"
SPEED_TARGETS = {"base": 0.15, "semantic": 0.6}


@dataclass(frozen=True)
class Answer:
    """A router's first five slugs, its confidence, and whether a specialist took the task."""

    slugs: list[str]
    fit: float
    accepted: bool | None


Router = Callable[[str], Answer]
Builder = Callable[[Sequence[Agent]], Router]


class Roster:
    """A plugin that adds some agents."""

    def __init__(self, agents: Sequence[Agent]) -> None:
        self._agents = agents

    @hookimpl
    def callboard_agents(self) -> Sequence[Agent]:
        """Add the agents."""
        return self._agents


def callboard(agents: Sequence[Agent], embeddings: str) -> Router:
    """Route with a board that has these agents and no others."""
    import callboard_task

    os.environ["CALLBOARD_EMBEDDINGS"] = embeddings
    SCRATCH.mkdir(exist_ok=True)
    # A plugin that is given by hand has a timeout, which a first index may pass.
    (SCRATCH / "callboard.toml").write_text("[plugins]\ntimeout = 0\n")
    plugins = [callboard_task, Roster(agents)]
    board = Callboard(project=SCRATCH, home=SCRATCH, user=False, discover=False, plugins=plugins)

    def route(task: str) -> Answer:
        choice = board.select(task=task)
        if choice.diagnostics:
            raise SystemExit(str(choice.diagnostics[0]))
        slugs = [each.agent.slug for each in choice.candidates]
        accepted = choice.best is not None and "chat" not in choice.best.capabilities
        return Answer(slugs, choice.fit, accepted)

    route("build the index")
    return route


def semantic_router(agents: Sequence[Agent]) -> Router:
    """Route with semantic-router's defaults, on the same model and the same inference code."""
    from huggingface_hub import hf_hub_download
    from semantic_router import IndexedRouter, Route
    from semantic_router.encoders import DenseEncoder

    from callboard_task.semantic.encoder import Encoder
    from callboard_task.words import spaced

    files = ("onnx/model_quantized.onnx", "tokenizer.json")
    model = Encoder(*(Path(hf_hub_download(DEFAULT_MODEL, file)) for file in files))

    class SameModel(DenseEncoder):
        def __call__(self, docs: list[str]) -> list[list[float]]:
            return [model.encode(text).tolist() for text in docs]

    routes = [
        Route(name=a.slug, utterances=[f"{spaced(a.name)}: {a.description}", *a.examples])
        for a in agents
    ]
    router = IndexedRouter(SameModel(name=DEFAULT_MODEL), routes)

    def route(task: str) -> Answer:
        picks = router(task, limit=5)
        return Answer([pick.name for pick in picks], picks[0].confidence, accepted=None)

    return route


def quality(routers: dict[str, Builder], half: str) -> None:
    """Print the figures of every set."""
    _head("Set", "Router", "Tasks", "top-1", "nDCG@5", "AUROC", "Valid refused", "Strays refused")
    for each in all_sets(half):
        for name, build in routers.items():
            valid, strays = _answers(build, [each])
            ranks = [_rank(answer, expected) for answer, expected in valid]
            pairs = itertools.product((a.fit for a, _ in valid), (a.fit for a in strays))
            _row(
                f"{each.name} ({len(each.agents)})",
                name,
                f"{len(valid)} + {len(strays)}",
                _percent(rank == 1 for rank in ranks),
                _ndcg(valid),
                _percent((fit > stray) + (fit == stray) / 2 for fit, stray in pairs),
                _refused(answer for answer, _ in valid),
                _refused(strays),
            )


def tiny(routers: dict[str, Builder], half: str) -> None:
    """Print how the threshold of `fit` holds on 20 random catalogs of each size."""
    sizes = (2, 5, 10)
    _head("Drawn from", "Router", *(f"{size} agents: valid / strays refused" for size in sizes))
    for each in all_sets(half):
        for name in ("base", "semantic"):
            results = (_answers(routers[name], samples(each, size, 20)) for size in sizes)
            cells = (f"{_refused(a for a, _ in valid)} / {_refused(s)}" for valid, s in results)
            _row(each.name, name, *cells)


def mixed(routers: dict[str, Builder], half: str) -> None:
    """Print how the agents without examples fare when a share of the others has them."""
    toole = public("toole", half)
    _head(
        "Agents with examples",
        "Router",
        "Their share of tasks",
        "Of first picks",
        "nDCG@5 of the rest",
        "With no examples at all",
    )
    for name in ("base", "semantic"):
        before, _ = _answers(routers[name], [toole])
        for share in (0.1, 0.5, 0.9):
            owed, picked, rest, rest_before = [], [], [], []
            for seed in (10, 11, 12):
                some = with_generated_examples(toole, share, seed)
                having = {agent.slug for agent in some.agents if agent.examples}
                after, _ = _answers(routers[name], [some])
                owed += [bool(expected & having) for _, expected in after]
                picked += [answer.slugs[0] in having for answer, _ in after]
                rest += [pair for pair in after if not pair[1] & having]
                rest_before += [pair for pair in before if not pair[1] & having]
            _row(
                f"{share:.0%}",
                name,
                _percent(owed),
                _percent(picked),
                _ndcg(rest),
                _ndcg(rest_before),
            )


def speed(routers: dict[str, Builder], half: str) -> None:
    """Print the median CPU time of a warm query over 1,000 agents. The routers take turns."""
    toole = public("toole", half)
    pairs = itertools.islice(itertools.product(range(1, 7), enumerate(toole.agents)), 1000)
    # Each has two descriptions, so that no agent is merged with a copy.
    agents = [
        Agent(
            name=f"{a.name} {n}", description=f"{a.description} {toole.agents[i - n].description}"
        )
        for n, (i, a) in pairs
    ]
    built = {name: build(agents) for name, build in routers.items()}
    seconds: dict[str, list[float]] = {name: [] for name in built}
    for (task, _), (name, route) in itertools.product(toole.tasks[:400], built.items()):
        start = time.process_time()
        route(task)
        seconds[name].append(time.process_time() - start)
    medians = {name: median(times) for name, times in seconds.items()}
    peer = medians.get("semantic-router")
    _head("Router", "ms a query", "To semantic-router", "At most")
    for name, took in medians.items():
        ratio = f"{took / peer:.3f}" if peer else "-"
        _row(name, f"{1000 * took:.2f}", ratio, str(SPEED_TARGETS.get(name, "-")))
    if not peer:
        raise SystemExit("The ratios need semantic-router: see docs/reference/routing.md.")
    if missed := [name for name, most in SPEED_TARGETS.items() if medians[name] > most * peer]:
        raise SystemExit(f"Over the target: {', '.join(missed)}.")


def _answers(
    build: Builder, sets: Iterable[RoutingSet]
) -> tuple[list[tuple[Answer, set[str]]], list[Answer]]:
    answers = []
    for each in sets:
        route = build(each.agents)
        answers += [(route(task), expected) for task, expected in each.tasks]
    return [pair for pair in answers if pair[1]], [a for a, expected in answers if not expected]


def _rank(answer: Answer, expected: set[str]) -> float:
    return next((n for n, slug in enumerate(answer.slugs, 1) if slug in expected), math.inf)


def _ndcg(answers: Iterable[tuple[Answer, set[str]]]) -> str:
    return _percent(1 / math.log2(_rank(*pair) + 1) for pair in answers)


def _refused(answers: Iterable[Answer]) -> str:
    return _percent(not answer.accepted for answer in answers if answer.accepted is not None)


def _percent(values: Iterable[float]) -> str:
    listed = list(values)
    return f"{100 * fmean(listed):.1f}" if listed else "-"


def _head(*cells: str) -> None:
    _row(*cells)
    print("|---" * len(cells) + "|")


def _row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    """Print one table, in Markdown."""
    tables = {"quality": quality, "tiny": tiny, "mixed": mixed, "speed": speed}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", nargs="?", choices=tables, default="quality")
    parser.add_argument("--half", choices=("tune", "report", "whole"), default="report")
    arguments = parser.parse_args()
    if not (SHARED / "routing").is_dir():
        print(f"Skipped: {SHARED} has no routing sets. Set CALLBOARD_SHARED to their folder.")
        return
    routers: dict[str, Builder] = {
        "base": partial(callboard, embeddings="off"),
        "semantic": partial(callboard, embeddings="on"),
    }
    if find_spec("semantic_router"):
        routers["semantic-router"] = semantic_router
    tables[arguments.table](routers, arguments.half)


if __name__ == "__main__":
    main()
