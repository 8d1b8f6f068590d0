"""An index that is kept on disk, or updated after an edit, ranks as a new one does."""

import os
import shutil
import stat
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import callboard_task
from callboard import Agent, Callboard, Catalog
from callboard_task import segment_store
from callboard_task.agent_text import AgentText

WORDS = ["review", "reviews", "python", "the", "invoice", "WebSocket", "café", "数据库", "a\0b"]
TASK = "review the python invoices of a websocket 数据库"
PHRASES = st.lists(st.sampled_from(WORDS), max_size=4).map(" ".join)
# The names repeat, so that some agents have the very same text.
AGENTS = st.builds(
    Agent,
    name=st.sampled_from(["reviewer", "biller", "python-pro"]),
    slug=st.sampled_from("abcdef"),
    description=PHRASES,
    instructions=PHRASES,
    examples=st.lists(PHRASES, max_size=2),
    tags=st.lists(st.sampled_from(WORDS), max_size=1),
)
EDITS = st.lists(st.tuples(st.integers(0, 99), st.lists(AGENTS, max_size=2)), max_size=4)


class Board(Callboard):
    """A board whose catalog is a team's agents, as they were at its last reload."""

    catalog = None

    def reload(self):
        self.catalog = Catalog(self.team.agents)


class Team:
    """Agents that a test can edit, and boards that have them."""

    def __init__(self, folder, size):
        self.folder, self.said = folder, []
        self.agents = [
            Agent(name=f"agent{n}", description=f"{WORDS[n % 9]} {WORDS[n % 7]} number{n}")
            for n in range(size)
        ]
        (folder / "callboard.toml").write_text("[task]\nembeddings = false\n")

    def board(self, home="home"):
        board = Board(
            project=self.folder,
            home=self.folder / home,
            user=False,
            discover=False,
            plugins=[callboard_task],
            progress=lambda message, *_: self.said.append(message),
        )
        board.team = self
        board.reload()
        return board

    def afresh(self):
        shutil.rmtree(self.folder / "fresh", ignore_errors=True)
        return ranking(self.board("fresh"))

    @property
    def file(self):
        (file,) = (self.folder / "home").rglob("words-*.bin")
        return file


def ranking(board):
    choice = board.select(TASK, limit=None)
    assert not choice.diagnostics
    return choice.fit, [(each.agent.id, each.score, each.reasons) for each in choice.candidates]


@pytest.fixture(autouse=True)
def _no_model(monkeypatch):
    monkeypatch.delenv("CALLBOARD_EMBEDDINGS", raising=False)


@pytest.fixture
def team(tmp_path):
    return Team(tmp_path, 120)


@pytest.fixture
def indexed(monkeypatch):
    """The names of the agents that have been tokenised."""
    names, terms = [], AgentText.terms
    monkeypatch.setattr(AgentText, "terms", lambda text: names.append(text.name) or terms(text))
    return names


# Every edit of 3 agents is merged and saved. Among 110, the first stays in a segment of its own.
@settings(max_examples=25)
@given(st.sampled_from([3, 110]), EDITS)
def test_a_kept_or_updated_index_ranks_as_a_new_one_does(size, edits):
    with tempfile.TemporaryDirectory() as folder:
        team = Team(Path(folder), size)
        live = team.board()
        ranking(live)
        for place, replacements in edits:
            start = place % (len(team.agents) + 1)
            team.agents[start : start + 1] = replacements
            live.reload()
            assert ranking(team.board()) == ranking(live) == team.afresh()


def test_only_an_edited_agent_is_indexed_again(team, indexed):
    live = team.board()
    before = ranking(live)
    indexed.clear()
    assert (ranking(team.board()), indexed) == (before, [])

    team.agents[7] = team.agents[7].replace(instructions=TASK)
    live.reload()

    assert ranking(live) == ranking(team.board()) != before
    assert indexed == ["agent7", "agent7"]


def test_many_edits_are_saved_without_the_words_that_have_gone(team, indexed):
    ranking(team.board())
    assert b"number119" in team.file.read_bytes()
    del team.agents[100:]
    team.agents.append(Agent(name="newcomer"))
    indexed.clear()

    assert ranking(team.board()) == ranking(team.board())
    assert indexed == ["newcomer"]
    assert b"number119" not in team.file.read_bytes()
    assert stat.S_IMODE(team.file.stat().st_mode) == 0o600


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[: len(content) // 2],
        lambda content: content[:-9] + bytes([content[-9] ^ 1]) + content[-8:],
    ],
)
def test_a_damaged_index_is_rebuilt_aloud_and_once(team, damage):
    before = ranking(team.board())
    team.file.write_bytes(damage(team.file.read_bytes()))

    assert ranking(team.board()) == ranking(team.board()) == before
    assert team.said == [f"Rebuilding the damaged cache in {team.file.parent}"]


def test_an_index_that_other_code_wrote_is_rebuilt_quietly(team, indexed, monkeypatch):
    ranking(team.board())
    monkeypatch.setattr(segment_store, "_version", lambda: "an upgrade")

    ranking(team.board())

    assert (len(indexed), team.said) == (2 * len(team.agents), [])


def test_selection_works_where_the_index_cannot_be_saved(team):
    (team.folder / "home/cache").mkdir(parents=True)
    (team.folder / "home/cache/task").touch()

    assert ranking(team.board()) == team.afresh()
    assert [each.startswith("Going without the cache") for each in team.said] == [True]


def test_boards_with_different_agents_can_share_the_file_at_once(tmp_path):
    teams = [Team(tmp_path, size) for size in (20, 30, 40)]
    expected = [team.afresh() for team in teams]

    with ThreadPoolExecutor() as threads:
        results = [*threads.map(lambda team: ranking(team.board()), teams * 4)]

    assert results == expected * 4
    assert not any(team.said for team in teams)


def test_instructions_that_failed_to_load_are_tried_again_after_a_reload(team):
    texts = []
    team.agents.append(Agent(name="late", instructions=lambda: texts[0]))
    live = team.board()
    before = ranking(live)

    texts.append(TASK)
    live.reload()

    assert ranking(live) == team.afresh() != before


def test_saving_removes_the_indexes_that_have_long_lain_unused(team):
    (folder := team.folder / "home/cache/task").mkdir(parents=True)
    old, recent = folder / "words-old.bin", folder / "words-recent.bin"
    old.touch()
    recent.touch()
    os.utime(old, (0, 0))

    ranking(team.board())

    assert (old.exists(), recent.exists()) == (False, True)
