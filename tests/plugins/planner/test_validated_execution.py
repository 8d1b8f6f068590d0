import pytest

from callboard import NotFoundError, ValidationError, Workflow, agent

TASK = "Fetch articles about owls, then translate them into French"
YES = {"complete": True, "ordered": True, "economical": True, "safe": True}


def validate(board, path, task="", **options):
    return board.handoff_sync("planner:validator", {"plan": path, **options}, task=task or None)


def failed(verdict):
    return [name for name, passed in verdict["criteria"].items() if not passed]


def test_the_pattern_runs_from_a_file_with_no_model(board, write, calls):
    file = write(
        "planned.yaml",
        """
        agents:
          - {id: search, uses: fetcher}
          - {id: french, uses: translator}
        steps:
          - id: plan
            loop: {until: steps.judge.approved, max: 3}
            steps:
              - {id: propose, agent: planner:scout, task: $input.task}
              - {id: judge, agent: planner:validator}
          - {id: run, agent: planner:executor}
        """,
    )
    assert board.check_workflow(file).diagnostics == []
    run = board.run_workflow_sync(file, {"task": TASK})
    assert run.output["result"] == "french(articles(Fetch articles about owls))"
    assert calls == ["fetcher", "translator"]
    assert [step.key for step in run.steps][-2:] == ["run/search", "run/french"]
    assert {"run/search", "run/french"} <= {n["key"] for n in run.to_json()["graph"]["nodes"]}


@pytest.mark.parametrize(
    ("path", "task", "criterion", "words"),
    [
        (["fetcher", "nobody"], TASK, "agents_available", "no agent 'nobody'"),
        (["planner:executor"], TASK, "agents_available", "not open to a planner"),
        (["counter"], "", "inputs_fit", "counter needs path"),
        (["fetcher", "translator", "translator"], TASK, "no_repeats", "2 times"),
        (["fetcher"], TASK, "covers_task", "as translator would"),
    ],
)
def test_static_criteria_name_what_is_wrong(board, path, task, criterion, words):
    verdict = validate(board, path, task)
    assert (failed(verdict), verdict["approved"]) == ([criterion], False)
    assert words in verdict["feedback"][0]


def test_a_path_that_cannot_run_is_refused_whatever_the_threshold(board):
    assert not validate(board, ["nobody"], threshold=0)["approved"]


def test_weights_change_the_score_and_a_misspelt_one_is_refused(board):
    assert validate(board, ["fetcher"], TASK, weights={"covers_task": 0})["approved"]
    with pytest.raises(ValidationError, match="Did you mean covers_task"):
        validate(board, ["fetcher"], TASK, weights={"cover_task": 0})


def test_a_users_own_questions_go_to_the_model(make_board, team, model):
    board = make_board(*team, isolated=True, model="ollama:scripted")
    model.reply({"cheap": False, "advice": "Skip the archive."})
    verdict = validate(board, ["fetcher", "translator"], TASK, questions={"cheap": "Is it cheap?"})
    assert (failed(verdict), verdict["score"]) == (["cheap"], 0.8)
    assert verdict["feedback"][-1] == "Skip the archive."


def test_feedback_changes_the_scouts_next_path(make_board, team, model, rounds, calls):
    board = make_board(*team, isolated=True, model="ollama:scripted")
    model.reply(YES | {"complete": False, "missing": ["summarise in a paragraph"]}, YES)
    run = board.run_workflow_sync(rounds({"task": "Fetch articles about owls", "judge": False}))
    assert [s.output["path"] for s in run.steps if s.id == "propose"] == [
        ["local:fetcher"],
        ["local:fetcher", "local:summariser"],
    ]
    assert calls == ["fetcher", "summariser"]


def test_a_path_that_was_never_approved_does_not_run(make_board, team, model, rounds, calls):
    board = make_board(*team, isolated=True, model="ollama:scripted")
    model.always(YES | {"safe": False, "advice": "Too risky."})
    run = board.run_workflow_sync(rounds({"task": TASK, "judge": False}))
    assert (run.status, run.error.step, calls) == ("failed", "run", [])
    assert "Too risky." in run.error.message
    paths = [tuple(s.output["path"]) for s in run.steps if s.id == "propose"]
    assert len(set(paths)) == 3


def test_a_run_resumes_in_the_middle_of_its_path(make_board, team, calls):
    @agent
    def flaky(text: str) -> str:
        """Fail at first."""
        calls.append("flaky")
        if calls.count("flaky") == 1:
            raise ConnectionError("Down.")
        return text

    input = {"plan": ["fetcher", "flaky", "translator"]}
    step = {"id": "run", "agent": "planner:executor", "input": input, "task": "owls"}
    first, second = (make_board(*team, flaky, isolated=True, engine="sqlite") for _ in range(2))
    run = first.run_workflow_sync(Workflow(id="w", steps=[step]))
    assert run.error.step == "run/flaky"
    assert second.runs.resume_sync(run.id).output["result"] == "french(articles(owls))"
    assert calls == ["fetcher", "flaky", "flaky", "translator"]


@pytest.mark.parametrize("task", ["{{ 6 * 7 }}", "$steps.run", "{% raw %}", "$$5"])
def test_a_task_is_never_rendered(board, task):
    ran = board.handoff_sync("planner:executor", {"plan": ["fetcher"]}, task=task)
    assert ran["result"] == f"articles({task})"


def test_a_users_agent_may_be_called_validator(make_board):
    @agent
    def validator(text: str) -> str:
        """Check a form."""
        return "mine"

    board = make_board(validator, isolated=True)
    assert (
        board.handoff_sync("planner:executor", {"plan": ["validator"]}, task="x")["result"]
        == "mine"
    )


@pytest.mark.parametrize(
    ("plan", "error", "words"),
    [
        ({"answer": 1}, ValidationError, "is not a plan"),
        ([], ValidationError, "empty"),
        (["counter"], ValidationError, "needs path"),
        (["planner:executor"], NotFoundError, "not open to a planner"),
    ],
)
def test_the_executor_refuses_a_bad_plan(board, plan, error, words):
    with pytest.raises(error, match=words):
        board.handoff_sync("planner:executor", {"plan": plan})
