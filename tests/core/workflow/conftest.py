import asyncio
from collections import Counter
from typing import Any

import pytest

from callboard import Context, TimedOutError, agent
from nearby_engine import Nearby


class Kit:
    """A few agents, and a record of their calls."""

    def __init__(self):
        self.calls = Counter()
        self.keys = []
        self.broken = True
        self.busy = self.most_busy = self.quorum = 0

    def agents(self):
        def note(context):
            self.calls[context.agent.slug] += 1
            self.keys.append(context.idempotency_key)

        @agent(capabilities=["echoing"])
        async def echo(value: Any, context: Context) -> Any:
            note(context)
            return value

        @agent
        async def double(n: int, context: Context) -> int:
            note(context)
            return 2 * n

        @agent
        async def measure(text: str) -> dict[str, Any]:
            return {"n": len(text), "items": text.split()}

        @agent
        async def flaky(context: Context, failures: int = 1) -> str:
            note(context)
            if context.attempt <= failures:
                raise RuntimeError(f"attempt {context.attempt}")
            return "steady"

        @agent
        async def fragile(context: Context) -> str:
            note(context)
            if self.broken:
                raise TimedOutError("it is broken")
            return "mended"

        @agent
        async def stuck(context: Context) -> str:
            note(context)
            if self.broken:
                await asyncio.Event().wait()
            return "free"

        @agent
        async def crowd(n: int) -> int:
            self.busy += 1
            self.most_busy = max(self.most_busy, self.busy)
            while self.most_busy < self.quorum:
                await asyncio.sleep(0.001)
            await asyncio.sleep(0.002 * (n % 3))
            self.busy -= 1
            return n

        return [echo, double, measure, flaky, fragile, stuck, crowd]


@pytest.fixture
def kit():
    return Kit()


def pytest_generate_tests(metafunc):
    """The tests marked `contract` say what every engine must do."""
    if "engine" in metafunc.fixturenames:
        every = ["memory", "sqlite", "nearby", pytest.param("temporal", marks=pytest.mark.service)]
        contract = metafunc.definition.get_closest_marker("contract")
        metafunc.parametrize("engine", (contract.args or every) if contract else every[:1])


@pytest.fixture
def board(request, engine, make_board, kit):
    if engine == "nearby":
        nearby = Nearby()
        nearby.board = make_board(*kit.agents(), engine=engine, plugins={"nearby": nearby})
        return nearby.board
    if engine != "temporal":
        return make_board(*kit.agents(), engine=engine)
    request.getfixturevalue("temporal")
    board = make_board(*kit.agents(), engine=engine)
    request.getfixturevalue("employ")(board)
    return board


@pytest.fixture
def play(board, write):
    """Run a workflow that is given as YAML."""

    async def play(text, input=None, **options):
        return await board.run_workflow(write("workflows/main.yaml", text), input, **options)

    return play


@pytest.fixture
def ample_seconds(engine):
    """A timeout to sit out, which a few quick steps meet even on a busy machine."""
    return 6 if engine == "temporal" else 1


@pytest.fixture
def statuses():
    return lambda run: {step.key: step.status for step in run.steps}
