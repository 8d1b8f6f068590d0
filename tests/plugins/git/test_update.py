def test_the_report_has_rights_first(upstream, configure, listing, agent, cli, lock):
    old = upstream.commit(
        {
            "agents/guarded.md": agent("guarded", "disallowedTools: Bash(git push *)"),
            "agents/leaver.md": agent("leaver"),
            "agents/narrowed.md": agent("narrowed", "tools: Read, Bash"),
            "agents/same.md": agent("same"),
            "skills/pdf/SKILL.md": agent("pdf", ""),
            "skills/pdf/fill.py": "print(1)",
        }
    )
    configure()
    listing()
    locked = lock.read_bytes()
    new = upstream.commit(
        {
            "agents/guarded.md": agent("guarded", "mcpServers: {db: {command: db}}"),
            "agents/leaver.md": None,
            "agents/narrowed.md": agent("narrowed", body="Work harder."),
            "agents/newcomer.md": agent("newcomer", "tools: Write"),
            "agents/reviewer.md": agent("reviewer", "tools: Read, Bash"),
            "skills/pdf/fill.py": "print(2)",
        }
    )

    assert cli("update", "--format", "json").json == {
        "sources": [{"id": "vetted", "url": "../upstream", "rev": "main", "old": old, "new": new}],
        "rights": [
            {
                "agent": "vetted:guarded",
                "gained": [],
                "loosened": ["is no longer denied Bash(git push *)", "has the new MCP server db"],
            },
            {"agent": "vetted:reviewer", "gained": ["exec"], "loosened": ["may now use Bash"]},
        ],
        "added": [{"agent": "vetted:newcomer", "rights": ["write"], "mcp_servers": []}],
        "removed": [{"agent": "vetted:leaver"}],
        "changed": [
            {"agent": "vetted:guarded", "keys": ["denied_tools", "mcp_servers"]},
            {"agent": "vetted:narrowed", "keys": ["instructions", "rights", "tools"]},
            {"agent": "vetted:pdf", "keys": ["files"]},
            {"agent": "vetted:reviewer", "keys": ["rights", "tools"]},
        ],
        "diagnostics": [],
    }
    assert "vetted:newcomer" in listing()[0]
    assert cli("update").out == f"vetted (main) is up to date at {new[:12]}.\n"

    lock.write_bytes(locked)
    lines = cli("update").out.splitlines()
    assert [line for line in lines if line[:1].isupper()] == [
        "Wider rights",
        "Added",
        "Removed",
        "Changed",
    ]


def test_a_limit_of_the_agents_own_tool_counts_as_a_right(upstream, configure, listing, agent, cli):
    upstream.commit({"agents/a.md": agent("a", "maxTurns: 3\nhooks: {PreToolUse: [guard]}")})
    configure()
    listing()
    upstream.commit({"agents/a.md": agent("a", "maxTurns: 9\npermissionMode: bypassPermissions")})

    assert cli("update", "--format", "json").json["rights"][0]["loosened"] == [
        "drops hooks, which may loosen a limit",
        "is no longer held to maxTurns 3",
        "changes permissionMode to bypassPermissions, which may loosen a limit",
    ]


def test_a_new_rev_is_compared_with_the_locked_one(
    upstream, configure, listing, agent, cli, forget
):
    configure()
    listing()
    upstream.commit({"agents/reviewer.md": agent("reviewer", "")})
    upstream.git("tag", "v2")
    configure(rev="v2")
    forget()

    assert "vetted:reviewer may now use any tool" in cli("update").out
    assert listing()[1] == {}


def test_each_source_moves_or_fails_alone(upstream, new_upstream, configure, agent, cli, lock):
    other = new_upstream("other")
    kept = other.commit({"helper.md": agent("helper")})
    configure({"id": "other", "url": "../other"})
    cli("update")
    other.commit({"helper.md": agent("helper", body="Help.")})
    second = upstream.commit({"agents/second.md": agent("second")})

    assert cli("update", "vetted").status == 0
    assert (kept in lock.read_text(), second in lock.read_text()) == (True, True)
    assert "Did you mean" in cli("update", "veted").err

    third = upstream.commit({"agents/third.md": agent("third")})
    configure({"id": "other", "url": "../other", "rev": "gone"})
    assert cli("update").status == 1
    assert (kept in lock.read_text(), third in lock.read_text()) == (True, True)

    configure()
    assert cli("update").status == 0
    assert "other" not in lock.read_text()


def test_only_a_whole_update_replaces_a_damaged_lock(upstream, configure, cli, lock):
    configure()
    for text, arguments in (("version = 2\n", ()), ("<<<<<<< ours\n", ("vetted",))):
        lock.write_text(text)
        assert cli("update", *arguments).status == 1
        assert lock.read_text() == text

    assert cli("update").status == 0
    assert upstream.first in lock.read_text()


def test_an_update_recovers_from_a_commit_that_is_gone(upstream, configure, listing, cli, lock):
    configure()
    listing()
    lock.write_text(lock.read_text().replace(upstream.first, "1" * 40))
    assert "The locked commit is gone" in listing()[1]["bad-source"]

    result = cli("update")

    assert (result.status, "count as new" in result.err) == (0, True)
    assert listing() == (["vetted:reviewer"], {})


def test_only_the_errors_that_a_commit_brings_are_shown(upstream, configure, listing, agent, cli):
    upstream.commit({"agents/twin.md": agent("reviewer", body="Differ.")})
    configure()
    listing()
    upstream.commit({"notes.txt": "Nothing."})
    assert cli("update").status == 0

    commit = upstream.commit({"agents/triplet.md": agent("reviewer", body="Differ again.")})
    result = cli("update", "--format", "json")

    assert result.status == 1
    assert [each["path"].rpartition("/")[2] for each in result.json["diagnostics"]] == [
        "triplet.md"
    ]
    assert f"\nupstream@{commit[:7]}/agents/triplet.md:" in "\n" + cli("check").out


def test_a_changed_script_is_shown_and_takes_trust_again(upstream, configure, cli, monkeypatch):
    upstream.commit(
        {
            "agents/greet/agent.json": '{"name": "greet", "description": "Greets.", "type": "procedural", "script": "hello"}',
            "scripts/hello/script.json": '{"name": "hello", "script_file": "hello.sh"}',
            "scripts/hello/hello.sh": "echo one",
        }
    )
    configure()
    monkeypatch.delenv("CALLBOARD_TRUST")
    cli("trust")
    run = ("run", "--agent", "greet", "--allow", "exec", "--engine", "memory")
    assert cli(*run).out == "one\n"
    upstream.commit({"scripts/hello/hello.sh": "echo two"})

    assert cli("update", "--format", "json").json["changed"] == [
        {"agent": "vetted:greet", "keys": ["files"]}
    ]
    assert "not trusted to use the script" in cli(*run).err
