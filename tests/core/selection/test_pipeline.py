import pytest

from callboard import Agent, SelectionStrategy, ValidationError, hookimpl

AGENTS = [
    Agent(name="a", capabilities=["x"], priority=10),
    Agent(name="bb", capabilities=["x"], priority=20),
    Agent(name="off", capabilities=["x"], status="inactive"),
]


def plugin(apply, order=50):
    class Mine:
        @hookimpl
        def callboard_selection_strategies(self):
            return [SelectionStrategy("mine", apply, order)]

    return [Mine()]


def longest_first(ranking):
    ranking.order_by(lambda agent: -len(agent.name))
    ranking.explain(lambda agent: [f"has {len(agent.name)} letters"])


def order(board):
    return [each.agent.slug for each in board.select(capabilities=["x"]).candidates]


@pytest.mark.parametrize(("place", "expected"), [(35, ["bb", "a"]), (50, ["a", "bb"])])
def test_an_earlier_strategys_order_counts_first(make_board, place, expected):
    assert order(make_board(*AGENTS, plugins=plugin(longest_first, place))) == expected


def test_the_settings_choose_the_strategies_and_their_order(make_board, write):
    write("callboard.toml", '[selection]\npipeline = ["mine", "capability-priority"]')

    assert order(make_board(*AGENTS, plugins=plugin(longest_first))) == ["off", "bb", "a"]


def test_a_pipeline_that_names_no_strategy_is_refused(make_board, write):
    write("callboard.toml", '[selection]\npipeline = ["visibilty"]')

    with pytest.raises(ValidationError, match="Did you mean visibility"):
        make_board().select()


def test_the_settings_can_name_the_fallback(make_board, write):
    write("callboard.toml", '[selection]\nfallback = "bb"')

    assert make_board(*AGENTS).select(capabilities=["nothing"]).best.slug == "bb"


def drops_all_then_fails(ranking):
    ranking.drop(lambda agent: "because")
    raise SystemExit


@pytest.mark.parametrize(
    "apply",
    [
        drops_all_then_fails,
        lambda ranking: ranking.order_by(lambda agent: object()),
        lambda ranking: ranking.explain(lambda agent: 1 / 0),
        lambda ranking: ranking.score(lambda agent: "high"),
    ],
)
def test_a_failing_strategy_leaves_no_trace_but_a_diagnostic(make_board, apply):
    board = make_board(*AGENTS, plugins=plugin(apply))

    assert order(board) == ["a", "bb"]
    assert [(each.code, each.plugin) for each in board.diagnostics] == [("strategy-failed", "mine")]


def test_an_agent_that_cannot_run_here_is_passed_over_with_its_reason(make_board):
    needy = Agent(name="needy", capabilities=["x"], priority=1, unavailable=lambda: "no compiler")
    choice = make_board(needy, *AGENTS).select(capabilities=["x"])

    agent, notes = choice.runnable()

    assert (choice.best.slug, agent.slug) == ("needy", "a")
    assert notes == ["local:needy was passed over: no compiler"]
