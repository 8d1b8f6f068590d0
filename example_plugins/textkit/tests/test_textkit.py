import callboard_textkit
import pytest

from callboard import PermissionDeniedError, ValidationError
from callboard.testing import check_plugin


@pytest.fixture
def board(make_board):
    return make_board(plugins=[callboard_textkit])


def test_it_keeps_the_contracts():
    assert "agents:word-count" in check_plugin(callboard_textkit)


def test_installing_it_is_enough(make_board):
    choice = make_board(discover=True).select(capabilities=["counting"])
    assert choice.best.id == "textkit:word-count"


def test_a_task_is_the_text_to_count(board):
    assert board.handoff_sync("word-count", task="one two  three") == 3


def test_reading_time_hands_the_counting_off(board):
    events = []
    board.subscribe(events.append)
    assert board.handoff_sync("reading-time", {"text": "a " * 231}) == {"words": 231, "minutes": 2}
    starts = [event.data for event in events if event.name == "handoff:start"]
    assert (starts[1]["from"], starts[1]["to"]) == ("textkit:reading-time", "textkit:word-count")


def test_a_speed_of_nothing_is_refused(board):
    with pytest.raises(ValidationError, match="words_per_minute"):
        board.handoff_sync("reading-time", {"text": "a", "words_per_minute": 0})


def test_the_workflow_profiles_a_file(board):
    (board.environment.project / "post.md").write_text("Really, it is really quite short.")
    run = board.run_workflow_sync("text-profile", {"path": "post.md"})
    assert run.result() == {"time": {"words": 6, "minutes": 1}, "repeats": {"really": 2}}


def test_a_file_outside_the_project_is_not_read(board, tmp_path):
    (tmp_path / "diary.txt").write_text("Private.")
    with pytest.raises(PermissionDeniedError):
        board.handoff_sync("read-text", {"path": "../diary.txt"})
