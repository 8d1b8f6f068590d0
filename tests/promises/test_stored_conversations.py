"""A conversation of each stored format opens, and goes on."""

import os
import shutil
from pathlib import Path

import pytest

from callboard import agent
from promises.stored import SAMPLES, STAND_IN, relocate


@agent
def clerk(message: str, history: list[dict[str, str]] | None = None) -> list[str]:
    return [each["content"] for each in history or ()]


@pytest.mark.parametrize(
    ("sample", "statuses", "chosen", "history"),
    [
        ("format-1/home", ["succeeded"], None, '["Teapot","Noted."]'),
        ("conversations-2", ["failed", "stopped"], "local:clerk", '["Teapot","Not"]'),
    ],
)
async def test_a_stored_conversation_goes_on(
    sample, statuses, chosen, history, project, make_board
):
    home = Path(os.environ["CALLBOARD_HOME"])
    shutil.copytree(SAMPLES / sample / "conversations", home / "conversations")
    relocate(home, STAND_IN, project)
    board = make_board(clerk)
    conversations = board.service("conversations")
    (summary,) = conversations.list()
    replies = conversations.get(summary["id"])["messages"][1::2]

    answer = await conversations.send(board, "Cup", conversation=summary["id"], agent="clerk")

    assert ([each["status"] for each in replies], summary["chosen_agent"]) == (statuses, chosen)
    assert "".join(answer["reply"].split()) == history
