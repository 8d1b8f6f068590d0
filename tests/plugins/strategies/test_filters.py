import pytest

import callboard_capability_priority
import callboard_status
import callboard_tags
import callboard_visibility
from callboard import Agent, ValidationError
from callboard.testing import check_plugin


def slugs(agents):
    return [agent.slug for agent in agents]


@pytest.mark.parametrize(
    ("arguments", "shown"),
    [
        (["--context", "external"], "all public unsaid"),
        (["--context", "internal"], "all internal unsaid"),
        (["--context", "external", "--all"], "all public unsaid"),
        ([], "all internal public unsaid"),
        (["--all"], "all internal off public unsaid"),
    ],
)
def test_the_visibility_matrix(write, cli, arguments, shown):
    for name in ("public", "internal", "all"):
        write(
            f"team/{name}/agent.json",
            f'{{"name": "{name}", "description": "x", "visibility": "{name}"}}',
        )
    for name in ("unsaid", "off"):
        write(f"team/{name}/agent.json", f'{{"name": "{name}", "description": "x"}}')
    write("team/off/.disabled")

    listed = cli("list", "--isolated", "--source", "team", "--format", "json", *arguments).json

    assert [agent["name"] for agent in listed["agents"]] == shown.split()


@pytest.fixture
def coders(make_board):
    return make_board(
        Agent(name="polyglot", capabilities=["coding"], priority=70),
        Agent(name="dotnet", capabilities=["coding"], languages=["C#", "F#"], priority=40),
        Agent(name="roslyn", capabilities=["csharp-coding", "refactoring"], priority=30),
        Agent(name="chat", capabilities=["chat"], priority=80, tags=["Talk", "external"]),
        isolated=True,
    )


@pytest.mark.parametrize(
    ("query", "order"),
    [
        ({"capabilities": ["coding"], "language": "csharp"}, "roslyn dotnet polyglot"),
        ({"capabilities": ["coding"], "language": "C#"}, "roslyn dotnet polyglot"),
        ({"capabilities": ["CSharp-Coding"]}, "roslyn dotnet polyglot"),
        ({"capabilities": ["coding"], "language": "F#"}, "dotnet polyglot"),
        ({"capabilities": ["coding"], "language": "rust"}, "polyglot"),
        ({"capabilities": ["coding", "refactoring"]}, "roslyn"),
        ({"tags": ["TALK", "external"]}, "chat"),
    ],
)
def test_the_most_specialised_able_agent_comes_first(coders, query, order):
    choice = coders.select(**query)

    assert slugs(each.agent for each in choice.candidates) == order.split()
    assert slugs(coders.agents(**query)) == order.split()
    assert (choice.best.slug, choice.fallback, choice.fit) == (order.split()[0], False, 1)


def test_at_equal_priority_a_specialist_goes_before_a_polyglot_then_id_decides(make_board):
    board = make_board(
        *(Agent(name=name, capabilities=["coding"]) for name in "ba"),
        Agent(name="z", capabilities=["go-coding"]),
        isolated=True,
    )

    assert slugs(board.agents(capabilities=["coding"], language="golang")) == ["z", "a", "b"]


def test_every_tag_must_match(coders):
    assert coders.agents(tags=["talk", "internal"]) == []


def test_two_languages_in_one_query_are_refused(coders):
    with pytest.raises(ValidationError, match="csharp, rust"):
        coders.select(capabilities=["csharp-coding"], language="rust")


def test_each_candidate_and_each_rejection_has_a_reason(coders):
    choice = coders.select(capabilities=["coding"], language="fsharp", context="internal")

    assert "has priority 40 (domain expert)" in choice.candidates[0].reasons
    assert "is a polyglot, so it takes fsharp" in choice.candidates[1].reasons
    assert [(each.agent.slug, each.strategy, each.reason) for each in choice.rejected] == [
        ("chat", "visibility", "is external only"),
        ("roslyn", "capability-priority", "works in csharp, not fsharp"),
    ]


def test_with_no_match_the_chat_agent_is_the_fallback_where_it_is_seen(coders):
    choice = coders.select(capabilities=["juggling"])

    assert (choice.best.slug, choice.fallback, choice.fit, choice.candidates) == (
        "chat",
        True,
        0,
        [],
    )
    assert coders.select(capabilities=["juggling"], fallback=False).best is None
    assert coders.select(capabilities=["juggling"], context="internal").best is None


@pytest.mark.parametrize(
    "plugin",
    [callboard_status, callboard_visibility, callboard_tags, callboard_capability_priority],
)
def test_the_contract_holds(plugin):
    name = plugin.__name__.removeprefix("callboard_").replace("_", "-")

    assert check_plugin(plugin, name=name) == [f"selection_strategies:{name}"]
