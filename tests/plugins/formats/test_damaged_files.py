"""An agent reads back as it was written, and no slip gives it more rights in silence."""

import json
import re

import pytest
import tomlkit
import yaml
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

PROPERTY = settings(max_examples=70, suppress_health_check=[HealthCheck.function_scoped_fixture])
LIMITS = st.fixed_dictionaries(
    {},
    optional={
        "tools": st.lists(st.sampled_from(["Read", "Grep"]), min_size=1, unique=True),
        "denied_tools": st.lists(st.sampled_from(["Bash", "Write"]), min_size=1, unique=True),
        "read_only": st.just(True),
        "tags": st.sampled_from([["internal"], ["sql", "internal"]]),
        "status": st.just("inactive"),
    },
).filter(bool)
NAMED = {"name": "a", "description": "Reviews."}


def header(limits, flow=False):
    text = yaml.safe_dump(limits, default_flow_style=None if flow else False, sort_keys=False)
    text = text if not text.startswith("{") else yaml.safe_dump(limits)
    return f"---\nname: a\ndescription: Reviews.\n{text}---\nWork.\n"


def sections(limits):
    lists = {key: value for key, value in limits.items() if isinstance(value, list)}
    settings = [f"**{k.replace('_', ' ')}**: {v}" for k, v in limits.items() if k not in lists]
    return "".join(
        f"## {key.replace('_', ' ').title()}\n" + "".join(f"- {each}\n" for each in items) + "\n"
        for key, items in {**lists, "metadata": settings}.items()
    )


FORMATS = {
    "header": ("a.md", header),
    "copilot": ("a.agent.md", lambda limits: header(limits, flow=True)),
    "sections": ("a.md", lambda x: f"# a\n\nReviews.\n\n{sections(x)}## System Prompt\nWork.\n"),
    "trailing": ("a.md", lambda x: f"# a\n\nReviews.\n\n## System Prompt\nWork.\n\n{sections(x)}"),
    "blueprint": ("agent.json", lambda limits: json.dumps(NAMED | limits, indent=1)),
    "codex": ("a.toml", lambda x: tomlkit.dumps(NAMED | x | {"developer_instructions": "Work."})),
}
# Not '#': a limit that is made a comment is meant to go.
STRAYS = [*" \t:\"'[]{}-*&!|>,.;=?x`\u200b\u00a0\u201d"]
EDITS = [
    lambda head, tail, stray: head + tail[1:],
    lambda head, tail, stray: head + stray + tail,
    lambda head, tail, stray: head + tail[1::-1] + tail[2:],
    lambda head, tail, stray: head + tail.replace("\n", "", 1),
    lambda head, tail, stray: head + tail.replace("\n", f"\n{stray}", 1),
]


@pytest.fixture
def read(write, make_board):
    folder = write("team/keep").parent
    board = make_board(sources=[folder], isolated=True)

    def read(name, text):
        # With the file gone, no last good version stands in for a broken one.
        for file in folder.iterdir():
            file.unlink()
        board.reload()
        write(f"team/{name}", text.encode())
        found = board.reload()
        assert "provider-failed" not in [each.code for each in found.diagnostics]
        return next(iter(found.entries), None), found.diagnostics

    return read


def holds(agent, limits):
    """Say whether an agent is bound by each limit that it was written with."""
    denied = {re.sub(r"[\s_.-]", "", tool.lower()) for tool in agent.denied_tools}
    kept = {
        "tools": agent.tools is not None,
        "denied_tools": denied >= {*map(str.lower, limits.get("denied_tools", ()))},
        "read_only": agent.read_only,
        "tags": agent.audience == ("internal",),
        "status": agent.status == "inactive",
    }
    return all(kept[key] for key in limits)


@settings(PROPERTY, max_examples=30)
@given(LIMITS, st.sampled_from(list(FORMATS)))
def test_a_clean_file_reads_back_equal(read, limits, format):
    name, written = FORMATS[format]
    agent, problems = read(name, written(limits))
    expected = NAMED | limits
    assert ({key: agent.to_json()[key] for key in expected}, [*problems]) == (expected, [])


@PROPERTY
@given(LIMITS, st.sampled_from(list(FORMATS)), st.data())
def test_no_slip_lifts_a_limit_in_silence(read, limits, format, data):
    name, written = FORMATS[format]
    clean = written(limits)
    at = data.draw(st.sampled_from(range(len(clean))))
    edit, stray = data.draw(st.sampled_from(EDITS)), data.draw(st.sampled_from(STRAYS))
    text = edit(clean[:at], clean[at:], stray)
    assume("stats" not in text)  # That is a key in its own right.

    agent, problems = read(name, text)

    assert agent is None or holds(agent, limits) or any(each.line for each in problems), text


@pytest.mark.parametrize(
    "lines",
    [
        "readonly: &true",
        "disallowedTools:\n  - &Bash",
        "---\n\ntools: Read",
        "disallowedTools:\n  - Bash\n---\n  - Write",
        "tools:\n  bash: false\nwrite: false",
        "model: minfer: false",
        "disallowedTools:\n- Bash\n-: Write",
    ],
)
def test_a_header_that_would_lose_a_limit_is_refused(read, lines):
    agent, problems = read("a.md", f"---\nname: a\n{lines}\n---\nWork.\n")
    assert (agent, problems[-1].level, problems[-1].line) == (None, "error", 3 + lines.count("\n"))


@pytest.mark.parametrize(
    ("name", "text", "line"),
    [
        ("a.agent.md", "--x-\nname: a\n\ntools: Read\n---\nWork.", 4),
        ("a.agent.md", "---\n&name: a\ntools: Read\n---\nWork.", 3),
        ("a.toml", 'name = "a"\ndeveloper_instructions = "W."\nsandbox.mode = "read-only"', 3),
        ("a.md", "# A\n\n**Tools:**\n- Read\n## System Prompt\nWork.", 3),
        ("a.md", "# A\n\n- ## Denied Tools\n- Bash\n## System Prompt\nWork.", 3),
        ("a.md", "## Metadata\n- Model: m- Status: inactive\n## System Prompt\nWork.", 2),
        ("a.md", "## Metadata\n- **Visibility**:\n internal\n## System Prompt\nWork.", 2),
    ],
)
def test_a_file_that_would_lose_a_limit_is_refused(read, name, text, line):
    agent, problems = read(name, text)
    assert (agent, problems[-1].level, problems[-1].line) == (None, "error", line)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.md", "---\nname: a\ndisallowedTools: Ba sh\n---\n"),
        ("a.md", "## Denied Tools\n- Bsah\n## System Prompt\nWork."),
        ("a.md", "## Disallowed Tools\n- Write- Bash\n## System Prompt\nWork."),
        ("a.md", "## System Prompt\nWork.\n## Denied Tols\n- Bash"),
        ("agent.json", '{"name": "a", "description": "A.", "denied_tools": ["Bsh"]}'),
    ],
)
def test_a_misspelt_denial_holds_in_every_format(read, name, text):
    agent, problems = read(name, text)
    assert ("Bash" in agent.denied_tools, [each.code for each in problems][:1]) == (
        True,
        ["repaired"],
    )


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("## Tools (read only)\n- Read\n## System Prompt\nWork.", 1),
        ("## Denied Tools\n- Bash\nWrite\n## System Prompt\nWork.", 3),
        ("## System Prompt\nWork.\n## Tags\n- sql\ninternal", 3),
        ("## System Prompt\nWork.\n    ## Tools\n- Read", 3),
        ("## System Prompt\nWork.\n## Metadata- **Read Only**: true", 3),
        ("---\nname: a\nvisibility: ''\n---\n", 3),
        ("---\nname: a\ntags: [sql internal]\n---\n", 3),
        ("## Metadata\n# System Prompt\nWork.\n## Tools\n- Read", 4),
        ("## System Prompt\nWork.\n#x# Tools\n- Read", 3),
        ("## System Prompt\nWork.\n## Tool\ns- Read", 3),
        ("---\nname: a\nomde: subagent\n---\n", 3),
        ("---\nname: a\ntags: [sql- internal]\n---\n", 3),
    ],
)
def test_what_may_have_been_meant_as_a_limit_is_named(read, text, line):
    agent, problems = read("a.md", text)
    assert (agent.slug, [(each.level, each.line) for each in problems]) == (
        "a",
        [("warning", line)],
    )


@pytest.mark.parametrize(
    "text",
    [
        "## Tools\nAvailable tools:\n- Read\n## Tags\n- metadata\n- sql\n## System Prompt\nWork.",
        "## System Prompt\nWork.\n## Tools\nUse grep with care.\n```\n  ## Tags\n- a\n```",
        "---\nname: a\n---\n\nYour tools:\n- Read\n\n---\nWork.",
    ],
)
def test_prose_about_limits_passes(read, text):
    agent, problems = read("a.md", text)
    assert (agent.slug, [*problems]) == ("a", [])
