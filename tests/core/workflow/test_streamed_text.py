"""A run's text is the same on every engine that streams, however quickly its steps end."""

import pytest

from callboard import Context, Workflow, agent

pytestmark = pytest.mark.contract("sqlite", pytest.param("temporal", marks=pytest.mark.service))


@pytest.fixture
def told(board):
    """Give a function that returns what each agent has written since it was last called."""
    texts = {}

    def hear(event):
        if event.name == "handoff:text":
            texts[event.data["key"]] = texts.get(event.data["key"], "") + event.data["text"]

    board.subscribe(hear)
    return lambda: {key: texts.pop(key) for key in [*texts]}


async def test_no_text_is_lost_when_a_step_waits_fails_or_says_more_than_its_output(board, told):
    colours = [None, "red"]

    @agent
    async def helper(context: Context) -> int:
        context.emit("handoff:text", text="Aside")
        return 1

    @agent
    async def painter(context: Context) -> str:
        context.emit("handoff:text", text="Let me ask. ")
        await context.wait_for("go")
        if not (colour := colours.pop(0)):
            context.emit("handoff:text", text="It is")
            raise RuntimeError("No paint")
        await context.handoff("helper")
        context.emit("handoff:text", text=f"It is {colour}.\n")
        return f"It is {colour}."

    board.register(helper)
    board.register(painter)

    run = await board.run_workflow(Workflow(id="w", steps=[{"id": "s", "agent": "painter"}]))
    assert (run.status, told()) == ("waiting", {"s": "Let me ask. "})

    run = await board.runs.send(run.id, "go")
    assert (run.status, told()) == ("failed", {"s": "Let me ask. It is"})

    run = await board.runs.resume(run.id)
    assert (run.output, sorted(told().values())) == (
        "It is red.",
        ["Aside", "Let me ask. It is red.\n"],
    )


async def test_a_rerun_streams_only_the_steps_that_run_again(board, told):
    @agent
    async def talker(context: Context) -> str:
        context.emit("handoff:text", text="Hello")
        return "Hello"

    board.register(talker)
    run = await board.run_workflow(
        Workflow(id="w", steps=[{"id": name, "agent": "talker"} for name in "ab"])
    )
    assert told() == {"a": "Hello", "b": "Hello"}

    await board.runs.rerun(run.id, "b")

    assert told() == {"b": "Hello"}
