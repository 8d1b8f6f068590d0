import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import callboard_memory
from callboard import ValidationError
from callboard.testing import check_plugin


@pytest.fixture
def memory(make_board):
    return make_board().service("memory")


def texts(found):
    return [each.text for each in found]


def test_the_plugin_keeps_the_contract():
    assert "services:memory" in check_plugin(callboard_memory, name="memory")


def test_the_best_match_comes_first_and_without_a_query_the_newest(memory):
    for text in ("We deploy on Tuesdays.", "The database is deployed by Ana.", "Tea is at four."):
        memory.add("team", text)
    assert texts(memory.search("team", "who deploys databases?")) == [
        "The database is deployed by Ana.",
        "We deploy on Tuesdays.",
    ]
    assert texts(memory.search("team", limit=1)) == ["Tea is at four."]


def test_memory_outlasts_the_board_but_stays_in_its_project(memory, make_board, tmp_path):
    added = memory.add("team", "kept", metadata={"n": 1})
    assert make_board().service("memory").search("team", "kept") == [added]
    assert memory.search("other", "kept") == []
    assert make_board(project=tmp_path).service("memory").search("team") == []


def test_a_key_replaces_a_text_in_its_namespace(memory):
    memory.add("a", "old", key="k")
    memory.add("b", "other", key="k")
    memory.add("a", "new", key="k")
    assert texts(memory.search("a")) == ["new"]
    assert memory.search("a", "old") == []
    assert texts(memory.search("b")) == ["other"]


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("Le café de la Straße", "CAFE"),
        ("Le café de la Straße", "strasse"),
        ("Развёртывание сервера", "СЕРВЕР"),
        ("我们在星期二部署数据库", "数据库在哪"),
        ("我的猫很小", "猫"),
        ("東京のサーバーを再起動した", "ｻｰﾊﾞｰ"),
        ("서버를 재시작했다", "서버"),
        ("ฐานข้อมูลอยู่ที่นี่", "ข้อมูล"),
        ("यह किताब नई है", "किताब"),
        ("قاعدة البيانات هنا", "البيانات"),
    ],
)
def test_any_script_is_searched(memory, text, query):
    memory.add("n", text)
    memory.add("n", "Unrelated 别的东西 कुतुब")
    assert texts(memory.search("n", query)) == [text]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=50)
@given(st.text() | st.sampled_from(['"', "NOT", "a OR", "terms:", "NEAR(", "*", "\0", "\ud800"]))
def test_no_query_is_read_as_syntax(memory, query):
    memory.add("n", "needle \ud800", key="k")
    assert texts(memory.search("n", f"{query} needle")) == ["needle ?"]


def test_what_is_forgotten_is_gone_from_the_disk(memory, tmp_path):
    first, _ = memory.add("a", "zanzibar"), memory.add("a", "two")
    assert memory.forget("b", first.id) == 0
    assert memory.forget("a", first.id) == 1
    memory.close()
    assert not any(b"zanzibar" in f.read_bytes() for f in (tmp_path / "home/memory").iterdir())
    assert memory.forget("a") == 1


def test_old_texts_expire(make_board, write, monkeypatch):
    write("callboard.toml", "[memory]\nretention_days = 7")
    memory, now = make_board().service("memory"), time.time()
    for text, days in (("old", 0), ("new", 5)):
        monkeypatch.setattr(time, "time", lambda days=days: now + days * 86400)
        memory.add("n", text)
    monkeypatch.setattr(time, "time", lambda: now + 8 * 86400)
    assert texts(memory.search("n")) == ["new"]


def test_boards_write_side_by_side(make_board):
    memories = [make_board().service("memory") for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: memories[n % 4].add("n", f"text {n}"), range(40)))
    assert len(memories[0].search("n", "text", limit=100)) == 40


def test_bad_input_is_refused(memory):
    with pytest.raises(ValidationError, match="needs a namespace and a text"):
        memory.add("n", " ")
    with pytest.raises(ValidationError, match="must be JSON"):
        memory.add("n", "x", metadata={"a": object()})


@pytest.mark.parametrize("setting", ["retention_days = 0", 'retention_days = "a"', "retention = 1"])
def test_a_bad_setting_deletes_nothing(cli, memory, write, setting):
    memory.add("n", "kept")
    write("callboard.toml", f"[memory]\n{setting}")
    result = cli("memory", "list")
    assert (result.status, "retention_days" in result.err) == (2, True)
    assert texts(memory.search("n")) == ["kept"]


def test_the_command_lists_searches_and_forgets(cli, memory):
    tea = memory.add("kitchen", "Tea is\nat four.\x1b[2J")
    memory.add("team", "We deploy on Tuesdays.")
    memory.add("other", "More.")
    assert "Tea is at four.\\x1b[2J" in cli("memory", "list").out
    (found,) = cli("memory", "search", "green", "tea", "--format", "json").json["memories"]
    assert (found["id"], found["text"]) == (tea.id, tea.text)
    assert cli("memory", "forget").status == 2
    assert "Did you mean team?" in cli("memory", "forget", "-n", "teem").err
    assert cli("memory", "forget", tea.id).status == 0
    assert cli("memory", "forget", tea.id).status == 2
    assert cli("memory", "forget", "-n", "team", "--format", "json").json == {"forgotten": 1}
    assert cli("memory", "forget", "--all", "--format", "json").json == {"forgotten": 1}
    assert cli("memory", "list").err == "Nothing is remembered.\n"
