"""Histories that releases left in Temporal, which every later one must take over.

Each format has two executions of one run. In format 1 it failed, was resumed, and grew long. In
format 2 a deadline fired, a step was cancelled, another was paused among its calls, and data came by
reference. Format 2 also has a run whose step streamed text. Never record them again.
A failure here means that an upgrade would strand its users' running workflows, so make the change
depend on `Start.version`, or on `workflow.patched`.
"""

import asyncio
import json
from pathlib import Path

import pytest
from temporalio.client import WorkflowHistory
from temporalio.converter import DataConverter
from temporalio.worker import Replayer, UnsandboxedWorkflowRunner

from callboard import Agent, Workflow
from callboard.engines import Errand, RunHeader
from callboard.runs.backends.remote_text import unpack_text
from callboard.runs.view import run_of
from callboard_temporal import history, payloads, workflow
from callboard_temporal.folder import PayloadFolder
from callboard_temporal.options import Bounds

HERE = Path(__file__).parent
NAMES = (
    *("format-1/failed", "format-1/resumed"),
    *("format-2/paused", "format-2/continued", "format-2/streamed"),
)
FAILED, RESUMED, PAUSED, CONTINUED, STREAMED = STORED = [
    WorkflowHistory.from_json("q/r", (HERE / f"{name}.json").read_text()) for name in NAMES
]


async def wrap(input, context):
    return [input]


async def flaky(input, context):
    if context.attempt == 1:
        raise RuntimeError("not yet")
    return input


async def stuck(input, context):
    await asyncio.Event().wait()


async def planner(input, context):
    return Workflow(id="path", steps=[{"id": "a", "agent": "wrap"}])


AGENTS = [
    Agent(name=each.__name__, runner=each, capabilities=[each.__name__])
    for each in (wrap, flaky, stuck, planner)
]


def header_of(stored):
    argument = stored.events[0].workflow_execution_started_event_attributes.input
    return RunHeader(**payloads.Start.load(argument.payloads[0].data).header)


@pytest.mark.parametrize("stored", STORED, ids=NAMES)
async def test_a_worker_replays_it(stored):
    async def namespace_id():
        return "payloads"

    folder = PayloadFolder(HERE / "format-2", Bounds(), namespace_id, is_shared=False)
    replayer = Replayer(
        workflows=[workflow.RunWorkflow],
        workflow_runner=UnsandboxedWorkflowRunner(),
        data_converter=DataConverter(external_storage=folder.external_storage()),
    )

    result = await replayer.replay_workflow(stored, raise_on_replay_failure=False)

    assert result.replay_failure is None


def test_its_journal_is_read():
    reader = history.Reader()
    for event in RESUMED.events:
        reader.take(event)

    run = run_of(header_of(RESUMED), reader.copy + reader.take_records())

    steps = {step.key: (step.status, step.attempts) for step in run.steps}
    assert [each["action"] for each in run.audit] == ["approve", "resume"]
    assert (steps["race/late"], steps["race/fails"]) == (("failed", 1), ("succeeded", 2))
    assert reader.successor


def test_the_calls_inside_its_steps_are_read():
    reader = history.Reader()
    for event in PAUSED.events:
        reader.take(event)

    run = run_of(header_of(PAUSED), reader.take_records())

    steps = {step.id: step for step in run.steps}
    said = "".join(call["result"] for call in steps["talk"].transcript)
    assert (steps["late"].error.code, steps["stuck"].usage) == ("TIMEOUT", {"output_tokens": 10})
    assert (run.status, bool(reader.successor), said[:3]) == ("running", True, "ABC")
    assert run.usage == {"output_tokens": 10 + 10 * len(said)}


def test_the_text_that_its_step_streamed_is_read():
    reader = history.Reader()
    for event in STREAMED.events:
        reader.take(event)

    (step,) = run_of(header_of(STREAMED), reader.take_records()).steps

    texts = unpack_text(step.key, step.history[step.key], {})
    assert texts == {"poem": "Thinking. Roses are rød.", "poem>0": "Looking."}


async def test_a_worker_does_the_errands_that_it_has_queued(make_board):
    worker, kinds = make_board(*AGENTS).worker(), set()
    for event in FAILED.events:
        done = event.activity_task_completed_event_attributes
        if not done.scheduled_event_id:
            continue
        sent = FAILED.events[done.scheduled_event_id - 1].activity_task_scheduled_event_attributes
        key, call = json.loads(sent.input.payloads[0].data)
        then = json.loads(done.result.payloads[0].data)

        now = await worker.perform(header_of(FAILED), Errand(key, call, pytest.fail))

        for name in ("status", "agent", "output", "action"):
            assert now.get(name) == then.get(name)
        kinds.add(call["kind"])
    assert kinds == {"invoke", "choose", "consult"}


async def test_a_header_with_keys_of_a_later_release_replays():
    stored = WorkflowHistory.from_json("q/r", FAILED.to_json())
    argument = stored.events[0].workflow_execution_started_event_attributes.input.payloads[0]
    start = json.loads(argument.data)
    start["header"] |= {"metadata": {"tenant": "a"}, "later": 1}
    argument.data = payloads.dump(start)

    await test_a_worker_replays_it(stored)

    assert payloads.Start.load(argument.data).run_header().metadata == {"tenant": "a"}


def test_a_new_run_is_kept_from_the_first_releases_workers():
    argument = FAILED.events[0].workflow_execution_started_event_attributes.input.payloads[0]

    new = payloads.Start(vars(header_of(FAILED)), {}, {})

    assert new.version > json.loads(argument.data)["version"]
