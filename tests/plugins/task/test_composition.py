import pytest

from callboard import Agent


@pytest.mark.parametrize(
    ("task", "expected"),
    [
        ("Write a C# authentication service", "roslyn-agent"),
        ("add a retry loop to Downloader.cs", "roslyn-agent"),
        ("Write a Rust authentication service", "coding-agent"),
        ("a rate limiter in Go", "coding-agent"),
        ("write a function that parses dates", "coding-agent"),
        ("review this C# code and suggest improvements", "code-review-agent"),
        ("update the README", "documentation-agent"),
    ],
)
def test_the_team_shares_out_the_work(board_of, team, task, expected):
    choice = board_of(team).select(task=task)
    assert (choice.best.name, choice.fallback) == (expected, False)
    scores = [each.score for each in choice.candidates]
    assert scores == sorted(scores, reverse=True)


@pytest.mark.parametrize("task", ["good morning!", "Go ahead, tell me a joke", "let it go"])
def test_small_talk_goes_to_the_fallback(board_of, team, task):
    choice = board_of(team).select(task=task)
    assert (choice.best.name, choice.fallback) == ("chat-agent", True)


@pytest.mark.parametrize(
    ("task", "expected"),
    [("a Rust parser", "coding-agent"), ("a C# parser", "roslyn-agent"), ("zzz", "roslyn-agent")],
)
def test_with_a_capability_priority_decides_among_those_who_know_the_language(
    board_of, team, task, expected
):
    assert board_of(team).select(task=task, capabilities=["coding"]).best.name == expected


def test_with_a_capability_relevance_breaks_ties_in_priority(board_of):
    agents = [Agent(name=name, capabilities=["review"]) for name in ("prose", "security")]
    choice = board_of(agents).select(task="a security hole", capabilities=["review"])
    assert choice.best.name == "security"


def test_a_language_that_only_an_agent_declares_counts(board_of, team):
    veteran = Agent(name="veteran", capabilities=["coding"], languages=["COBOL"])
    assert board_of([*team, veteran]).select(task="write some COBOL code").best.name == "veteran"


def test_priority_decides_the_same_job_but_not_different_ones(board_of):
    def coder(name, description, priority):
        return Agent(name=name, description=description, priority=priority, capabilities=["coding"])

    board = board_of(
        [
            coder("junior", "Builds web forms.", 60),
            coder("senior", "Builds web forms well.", 40),
            coder("tuner", "Builds database indexes.", 10),
        ]
    )
    assert board.select(task="build a web form").best.name == "senior"


def test_priority_decides_between_specialists_unless_a_word_sets_one_apart(make_board):
    board = make_board()
    for name, description in [("C# Agent", "Writes C# code."), ("Games", "Makes Unity shaders.")]:
        board.register(Agent(name=name, description=description, capabilities=["csharp-coding"]))
    board.register(
        Agent(name="Ace", description="Writes C#.", capabilities=["csharp-coding"], priority=30)
    )

    assert board.select("Write a C# authentication service").best.name == "Ace"
    assert board.select("a Unity shader in C#").best.name == "Games"


def test_a_specialist_in_another_job_does_not_pass_the_leader(make_board):
    choice = make_board().select("score this Python code for cleanliness")
    assert choice.best.id == "review:clean-code-scorer"


def test_an_agent_that_the_filters_dropped_is_not_ranked(board_of):
    hidden = Agent(name="vault", description="Rotates secrets.", tags=["internal"])
    board = board_of([hidden, Agent(name="greeter")])
    assert board.select(task="rotate the secrets", context="internal").best.name == "vault"
    assert board.select(task="rotate the secrets", context="external").best is None


def test_copies_rank_as_one_candidate(board_of):
    same = {"description": "Finds bugs.", "instructions": "Read the trace."}
    agents = [Agent(name=name, **same) for name in ("api-debugger", "mobile-debugger")]
    agents.append(Agent(name="other", description="Finds bugs.", instructions="Ask first."))
    choice = board_of(agents).select(task="find the mobile bug")
    assert [each.agent.name for each in choice.candidates] == ["mobile-debugger", "other"]
    assert [(each.agent.name, each.strategy) for each in choice.rejected] == [
        ("api-debugger", "task")
    ]


def test_a_hidden_copy_does_not_take_the_visible_one_with_it(board_of):
    agents = [
        Agent(name=tag, description="Finds bugs.", tags=[tag]) for tag in ("external", "internal")
    ]
    assert board_of(agents).select(task="find a bug", context="internal").best.name == "internal"
