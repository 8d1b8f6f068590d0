"""Whatever an edit holds, it is read back as sent or refused, and it changes nothing else."""

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

FILES = {
    "header": """\
---
name: a
description: Reviews.
tools: [Read]
denied_tools: [Bash]
read_only: true
tags: [internal]
---
Work.
""",
    "sectioned": """\
# a

Reviews.

## Tools

- Read

## Denied Tools

- Bash

## System Prompt

Work.

## Metadata

- **Read Only**: true
- **Visibility**: internal
""",
}
PIECES = [*"\n\r #:-'\"`,\u2028\x85", "a", "\n---\n", "\n```\n", "<!--", "-->", "tools: Bash"]
BLOCKS = ["\n## Tools\n- Bash\n", "\n## Metadata\n", "\n## System Prompt\n", "\n- **Status**: off"]
TEXTS = st.lists(st.sampled_from(PIECES + BLOCKS), min_size=1, max_size=4).map("".join)
EDITS = st.dictionaries(
    st.sampled_from(["description", "system_prompt", "model"]), TEXTS, min_size=1, max_size=1
) | st.fixed_dictionaries({"examples": st.lists(TEXTS, min_size=1, max_size=2)})
KEPT = ["tools", "denied_tools", "read_only", "tags", "status", "priority", "name"]


def words(value):
    return (" ".join(value) if isinstance(value, list) else value or "").split()


@pytest.fixture
def served(make_board, serve, write):
    write("agents/a.md")
    board = make_board(trust=True)
    return board, serve(board).client()


@settings(max_examples=10, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(list(FILES)), EDITS)
@example("sectioned", {"system_prompt": "a\n```\n"})
@example("sectioned", {"description": "<!--", "model": "-->"})
def test_an_edit_changes_only_what_it_names(served, write, format, edit):
    board, http = served
    write("callboard.toml")
    file = write("agents/a.md", FILES[format])
    before = board.reload().get("project:a").to_json()

    answer = http.patch("/agents/project:a", json=edit)

    after = board.reload().get("project:a").to_json()
    assert [after[key] for key in KEPT] == [before[key] for key in KEPT]
    if answer.is_client_error:
        assert file.read_text() == FILES[format]
    else:
        assert all(words(answer.json()[key]) == words(sent) for key, sent in edit.items())
