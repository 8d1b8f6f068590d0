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
        lambda ranking: ranking.order_by([1]),
        lambda ranking: ranking.explain(lambda agent: 1 / 0),
        lambda ranking: ranking.score(lambda agent: "high"),
    ],
)
def test_a_failing_strategy_leaves_no_trace_but_a_diagnostic(make_board, apply):
    board = make_board(*AGENTS, plugins=plugin(apply))

    assert order(board) == ["a", "bb"]
    assert [(each.code, each.plugin) for each in board.diagnostics] == [("strategy-failed", "mine")]


def test_a_choice_says_which_strategy_could_not_take_part(make_board):
    class Broken:
        @hookimpl
        def callboard_selection_strategies(self):
            return [SelectionStrategy("broken", lambda ranking: 1 / 0)]

    choice = make_board(*AGENTS, plugins={"mine": Broken()}).select(capabilities=["x"])
    assert [(each.code, each.plugin) for each in choice.diagnostics] == [
        ("strategy-failed", "mine")
    ]


def test_an_agent_that_cannot_run_here_is_passed_over_with_its_reason(make_board):
    needy = Agent(name="needy", capabilities=["x"], priority=1, unavailable=lambda: "no compiler")
    choice = make_board(needy, *AGENTS).select(capabilities=["x"])

    agent, notes = choice.runnable()

    assert (choice.best.slug, agent.slug) == ("needy", "a")
    assert notes == ["local:needy was passed over: no compiler"]


def test_check_finds_the_names_under_selection_that_name_nothing(make_board, write):
    write("callboard.toml", '[selection]\npipeline = ["tsak"]\nfallback = "chat-agnet"')
    found = [each for each in make_board().check().diagnostics if each.code == "bad-setting"]
    assert [(each.level, each.line, each.fix) for each in found] == [
        ("error", 2, "Did you mean task?"),
        ("warning", 3, "Did you mean chat-agent?"),
    ]


def test_a_fallback_that_is_missing_is_told_of_when_it_is_needed(make_board, write):
    write("callboard.toml", '[selection]\nfallback = "nobody"')
    board = make_board()
    assert not board.select(capabilities=["review"]).diagnostics
    assert "'nobody'" in board.select(capabilities=["juggling"]).diagnostics[0].message


def test_the_agent_that_can_run_is_found_below_the_limit(make_board):
    broken = Agent(name="a", capabilities=["x"], priority=1, unavailable=lambda: "It is away.")
    choice = make_board(broken, Agent(name="b", capabilities=["x"])).select(
        capabilities=["x"], limit=1
    )
    agent, notes = choice.runnable()
    assert (agent.slug, notes) == ("b", ["local:a was passed over: It is away."])
    assert "priority" in choice.why(agent)
