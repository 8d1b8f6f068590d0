from dataclasses import dataclass

import pytest

import callboard_planner
from callboard import Agent, NotFoundError, ValidationError, Workflow, agent
from callboard.testing import HttpError, check_plugin

THREE_PARTS = "Fetch articles about owls, summarise them and then translate that into French"


def scout(board, task, **options):
    return board.handoff_sync("planner:scout", {"task": task, **options})


def twin(name):
    return Agent(name=name, description=f"Polish the {name} silver.")


def test_the_plugin_keeps_the_contracts():
    assert "commands:plan" in " ".join(check_plugin(callboard_planner, name="planner"))


def test_its_agents_are_neither_listed_nor_selected(make_board):
    board = make_board()
    assert not [each for each in board.agents(all=True) if each.source == "planner"]
    assert board.select("propose a path of agents for a task").best.source != "planner"


def test_a_task_of_several_parts_gets_an_agent_for_each_in_order(board):
    proposal = scout(board, THREE_PARTS)
    assert proposal["path"] == ["local:fetcher", "local:summariser", "local:translator"]
    assert proposal["tasks"] == [
        "Fetch articles about owls",
        "summarise them",
        "translate that into French",
    ]
    assert (proposal["decision"], proposal["shortlist"]) == ("commit", [])
    assert "translate" in proposal["reasons"][2].lower()


def test_a_clause_that_no_agent_fits_stays_with_its_neighbour_and_is_named(board):
    proposal = scout(board, "Fetch articles about owls and buzzards")
    assert proposal["path"] == ["local:fetcher"]
    assert proposal["tasks"] == ["Fetch articles about owls and buzzards"]
    assert "'buzzards'" in proposal["notes"][0]


def test_quoted_words_are_not_split(board):
    assert scout(board, 'Translate "fetch it, then summarise" into French')["tasks"] == [
        'Translate "fetch it, then summarise" into French'
    ]


def test_a_close_race_gives_a_shortlist_with_reasons(make_board, team):
    proposal = scout(make_board(*team, twin("east"), twin("west"), isolated=True), "polish silver")
    assert proposal["decision"] == "shortlist"
    assert [each["path"] for each in proposal["shortlist"]] == [["local:east"], ["local:west"]]
    assert all("silver" in each["reasons"][0] for each in proposal["shortlist"])


def test_wanted_capabilities_come_in_their_order(board):
    proposal = scout(board, "owls", capabilities=["retrieval"], end_with="answering")
    assert proposal["path"] == ["local:fetcher", "local:summariser"]


def test_an_agent_that_supplies_a_missing_input_joins_the_path(make_board, team):
    @dataclass
    class Place:
        path: str

    @agent
    def locator(request: str) -> Place:
        """Say where things are kept."""
        return Place("books.txt")

    board = make_board(*team, locator, isolated=True)
    proposal = scout(board, "count the lines of the ledger")
    assert proposal["path"] == ["local:locator", "local:counter"]
    assert proposal["reasons"][0] == "supplies the input of counter"
    assert board.handoff_sync("planner:executor", {"plan": proposal})["result"] == len("books.txt")
    assert scout(board, "count the ledger's lines", input={"path": "a"})["path"] == [
        "local:counter"
    ]


def test_a_workflows_own_agents_are_preferred_to_the_catalog(board):
    step = {"id": "propose", "agent": "planner:scout", "input": "$input"}
    workflow = Workflow(id="w", agents=[{"id": "to_french", "uses": "translator"}], steps=[step])
    assert board.run_workflow_sync(workflow, {"task": THREE_PARTS}).output["path"] == ["to_french"]
    wide = board.run_workflow_sync(workflow, {"task": THREE_PARTS, "among": ["*"]})
    assert len(wide.output["path"]) == 3


@pytest.mark.parametrize(
    "hidden", [{"tags": ["external"]}, {"status": "inactive"}, {"unavailable": lambda: "no SDK"}]
)
def test_an_agent_that_is_not_open_to_it_is_never_proposed(make_board, team, hidden):
    best = Agent(name="best", description="Translate French, translate French.", **hidden)
    board = make_board(*team, best, isolated=True)
    assert scout(board, "translate French")["path"] == ["local:translator"]


def test_excluded_agents_are_left_out(board):
    assert "local:summariser" not in scout(board, THREE_PARTS, exclude=["summ*"])["path"]


@pytest.mark.parametrize(
    ("task", "options", "error", "words"),
    [
        ("bake a cake", {}, NotFoundError, "No agent fits"),
        ("count the ledger lines", {}, NotFoundError, "local:counter needs path"),
        ("owls", {"among": []}, NotFoundError, "can see no agent"),
        ("owls", {"capabilities": ["flying"]}, NotFoundError, "capability 'flying'"),
        (" ", {}, ValidationError, "empty"),
        ("owls", {"max_steps": 0}, ValidationError, "at least 1"),
    ],
)
def test_it_says_why_there_is_no_path(board, task, options, error, words):
    with pytest.raises(error, match=words):
        scout(board, task, **options)


def test_a_model_settles_a_close_race(make_board, team, model):
    board = make_board(*team, twin("east"), twin("west"), isolated=True, model="ollama:scripted")
    model.reply({"path_1": 0.1, "path_2": 0.9})
    proposal = scout(board, "polish silver", guidance="The west wing comes first.")
    assert (proposal["decision"], proposal["path"]) == ("commit", ["local:west"])
    assert "The west wing comes first." in model.requests[0].prompt


def test_it_goes_on_without_a_model_that_fails_and_says_so(make_board, team, model):
    board = make_board(*team, twin("east"), twin("west"), isolated=True, model="ollama:scripted")
    model.always(HttpError(400))
    assert "No model judged" in scout(board, "polish silver")["notes"][-1]


def test_a_planner_under_a_local_name_with_its_own_tags_stays_off_paths(board):
    agents = [{"id": "guide", "uses": "planner:scout", "tags": ["mine"]}]
    steps = [{"id": "plan", "agent": "guide", "task": "Propose a path to translate into French"}]
    run = board.run_workflow_sync(Workflow(id="aliased", agents=agents, steps=steps))
    assert [name.partition(":")[2] for name in run.output["path"]] == ["translator"]
