"""Finding runs by their words, workflow, agents and start, in each store."""

import pytest

from callboard import Context, LimitExceededError, Step, Workflow, agent


@agent
def helper() -> str:
    """Help."""
    return "Done."


@agent
async def boss(context: Context) -> str:
    """Hand over."""
    return await context.handoff("helper", input={})


@pytest.mark.parametrize("engine", ["memory", "sqlite"])
async def test_each_filter_keeps_only_the_runs_that_match(make_board, engine):
    runs = make_board(helper, boss, engine=engine).runs
    direct, handed = (
        Workflow(id=name, steps=[Step(id="s", agent=name, input={})]) for name in ("helper", "boss")
    )
    await runs.run(direct, task="Wash the Théière [é*]", run_id="r1")
    second = await runs.run(handed, {"path": "src/a_b.py", "share": "50%"}, run_id="r2")
    await runs.run(direct, task="x" * 500 + " late", run_id="r3")

    for filters, found in [
        ({"words": " THÉIÈRE  wash "}, "r1"),
        ({"words": "[É*]"}, "r1"),
        ({"words": "t*è"}, ""),
        ({"words": "wash src"}, ""),
        ({"words": "%"}, "r2"),
        ({"words": "_"}, "r2"),
        ({"words": "\\ ' \""}, ""),
        ({"words": "R3 helper"}, "r3"),
        ({"words": "late"}, ""),
        ({"workflow": "helper"}, "r3 r1"),
        ({"agent": "local:boss"}, "r2"),
        ({"agent": "local:help"}, ""),
        ({"agent": "local:helper", "offset": 1, "limit": 1}, "r2"),
        ({"since": second.created}, "r3 r2"),
        ({"until": second.created, "status": "succeeded"}, "r1"),
    ]:
        assert [each.id for each in await runs.list(**filters)] == found.split(), filters
    assert (await runs.list(words="r2"))[0].task == "path: src/a_b.py, share: 50%"
    with pytest.raises(LimitExceededError, match="200 characters"):
        await runs.list(words="a " * 101)
