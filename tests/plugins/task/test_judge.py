import json

import pytest

from callboard import Middleware, Workflow, hookimpl
from callboard.testing import HttpError

TASK = "my sourdough bread is flat"
OVEN = {"agent": "project:fitter", "reason": "The oven is broken."}
NONE = {"agent": "none", "reason": "Nobody can."}


@pytest.fixture(autouse=True)
def team(write, scripted_model):
    for name, does in {"baker": "Knows sourdough bread.", "fitter": "Mends bread ovens."}.items():
        write(f"agents/{name}.md", f"---\nname: {name}\ndescription: {does}\n---\n{name}")
    scripted_model.always(lambda request: f"{request.instructions[:6]} answers")


def flow(**select):
    steps = [{"id": "pick", "select": select, "task": TASK}, {"id": "gate", "approval": "Go?"}]
    return Workflow(id="flow", steps=steps)


def test_select_shows_the_pick_and_its_reason(cli, write, scripted_model):
    for n in range(12):  # Enough to fill the shortlist, whichever built-in agents can run here.
        about = f"Sells bread, cake, tea and coffee at stall {n}."
        write(f"agents/stall{n}.md", f"---\nname: stall{n}\ndescription: {about}\n---\nSell.")
    assert cli("select", TASK, "--format=json").json["judged"] is False
    scripted_model.reply(OVEN)
    assert cli("select", TASK, "--judge").out.startswith(
        "project:fitter  (judged)\n\nThe judge says: The oven is broken."
    )
    [request] = scripted_model.requests
    assert len(json.loads(request.prompt.splitlines()[0])["candidates"]) == 12
    assert "ovens" not in request.instructions


async def test_the_setting_holds_in_the_library_even_on_an_event_loop(
    make_board, write, scripted_model
):
    write("callboard.toml", "[task]\njudge = true")
    scripted_model.reply(OVEN, NONE, NONE)
    board = make_board()
    assert board.select(TASK, judge=False).best.name == "baker"
    picked = board.select(TASK, limit=1)
    assert (picked.judged, [each.agent.name for each in picked.candidates]) == (True, ["fitter"])
    refused = board.select(TASK)
    assert (refused.best.slug, refused.fallback, refused.judged) == ("chat-agent", True, True)
    assert board.select(TASK, fallback=False).best is None


@pytest.mark.parametrize("reply", [HttpError(400), {"agent": "project:nobody", "reason": "."}])
def test_the_offline_ranking_stands_when_the_model_fails(make_board, scripted_model, reply):
    scripted_model.always(reply)
    choice = make_board().select(TASK, judge=True)
    assert (choice.best.name, choice.judged) == ("baker", False)
    assert choice.notes[0].startswith("the judge failed")
    assert "schema" not in choice.notes[0]


@pytest.mark.parametrize("command", ["run", "chat"])
def test_the_pick_answers(cli, scripted_model, command):
    scripted_model.reply(OVEN)
    result = cli(command, TASK, "--judge")
    assert result.out == "fitter answers\n"
    assert "The oven is broken." in result.err
    assert "routing-judge" not in result.err
    assert "task:routing-judge" in cli("usage").out


def test_a_repeated_run_keeps_its_verdict(cli, scripted_model):
    scripted_model.reply(OVEN)
    answers = {cli("run", TASK, "--judge", "--run-id=a").out for _ in range(2)}
    assert (answers, len(scripted_model.requests)) == ({"fitter answers\n"}, 2)


def test_a_workflow_records_the_pick_and_pays_for_it(make_board, scripted_model):
    seen = []

    class Spy:
        @hookimpl
        def callboard_middleware(self):
            async def spy(call, proceed):
                seen.append(call.context.agent.id)
                return await proceed(call)

            return [Middleware("spy", model=spy)]

    scripted_model.reply(OVEN)
    run = make_board(engine="sqlite", plugins=[Spy()]).run_workflow_sync(flow(judge=True))
    run = make_board(engine="sqlite").runs.approve_sync(run.id)

    steps = {step.key: step for step in run.steps}
    assert (run.output, len(scripted_model.requests)) == ("fitter answers", 2)
    assert seen == ["task:routing-judge", "project:fitter"]
    assert steps["pick"].to_json()["reason"] == "the judge picked it: The oven is broken."
    assert run.usage["input_tokens"] > steps["pick/select.judge"].usage["input_tokens"] > 100

    rerun = make_board(engine="sqlite").runs.rerun_sync(run.id, "gate")
    assert [step.status for step in rerun.steps] == ["succeeded", "succeeded", "waiting"]
    assert len(scripted_model.requests) == 2


def test_a_workflow_outlives_its_judge_and_obeys_a_refusal(make_board, scripted_model):
    board = make_board()
    scripted_model.reply(HttpError(400))
    run = board.run_workflow_sync(flow(judge=True))
    step = next(step.to_json() for step in run.steps if step.key == "pick")
    assert (run.status, step["agent"]) == ("waiting", "project:baker")
    assert step["reason"].startswith("the judge failed")

    scripted_model.reply(NONE)
    assert "Nobody can." in board.run_workflow_sync(flow(judge=True, fallback=False)).error.message


def test_the_runs_budget_binds_the_judge(make_board, write, scripted_model):
    write("callboard.toml", "[models]\ntoken_budget = 20")
    run = make_board().run_workflow_sync(flow(judge=True))
    assert run.status == "failed"
    assert "budget" in run.error.message
    assert len(scripted_model.requests) <= 1
