"""The manual's examples are run, and its links followed."""

import re
from pathlib import Path

import pytest

from callboard import Callboard, agent, hookspecs

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_relative_link_leads_to_a_file(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    links = re.findall(r"\]\((?!\w+:)([^)#]+)", prose)

    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_readmes_plugin_counts_words(install, cli):
    install("textkit", blocks("README.md", "python")[0])

    assert cli("run", "one two", "--agent", "word-count").out == "2\n"


def test_the_embedding_example_runs(capsys):
    exec(blocks("docs/library.md", "python")[0], {})

    assert "\n2\nflowchart LR" in capsys.readouterr().out


@pytest.mark.parametrize("text", blocks("docs/workflows.md", "yaml"), ids=["first", "scopes"])
def test_the_example_workflows_pass_the_checker(write, text):
    board = Callboard()
    board.register(agent(name="word-count")(lambda text: 1))

    assert board.check_workflow(write("example.yaml", text)).diagnostics == []


def test_every_hook_has_an_entry():
    entries = re.findall(r"^### `(\w+)`", (ROOT / "docs/hooks.md").read_text(), re.MULTILINE)

    assert set(entries) == {name for name in vars(hookspecs) if name.startswith("callboard_")}
