"""Ranking by meaning with the real default model, downloaded afresh."""

import sqlite3
from contextlib import closing

import pytest

import callboard_task
from callboard import Agent, Callboard

pytestmark = pytest.mark.service

AGENTS = [
    Agent(name="dba", description="Tunes database queries and indexes."),
    Agent(name="stylist", description="Fixes page layout, fonts and colours."),
    Agent(name="counsel", description="Drafts contracts and privacy policies."),
]


@pytest.fixture(scope="module")
def hub_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("hub")


@pytest.fixture
def progress():
    return []


@pytest.fixture
def select(tmp_path, monkeypatch, hub_cache, progress):
    """Select on a new board each time, as separate commands would."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(hub_cache))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("CALLBOARD_EMBEDDINGS", "on")

    def on_a_new_board(task, agents=AGENTS):
        progress.clear()
        board = Callboard(
            project=tmp_path,
            home=tmp_path,
            user=False,
            discover=False,
            plugins=[callboard_task],
            progress=lambda *step: progress.append(step),
        )
        for agent in agents:
            board.register(agent)
        choice = board.select(task=task)
        assert not choice.diagnostics
        return choice

    return on_a_new_board


def test_the_first_use_reports_progress_and_prints_nothing(
    select, progress, tmp_path, monkeypatch, capfd
):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "empty"))
    select("anything")
    finished = [label.split()[0] for label, done, total in progress if done == total]
    assert finished == ["Downloading", "Downloading", "Indexing"]
    assert capfd.readouterr() == ("", "")


def test_a_task_needs_no_word_in_common(select):
    assert select("my SQL join is slow").best.name == "dba"
    assert select("we need a legal agreement with our supplier").best.name == "counsel"


def test_small_talk_fits_nobody(select):
    assert select("good morning, how are you?").best is None


@pytest.mark.parametrize(("language", "expected"), [("C#", "roslyn"), ("Rust", "coder")])
def test_the_named_language_picks_the_coding_agent(select, language, expected):
    coder = Agent(name="coder", description="Writes code.", capabilities=["coding"], priority=70)
    roslyn = Agent(
        name="roslyn", description="Compiles C#.", capabilities=["csharp-coding"], priority=30
    )
    task = f"Write a {language} authentication service"
    assert select(task, [*AGENTS, coder, roslyn]).best.name == expected


def test_examples_tell_neighbours_apart_and_are_quoted(select):
    agents = [
        Agent(
            name="a", examples=["book a table", "reserve dinner for two", "get us seats at eight"]
        ),
        Agent(name="b", examples=["cancel my table", "call off dinner", "drop our reservation"]),
    ]
    first = select("please scrap the reservation", agents).candidates[0]
    assert first.agent.name == "b"
    assert "its nearest example is 'drop our reservation'" in first.reasons


def test_editing_one_agent_embeds_one_text(select, progress):
    before = select("my SQL join is slow").to_json()
    assert (select("my SQL join is slow").to_json(), progress) == (before, [])
    select("anything", [*AGENTS[1:], AGENTS[0].replace(description="Plans backups.")])
    assert progress == [("Indexing agents", 1, 1)]


def test_a_damaged_cache_is_rebuilt(select, tmp_path, progress):
    before = select("my SQL join is slow").to_json()
    (cache,) = tmp_path.rglob("vectors-*.sqlite")
    cache.write_bytes(b"damaged" * 1000)
    assert select("my SQL join is slow").to_json() == before
    assert progress[0][0].startswith("Rebuilding the damaged cache")
    select("anything")
    assert progress == []

    with closing(sqlite3.connect(cache)) as database, database:
        database.execute("UPDATE vectors SET vector = substr(vector, 5)")
    assert select("my SQL join is slow").to_json() == before


def test_a_script_that_the_model_cannot_read_is_ranked_by_words(select):
    agents = [
        Agent(name="a", description="负责前端页面样式"),
        Agent(name="b", description="负责数据库优化"),
    ]
    assert select("数据库太慢了", agents).best.name == "b"
    assert select("今天天气怎么样", agents).best is None


def test_a_folder_serves_as_the_model(select, hub_cache, monkeypatch):
    expected = select("my SQL join is slow").to_json()
    monkeypatch.setenv("CALLBOARD_EMBEDDINGS", str(next(hub_cache.glob("*/snapshots/*"))))
    assert select("my SQL join is slow").to_json() == expected


def test_a_live_board_ranks_after_an_edit_as_a_new_one_does(select, tmp_path):
    added = Agent(name="archivist", description="Plans backups.", examples=["restore my data"])
    plugins = [callboard_task]
    live = Callboard(project=tmp_path, home=tmp_path, user=False, discover=False, plugins=plugins)
    for agent in [*AGENTS, added]:
        live.register(agent)
        choice = live.select("we lost a table")
    assert choice.to_json() == select("we lost a table", [*AGENTS, added]).to_json()
