from pathlib import Path

import pytest

from callboard import Agent, agent


@agent
def scan(path: str | None = None, code: str | None = None, language: str | None = None) -> dict:
    """Scans for weevils."""
    return {k: v for k, v in {"path": path, "code": code, "language": language}.items() if v}


@pytest.fixture(autouse=True)
def files(write):
    for path in ("app.py", "src/a b.py", "tests/t.py", "../outside.py"):
        write(path, "import os\nos.system(input())\n")


def test_a_path_or_code_in_the_request_fills_the_input(make_board):
    board = make_board(scan)
    for task, input in {
        "Scan app.py.": {"path": "app.py"},
        "What's wrong at app.py:2?": {"path": "app.py"},
        "Look in 'src/a b.py' please": {"path": "src/a b.py"},
        "Scan src for weevils": {"path": "src"},
        "Scan this project": {"path": "."},
        "Scan:\n```py\nx = 'app.py'\n```": {"code": "x = 'app.py'\n", "language": "python"},
        "Is `eval(x)` safe in Python?": {"code": "eval(x)", "language": "python"},
        "Scan this Rust: let x = 1;": {"code": "let x = 1;", "language": "rust"},
    }.items():
        assert board.handoff_sync("scan", task=task) == input
    assert board.handoff_sync("scan", {"path": "src"}, task="Scan app.py") == {"path": "src"}


def test_an_agent_cannot_take_a_request_that_leaves_its_input_open(make_board):
    @agent
    def measure(sheet: Path, unit: str = "cm") -> str:
        return str(sheet)

    @agent
    def add(a: int, b: int) -> int:
        return a + b

    board = make_board(scan, measure, add)
    for task in [
        "How do I write tests?",
        "Scan missing.py",
        "Scan app.py and tests/t.py",
        "Scan ../outside.py",
        "Scan `f(x)`",
        "Scan \0/ and " + "x/" * 5000,
    ]:
        assert not board.accepts(board.agent("scan"), task), task
    assert not board.accepts(board.agent("measure"), "How long is it?")
    assert board.handoff_sync("measure", task="Measure app.py") == "app.py"
    assert not board.accepts(board.agent("add"), "Add two and two")
    assert board.accepts(board.agent("issue-digester"), "What is new?")


def test_an_agent_that_only_reads_is_not_asked_for_a_change(make_board):
    def taker(name, **options):
        def read(path: str) -> str:
            return path

        return agent(name=name, **options)(read)

    board = make_board(
        taker("counter", description="Counts lines.", read_only=True),
        taker("shortener", description="Simplifies code, and prints it.", read_only=True),
        taker("taught", examples=["Simplify this file"], read_only=True),
        taker("editor", description="Edits files."),
    )

    def takers(task):
        names = ("counter", "shortener", "taught", "editor")
        return [name for name in names if board.accepts(board.agent(name), task)]

    assert takers("Could you please FIX app.py?") == ["editor"]
    assert takers("Simplify app.py") == ["shortener", "taught", "editor"]
    assert len(takers("What should I fix in app.py?")) == len(takers("Addresses in app.py")) == 4


async def test_changes_and_questions_reach_a_built_in_agent_that_can_answer(make_board):
    board = make_board()
    for task, expected in {
        "Add a docstring to app.py": "documentation-agent",
        "Fix the SQL injection in app.py": "coding-agent",
        "Remove the unused imports from app.py": "coding-agent",
        "Explain what app.py does": "coding-agent",
        "Fix my Python import error": "coding-agent",
        "Why do I get ModuleNotFoundError when I run my script?": "coding-agent",
        "Which functions in app.py lack docstrings?": "documentation-generator",
        "Lint app.py": "clean-code-scorer",
        "The build is broken, fix it": "build-fixer",
    }.items():
        assert (await board.route(board.select(task))).best.slug == expected, task


async def test_plain_python_requests_reach_an_agent_that_can_answer(make_board):
    board = make_board()
    for task in ["How do I reverse a string in Python?", "How do I avoid SQL injection in Python?"]:
        choice = await board.route(board.select(task))
        assert choice.best.slug in ("coding-agent", "chat-agent")
    assert "security-hardening was passed over: it needs the path" in choice.notes[0]


@pytest.mark.parametrize("command", ["run", "chat"])
def test_the_commands_fill_the_input_or_pass_over(cli, scripted_model, command):
    scanned = cli(command, "Scan app.py for security problems")
    assert scanned.status == 0
    assert "review:security-hardening" in scanned.err
    assert "app.py" in scanned.out
    scripted_model.reply("Here it is.")
    assert cli(command, "Python code for fizzbuzz").out == "Here it is.\n"


def test_the_users_agent_wins_over_a_built_in_only_at_the_same_job(make_board):
    board = make_board(
        Agent(name="code-reviewer", description="Checks changes for quality."),
        Agent(name="scribe", description="Writes and updates documentation, READMEs and guides."),
        Agent(name="dba", description="Writes PostgreSQL indexes."),
    )
    assert board.select("Review my pull request").best.name == "code-reviewer"
    assert board.select("Update the README").best.name == "scribe"
    assert board.select("Write a function that parses dates").best.id == "team:coding-agent"


def test_an_agent_described_for_one_language_replaces_a_built_in_only_there(make_board):
    pro = Agent(name="python-pro", description="Writes Python services.", capabilities=["coding"])
    board = make_board(pro)

    assert board.select("Write a Rust authentication service").best.id == "team:coding-agent"
    assert board.select("Write a Python authentication service").best.name == "python-pro"
