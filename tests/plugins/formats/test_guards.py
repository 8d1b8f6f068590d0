"""No slip widens an agent's rights or audience in silence, and no secret is passed on."""

import pytest


@pytest.fixture
def read(write, catalog):
    def read(header):
        found = catalog(write("team/a.md", f"---\nname: a\n{header}\n---\nWork.\n"))
        return next(iter(found.entries), None), [(d.code, d.line) for d in found.diagnostics]

    return read


@pytest.mark.parametrize(
    "header",
    [
        "description: A.\n&tools: Read",
        "description: Reviews. tools: Read, Grep",
        'description: "Reviews."disallowedTools: Bash',
        "model: sonnetreadonly: true",
        "description: A.\n- user-invocable: false",
        "description: A.\ntools - Read, Grep",
        "disallowedTools: Bashcolor: red",
    ],
)
def test_a_limit_that_damage_would_hide_is_an_error_at_its_line(header, read):
    agent, problems = read(header)
    assert (agent, problems[-1]) == (None, ("unreadable", 3 + header.count("\n")))


@pytest.mark.parametrize("key", ["read;only", "**readonly**"])
def test_stray_punctuation_in_a_key_lifts_no_limit(key, read):
    assert read(f"model: m\n{key}: true")[0].read_only


@pytest.mark.parametrize(
    ("header", "codes"),
    [
        ("description: Picks tools: hammers, saws", ["repaired"]),
        ('description: "Has these tools: Read, Grep"', []),
        ("description: A.\n# tools: Read", []),
        ("mcp-servers:\n  docs:\n    tools: [read]", []),
        ("description: |\n  Reviews.\n  readonly: true", ["bad-value"]),
    ],
)
def test_text_that_only_mentions_a_limit_keeps_its_agent(header, codes, read):
    agent, problems = read(header)
    assert (agent.tools, [code for code, _ in problems]) == (None, codes)


def test_opencodes_mode_holds_in_another_tools_file(agent):
    assert agent("mode: subagent", "a.agent.md").tags == ("internal",)


def test_a_sandbox_below_a_table_is_an_error(write, ids, problems):
    write(".codex/agents/a.toml", 'name = "a"\n[mcp_servers.b]\nsandbox_mode = "read-only"\n')
    assert (ids(), problems()) == ([], [("error", "unreadable", 3)])


@pytest.mark.parametrize(
    ("path", "text", "code"),
    [
        ("a.md", "## Tools- read\n## System Prompt\nWork.\n", "unreadable"),
        ("a.md", "## Tools\n- read## Tags\n- internal\n## System Prompt\nWork.\n", "unreadable"),
        ("a.md", "## Metadata\n## Capabilities\n## Sytem Prompt\nWork.\n", "not-an-agent"),
        ("agents.yaml", "a:\n  role: R\n  goal: G\n  backstory: B  tools: [a]\n", "unreadable"),
        ("agents.yaml", "a:\n  rle: R\n  goal: G\n  backstory: B\n", "repaired"),
        ("opencode.json", '{"agnt": {"a": {"prompt": "Work."}}}', "repaired"),
    ],
)
def test_no_slip_in_another_format_passes_in_silence(path, text, code, write, ids, problems):
    write(f"team/{path}", text)
    assert [each[1] for each in problems("team")] == [code]
    assert ids("team") == ["team:a"] * (code == "repaired")


def test_a_rule_about_secrets_is_no_secret(read):
    assert read("permission: {edit: {'*.secret': deny}, get_token: deny}")[1] == []


def test_a_misspelt_audience_is_named(read):
    assert read("tags: [intenral]")[1] == [("near-miss-tag", 3)]
    assert read("tags: [Internal, internet, interval]")[1] == []


@pytest.mark.parametrize(
    "line", ["auth: {type: apiKey, key: hush}", "options: {apiKey: hush}", "auth: {token: hush}"]
)
def test_a_secret_that_is_written_out_is_not_kept(line, read):
    agent, problems = read(line)
    assert "hush" not in str(agent.to_json(detail=True))
    assert problems == [("literal-secret", 3)]
    agent, problems = read(line.replace("hush", "$HUSH"))
    assert ("$HUSH" in str(agent.extra), problems) == (True, [])
