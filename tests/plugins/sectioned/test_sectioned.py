import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import callboard_sectioned
from callboard.testing import check_plugin

CLEAN = """\
# Release Writer

Writes the café's notes.

## Metadata

- **Priority**: 30
- **Model**: `qwen2.5-coder:7b`
- **Reflection**: true

## Capabilities

- documentation
- review

## Languages

(none - any language)

## Tools Available

- **file.read(path, line)**: Reads a file, or a part
  - path: where it is
- `file.list` - lists a folder

## System Prompt

Write {{context.Prompt}}.

## Rules

```
## Tags
- not-a-tag
```"""
PROMPT = CLEAN.partition("## System Prompt\n\n")[2]


@pytest.fixture
def read(write, make_board):
    board = make_board(sources=[write("team/README.md", CLEAN).parent], isolated=True)

    def read(content):
        write("team/writer.md", content)
        found = board.reload()
        return next(iter(found.entries), None), [(d.level, d.line) for d in found.diagnostics]

    return read


def test_the_plugin_keeps_the_contract():
    assert check_plugin(callboard_sectioned, name="sectioned")


def test_every_section_is_read_and_the_prompt_is_whole(read):
    agent, problems = read(CLEAN)
    assert (agent.id, agent.name) == ("team:writer", "Release Writer")
    assert (agent.description, agent.priority) == ("Writes the café's notes.", 30)
    assert (agent.model, agent.extra) == ("qwen2.5-coder:7b", {"reflection": "true"})
    assert (agent.capabilities, agent.languages, agent.tags) == (
        ("documentation", "review"),
        (),
        (),
    )
    assert (agent.tools, agent.instructions, problems) == (("file.read", "file.list"), PROMPT, [])


def test_a_prompt_alone_is_an_agent(read):
    agent, _ = read("## System Prompt\nHelp.")
    assert (agent.name, agent.description, agent.tools) == ("writer", None, None)


def test_lists_may_follow_the_prompt(read):
    agent, _ = read("## System Prompt\nHelp.\n## Tags\n- internal\n## Tools\nUse:\n- file.read\n")
    assert (agent.tags, agent.tools) == (("internal",), ("file.read",))
    assert agent.instructions == "Help.\n## Tools\nUse:\n- file.read"


@pytest.mark.parametrize(
    ("section", "tools"),
    [
        ("## Tools\nNone", ()),
        ("## Tools\nfile.read, file.list", ("file.read", "file.list")),
        ("## Tols\n- file.read", ("file.read",)),
        ("## Metadata\n| Key | Value |\n|---|---|\n| Tools | file.read |", ("file.read",)),
    ],
)
def test_a_limit_holds_however_it_is_written(section, tools, read):
    assert read(f"{section}\n\n## System Prompt\nHelp.")[0].tools == tools


@pytest.mark.parametrize(
    "line", ["- **Visibility** internal", "- **Visibility**: intrenal", "- **Priority**: 2"]
)
def test_ambiguous_metadata_is_an_error_at_its_line(line, read):
    text = f"## Metadata\n- **Priority**: 1\n{line}\n## System Prompt\nHelp."
    assert read(text) == (None, [("error", 3)])


def test_a_page_that_shows_the_format_is_not_an_agent(read):
    assert read("# How to\n\n```md\n## Metadata\n## System Prompt\n```\n") == (None, [])


@given(
    heading=st.sampled_from(
        ["## {}", "##{}", "## {}:", "## **{}**", "## {} ##", "{}\n---", "### {}"]
    ),
    case=st.sampled_from([str, str.lower, str.upper]),
    bullet=st.sampled_from(["- ", "* ", "+ ", "• ", "1. ", " - ", "-\u00a0"]),
    colon=st.sampled_from(["**: ", ":** ", "** : ", "**："]),
    start=st.sampled_from(["", "\n\n", "<!-- Ours. -->\n"]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]),
)
@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
def test_the_way_it_is_typed_changes_nothing(
    read, heading, case, bullet, colon, start, line_end, encoding
):
    def retyped(line):
        if line.startswith("## "):
            return heading.format(case(line[3:]))
        line = line.replace("**: ", colon) if "(" not in line else line
        return bullet + line[2:] if line.startswith("- ") else line.replace("  -", "    -")

    labels = "\n".join(map(retyped, CLEAN.removesuffix(PROMPT).split("\n")))
    agent, problems = read((start + labels + PROMPT).replace("\n", line_end).encode(encoding))
    assert (agent.to_json(detail=True), problems) == (read(CLEAN)[0].to_json(detail=True), [])
