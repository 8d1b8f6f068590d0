"""Only the changed lines differ after a save, in each format and over the shared corpus."""

import os
import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from callboard import Callboard
from callboard_server.editing.access import Access
from callboard_server.editing.fields import fields_of
from callboard_server.editing.splicing.json_syntax import Json
from callboard_server.editing.splicing.toml_syntax import Toml
from callboard_server.editing.splicing.yaml_syntax import Yaml
from callboard_server.editing.text import encoded_like, text_of
from callboard_server.editing.verification import require_applied, require_rest_unchanged
from callboard_server.errors import StateError

STRIDE = int(os.environ.get("CALLBOARD_CORPUS_STRIDE", "8"))
"""Every so many agents of the corpus are edited. 1 edits them all."""

YAML = """\
# Top.
a:   ~
b: True   # why
list:
- one  # first
# Between.
- 'two'
flow: [ x, y ]
text: |
    First.

    Second.
broken: Use when: always
end: 1.10
"""
JSON = """\
{ // Top.
\t"a": 1.50, "b": "caf\\u00e9",
\t"list": [
\t\t"one", // first
\t\t"two" // second
\t],
\t"flow": ["x","y"]
}"""
TOML = '''\
[[s]]
id = 1
[t]  # Ours.
a = 'x'  # why
text = """
First.
[not a table]
"""

# About the next.
[[s]]
id = 2
'''


@pytest.mark.parametrize(
    ("syntax", "text", "address", "value", "old", "new"),
    [
        (Yaml, YAML, ("a",), "no", "~", '"no"'),
        (Yaml, YAML, ("B",), "Read, Bash(git *)", "True", "Read, Bash(git *)"),
        (Yaml, YAML, ("list",), ["one", "two", "3"], "'two'\n", "'two'\n- \"3\"\n"),
        (Yaml, YAML, ("list",), ["two"], "- one  # first\n", ""),
        (Yaml, YAML, ("list",), None, "list:\n- one  # first\n# Between.\n- 'two'", "# Between."),
        (Yaml, YAML, ("list",), [], "\n- one  # first\n# Between.\n- 'two'", " []\n# Between."),
        (Yaml, YAML, ("flow",), ["w", "x"], "x, y", "w, x"),
        (Yaml, YAML, ("text",), "First.\n\nThird.", "Second", "Third"),
        (Yaml, YAML, ("broken",), "Use: never", "Use when: always", '"Use: never"'),
        (Yaml, YAML, ("new",), 7, "1.10\n", "1.10\nnew: 7\n"),
        (Json, JSON, ("b",), "cafés", "u00e9", "u00e9s"),
        (Json, JSON, ("a",), None, '"a": 1.50, ', ""),
        (Json, JSON, ("list",), ["one"], ', // first\n\t\t"two" // second', " // first"),
        (Json, JSON, ("list",), ["one", "two", "3"], " // second", ', // second\n\t\t"3"'),
        (Json, JSON, ("flow",), ["x", "y", "z"], '"y"', '"y","z"'),
        (Json, JSON, ("new", "k"), "v", '"y"]', '"y"],\n\t"new": {"k": "v"}'),
        (Toml, TOML, ("t", "a"), "y", "'x'", "'y'"),
        (Toml, TOML, ("t", "text"), "Last.\n[not a table]", "First", "Last"),
        (Toml, TOML, ("t", "new"), 7, '"""\n\n', '"""\nnew = 7\n\n'),
        (Toml, TOML, ("u", "a:b", "k"), 7, "id = 2\n", 'id = 2\n\n[u."a:b"]\nk = 7\n'),
    ],
    ids=lambda each: "" if isinstance(each, str) else None,
)
def test_a_value_is_spliced_in(syntax, text, address, value, old, new):
    assert text.count(old) == 1
    assert syntax().write(text, address, value) == text.replace(old, new)


PIECES = [*"\n #:-'\"\\,[]{}&*|>\t\u2028\x85\x7fé😀", "a", "true", "'''", '"""', "\n---\n"]


@settings(max_examples=15, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=5).map(lambda each: f"a{''.join(each)}z"))
def test_any_text_is_read_back_as_it_was_written(text):
    for key in ("b", "text"):
        assert Yaml().read(Yaml().write(YAML, (key,), text))[key].strip() == text
    assert Yaml().read(Yaml().write(YAML, ("flow",), ["x", text]))["flow"] == ["x", text]
    assert Json().read(Json().write(JSON, ("b",), text))["b"] == text
    for key in ("a", "text"):
        assert Toml().read(Toml().write(TOML, ("t", key), text))["t"][key].strip() == text


def test_an_alias_is_replaced_and_a_value_that_it_needs_is_not():
    text = "a: &shared [x]\nb: *shared\n"

    assert Yaml().write(text, ("b",), ["z"]) == "a: &shared [x]\nb: [z]\n"
    with pytest.raises(StateError):
        Yaml().write(text, ("a",), "y")


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_the_encoding_and_each_line_end_stay(codec):
    text = "---\r\nname: Café crème\ndescription: Old.\r\n---\rServe it as the menu says.\n"
    content = text.encode(codec)

    saved = encoded_like(content, text_of(content).replace("Old", "Né"))

    assert saved == text.replace("Old", "Né").encode(codec)


def test_a_character_that_the_encoding_lacks_is_refused():
    with pytest.raises(StateError, match="cp1252"):
        encoded_like("Un café crème.".encode("cp1252"), "日本")


def lines_lost(before, after):
    """Return the old lines from the first that differs to the last."""
    old, new = (each.split("\n") for each in (before, after))
    for end in (0, -1):
        while old and new and old[end] == new[end]:
            del old[end], new[end]
    return old


def edits_of(agent, access):
    now = fields_of(agent) | access.written
    wanted = {
        "description": f"{now['description'] or ''} Zq.".strip(),
        "system_prompt": f"{now['system_prompt'] or ''} Zq.".strip(),
        "tools": [*(now["tools"] or ()), "Zq"],
        "model": f"{now['model'] or 'm'}-zq",
    }
    return now, {key: wanted[key] for key in wanted.keys() & access.editable}


def test_over_the_corpus_an_edit_changes_its_own_lines_and_reads_back(shared, project):
    for number, path in enumerate(sorted((shared / "corpus").rglob("*.*"))):
        if path.is_file() and (number % STRIDE == 0 or "crewai" in path.parts):
            copy = project / "corpus" / path.relative_to(shared / "corpus")
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)
    board = Callboard(project, sources=[project / "corpus"], isolated=True, trust=True)
    edited = {}
    for agent in {each.path: each for each in board.catalog.entries if each.path}.values():
        if not (access := Access.of(agent, project)).file:
            continue
        path, (now, changes) = Path(agent.path), edits_of(agent, access)
        if agent.format == "blueprints":  # Its prompt is a file of its own.
            del changes["system_prompt"]
        text = text_of(content := path.read_bytes())
        for key, value in changes.items():
            lost = lines_lost(text, text := access.file.edited(text, {key: value}))
            # A value that was folded over several lines may be folded anew.
            others = [e for e in lost if e.strip(" \n\"'\\") not in str(now[key])]
            assert len(others) <= 1, (path, key, lost)
            assert key != "system_prompt" or path.suffix != ".md" or len(lost) <= 1, (path, lost)
        path.write_bytes(encoded_like(content, text))
        edited[agent.path, agent.slug] = agent, changes

    read = {(each.path, each.slug): each for each in board.reload().entries}

    assert len(edited) > 600 / STRIDE
    for place, (agent, changes) in edited.items():
        require_applied(read[place], Access.of(read[place], project).written, changes)
        require_rest_unchanged(agent, read[place], changes)
        assert all("Zq." in fields_of(read[place])[k] for k in changes.keys() - {"tools", "model"})
