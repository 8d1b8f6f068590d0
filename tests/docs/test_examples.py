"""Every block of the manual is run or checked; `reader.py` says how."""

import shlex

import click
import pytest

from docs.manual import PAGES, README, ROOT, Block
from docs.reader import Reader

# What the pages take a reader's project to hold already.
PROJECT = {
    "src/auth.py": 'def allowed(user):\n    """Say whether a user may enter."""\n    return user == "admin"\n',
    "src/test_auth.py": 'from auth import allowed\n\n\ndef test_admin():\n    assert allowed("admin")\n',
    ".claude/agents/code-reviewer.md": "---\nname: code-reviewer\ndescription: Reviews a pull request.\n---\nReview.",
    ".claude/agents/postgres-pro.md": "---\nname: postgres-pro\ndescription: Tunes Postgres queries and migrations.\n---\nTune.",
    ".claude/agents/python-pro.md": "---\nname: python-pro\ndescription: Writes idiomatic Python.\n---\nWrite.",
    "../team-agents/translator.md": "---\nname: translator\ndescription: Translates into French.\n---\nTranslate.",
}


def fitting(schema, root):
    """Return a value that fits a JSON Schema, for the model to answer with."""
    if "$ref" in schema:
        return fitting(root["$defs"][schema["$ref"].rpartition("/")[2]], root)
    if "enum" in schema:
        return schema["enum"][0]
    match schema.get("type"):
        case "object":
            return {key: fitting(each, root) for key, each in schema.get("properties", {}).items()}
        case "array":
            return [fitting(schema.get("items", {}), root)] * schema.get("minItems", 1)
    return {"boolean": True, "integer": 1, "number": 1}.get(schema.get("type"), "Done.")


@pytest.fixture
def reader(request, write, scripted_model):
    for path, text in PROJECT.items():
        write(path, text)
    scripted_model.always(lambda asked: fitting(schema := asked.body.get("format") or {}, schema))
    with Reader(request) as reader:
        yield reader


@pytest.mark.parametrize(
    "page", [each for each in PAGES if each.blocks], ids=lambda page: page.name
)
def test_a_page_can_be_followed(page, reader, request):
    if "callboard_textkit" in page.text:
        request.getfixturevalue("textkit")
    if "git switch" in page.text:  # Its reader has a repository, with a commit on main.
        reader.run("git init -b main && git add . && git commit -m Start")
    if page.name == "hooks.md":  # It says once, above them all, where its examples' names are from.
        exec("from callboard import *", vars(reader.module))

    for block in page.blocks:
        try:
            reader.follow(block)
        except Exception as error:
            error.add_note(f"In the block at {block.place}")
            raise


@pytest.mark.parametrize(
    ("language", "text", "notes"),
    [
        ("sh", "callboard show nobody", {}),
        ("sh", "pip install .", {}),
        ("sh", "pip install . && callboard worker --quick", {"not run": "it installs"}),
        ("console", "$ callboard show code-reviewer\nWrites verse.", {}),
        ("sh", "cat src/auth.py  # exits 1", {}),
        (
            "console",
            "$ callboard run --agent python-pro Hi\nDone.",
            {"the model replies": "[No way]"},
        ),
        ("indented", "callboard list", {}),
        ("python", "def test_it(make_board):\n    assert make_board().get('nobody')", {}),
        ("yaml", "steps: [{id: one, agent: nobody}]", {}),
        ("toml", "[models]\nretrys = 1", {}),
        ("markdown", "Only prose.", {}),
    ],
)
def test_a_wrong_block_fails(reader, language, text, notes):
    with pytest.raises((AssertionError, click.UsageError)):
        reader.follow(Block("wrong.md:1", language, text, notes))


def test_ci_runs_the_readmes_test_command():
    assert README.written_in("sh")[1] in (ROOT / ".ci/run").read_text()


def test_the_readme_has_the_commands_that_plugins_new_prints(cli):
    # tests/examples/installing.py runs the printed ones.
    block = next(text for text in README.written_in("sh") if "plugins new" in text)
    lines = [shlex.split(line, comments=True) for line in block.splitlines()]
    first, *rest = lines[-5:]

    printed = [*map(shlex.split, cli(*first[1:], "--format", "json").json["next"])]

    # They differ only in how they call Python and its installer.
    assert [each[-2:] for each in printed] == [each[-2:] for each in rest]
    assert printed[2] == rest[2]


def test_the_readmes_plugin_counts_words(install, cli):
    install("demo", README.written_in("python")[0])

    assert cli("run", "one two", "--agent", "word-count").out == "2\n"
