from pathlib import Path

import callboard_sheets
import pytest

from callboard.testing import check_plugin

EXAMPLE = Path(__file__).parent.parent / "team.agents.csv"


@pytest.fixture
def board_with(make_board, tmp_path):
    def board_with(text):
        file = tmp_path / "team" / "all.agents.csv"
        file.parent.mkdir()
        file.write_text(text, encoding="utf-8-sig")
        return make_board(plugins=[callboard_sheets], sources=[file.parent], isolated=True)

    return board_with


def test_it_keeps_the_contracts():
    assert check_plugin(callboard_sheets) == ["catalog_providers:sheets"]


def test_installing_it_is_enough(make_board):
    board = make_board(discover=True, sources=[f"team={EXAMPLE}"], isolated=True)
    best = board.select(capabilities=["documentation"]).best
    assert (best.id, best.priority, best.format) == ("team:release-notes", 30, "sheets")


def test_an_export_with_semicolons_and_cells_of_several_lines_is_read(board_with):
    board = board_with('Name;Prompt;Tags\nOne;"Be brief.\nBe kind.";a, b\n;;\nTwo;Be long.;\n')
    one, two = board.agents()
    assert (one.instructions, one.tags, one.tools) == ("Be brief.\nBe kind.", ("a", "b"), ())
    assert (one.line, two.line, board.diagnostics) == (2, 5, [])


@pytest.mark.parametrize("bad", ["No prompt,", "Commas,Be brief, and kind", 'Open,"Be brief'])
def test_a_bad_row_is_reported_at_its_line_and_the_rest_are_read(board_with, bad):
    board = board_with(f"name,instructions\nGood,Be good.\n{bad}\n")
    assert [agent.slug for agent in board.agents()] == ["good"]
    assert [(each.level, each.line) for each in board.diagnostics] == [("error", 3)]
