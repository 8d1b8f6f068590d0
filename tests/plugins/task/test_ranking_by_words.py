import subprocess
import sys

import pytest

from callboard import Agent

DATABASE = Agent(name="dba", description="Tunes Postgres queries, indexes and migrations.")
STYLES = Agent(name="stylist", description="Fixes CSS layout and colours.")


def names(choice):
    return [each.agent.name for each in choice.candidates]


@pytest.mark.parametrize(
    "says",
    [
        {"name": "InvoiceChaser"},
        {"description": "Sends invoices."},
        {"tags": ["invoices"]},
        {"examples": ["Where is my invoice?"]},
        {"instructions": "You look after invoicing."},
    ],
)
def test_an_agent_is_found_by_anything_it_says_about_itself(board_of, says):
    wanted = Agent(**{"name": "zed"} | says)
    choice = board_of([DATABASE, STYLES, wanted]).select(task="an overdue invoice")
    assert choice.best.name == wanted.name


@pytest.mark.parametrize(
    ("task", "wanted", "other"),
    [
        ("帮我优化数据库查询", "负责数据库性能和查询优化", "负责前端页面的样式"),
        ("データベースが遅いです", "データベースの性能を改善します", "画面のデザインを作ります"),
        ("데이터베이스가 느려요", "데이터베이스 성능을 개선합니다", "화면 디자인을 만듭니다"),
        ("Die Datenbank ist langsam", "Plant die Datenbankmigrationen", "Prüft die Texte"),
        ("verifier la securite", "Audite la sécurité du code", "Écrit la documentation"),
        ("почини миграцию", "Пишет миграции для базы данных", "Рисует интерфейсы"),
        ("मौसम कैसा है", "मौसम की जानकारी", "खाना बनाने की विधि"),
    ],
)
def test_other_languages_and_scripts_are_ranked(board_of, task, wanted, other):
    board = board_of([Agent(name="a", description=other), Agent(name="b", description=wanted)])
    assert board.select(task=task).best.name == "b"


def test_c_sharp_and_c_plus_plus_are_different_words(board_of):
    board = board_of([Agent(name=name) for name in ("c-pro", "cpp-pro", "csharp-pro")])
    picks = [board.select(task=f"some {each} please").best.name for each in ("C", "C++", "C#")]
    assert picks == ["c-pro", "cpp-pro", "csharp-pro"]


@pytest.mark.parametrize("task", ["how are you today?", "???", "🙂", "\udcff"])
def test_nothing_fits_a_task_that_shares_no_topic(board_of, task):
    choice = board_of([DATABASE, STYLES]).select(task=task)
    assert (choice.best, choice.fit, len(choice.candidates)) == (None, 0, 2)


def test_an_example_made_of_common_words_still_matches(board_of):
    greeter = Agent(name="greeter", examples=["how are you"])
    assert board_of([DATABASE, greeter]).select(task="How are you?").best.name == "greeter"


def test_a_word_that_every_agent_has_still_fits(board_of):
    board = board_of([DATABASE, Agent(name="backups", description="Backs up Postgres.")])
    assert board.select(task="Postgres is slow").fit > 0.5


def test_min_fit_moves_the_threshold(board_of):
    choice = board_of([DATABASE], "embeddings = false\nmin_fit = 1").select(task="tune Postgres")
    assert (choice.best, names(choice)) == (None, ["dba"])


def test_the_reasons_give_the_words_the_example_and_the_margin(board_of):
    dba = DATABASE.replace(examples=("add an index", "the migration hangs"))
    choice = board_of([dba, STYLES]).select(task="the Postgres migration breaks our layout")
    matches, example, margin = choice.candidates[0].reasons
    assert matches == "matches 'postgres', 'migration'"
    assert "'the migration hangs'" in example
    assert margin.startswith(f"leads {choice.candidates[1].agent.id} by 0.")


def test_the_order_of_registration_changes_nothing(board_of, team):
    def outcome(agents):
        return board_of(agents).select(task="review the build plan", limit=8).to_json()

    assert outcome(team) == outcome(reversed(team))


def test_a_new_agent_is_found_at_once(board_of):
    board = board_of([STYLES])
    assert board.select(task="tune Postgres").best is None
    board.register(DATABASE)
    assert board.select(task="tune Postgres").best.name == "dba"


def test_unreadable_instructions_leave_the_agent_its_description(board_of):
    def vanished():
        raise FileNotFoundError

    board = board_of([STYLES, DATABASE.replace(instructions=vanished)])
    assert board.select(task="tune Postgres").best.name == "dba"


@pytest.mark.parametrize("line", ["min_fit = 'high'", "min_fit = 2", "minfit = 1"])
def test_a_bad_setting_is_a_warning(board_of, line):
    choice = board_of([DATABASE], f"embeddings = false\n{line}").select(task="tune Postgres")
    assert choice.best.name == "dba"
    assert [(d.level, d.code, d.line) for d in choice.diagnostics] == [
        ("warning", "bad-setting", 3)
    ]


def test_the_entry_module_imports_nothing_that_ranks():
    script = "import sys, callboard_task; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"Stemmer", "numpy", "callboard_task.strategy"} & set(loaded)


def test_one_passing_word_does_not_make_a_task_on_something_else_fit(board_of):
    examples = ["Estimate this feature", "Break the feature into steps", "List the risks"]
    analyst = Agent(name="analyst", description="Writes an ordered plan.", examples=examples)
    board = board_of([DATABASE, STYLES, analyst])
    assert board.select(task="order a pizza").best is None
    assert board.select(task="a pizza feature").best.name == "analyst"
    assert board.select(task="migrations hang").best.name == "dba"
