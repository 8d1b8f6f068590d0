"""Each tool's spelling, and its traps."""

import json
import tomllib

import pytest

SERVER = """mcpServers:
  gh: {command: gh, args: [--token, hunter22], env: {GH_TOKEN: s3cret, A: "${{ secrets.B }}", C_KEY: "${C:-pw123}"}}
  web: {url: "https://me:pa55word@example.test/mcp", headers: {Authorization: Bearer abc}}"""


def test_claude_gets_no_key_that_turns_on_tools_or_that_a_parent_overrides(origin, copy):
    origin("permissionMode: plan", "memory: project", "maxTurns: 3", "isolation: worktree")

    written = copy("claude")

    assert written["tools"] == "Read, Grep, Glob, WebFetch, WebSearch"
    assert {"memory", "permissionMode"}.isdisjoint(written)
    assert (written["maxTurns"], written["isolation"]) == (3, "worktree")
    assert written["losses"] == {("memory", "dropped"), ("read_only", "narrowed")}


def test_a_list_of_delegates_is_kept_or_delegation_goes(origin, export, project):
    origin("tools: Read, Agent(Big Helper)")
    origin(name="Big Helper")

    export("a", "--to", "claude,copilot,opencode")

    assert "\ntools: Read\n" in (project / ".claude/agents/a.md").read_text()
    assert "agents: [big-helper]" in (project / ".github/agents/a.agent.md").read_text()
    assert (
        "task:\n    '*': deny\n    big-helper: allow"
        in (project / ".opencode/agents/a.md").read_text()
    )


def test_claude_is_denied_every_tool_of_the_kind(origin, copy):
    origin("permission: {bash: deny, edit: deny}", "mode: all")

    assert (
        copy("claude")["disallowedTools"] == "Edit, NotebookEdit, Write, Bash, PowerShell, Monitor"
    )


def test_a_denied_file_takes_the_shell_along(origin, copy):
    origin("tools: Read, Bash, WebFetch", "disallowedTools: Read(**/.env)")

    assert copy("copilot")["tools"] == ["web/fetch"]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("callboard.toml", '[agents."*"]\ndenied_tools = ["Bash"]'),
        ("callboard.toml", "[agents.a]\nread_only = true"),
        ("callboard.toml", '[tools]\ndeny = ["Bash(git push *)"]'),
        (".claude/settings.json", '{"permissions": {"deny": ["Bash(rm *)"]}}'),
    ],
)
def test_the_projects_limits_are_the_agents(origin, copy, write, path, text):
    origin("tools: Read, Bash", path=".claude/agents/a.md")
    write(path, text)

    assert copy("copilot")["tools"] == ["read"]


def test_opencode_gets_only_denials_where_they_say_it_all(origin, copy):
    origin("disallowedTools: WebFetch, Bash(git push:*), mcp__db__drop", "visibility: internal")

    written = copy("opencode")

    assert written["permission"] == {
        "bash": {"git push*": "deny"},
        "webfetch": "deny",
        "db_drop": "deny",
    }
    assert written["mode"] == "subagent"


def test_opencodes_allow_lifts_no_rule_of_the_project(origin, copy, write):
    origin("tools: Read, Bash, WebFetch, Edit, Write")
    rules = {"bash": {"rm *": "deny", "git *": "ask"}, "webfetch": "deny", "edit": "ask"}
    write("opencode.json", json.dumps({"permission": rules}))

    permission = copy("opencode")["permission"]

    assert json.dumps(permission) == json.dumps(  # The order matters.
        {
            "*": "deny",
            "read": {"*": "allow", "*.env": "deny", "*.env.*": "deny"},
            "edit": "ask",
            "bash": {"*": "allow", "git *": "ask", "rm *": "deny"},
            "webfetch": "deny",
        }
    )


def test_opencode_still_asks_and_its_star_crosses_no_folder_that_ours_does_not(origin, copy):
    origin("tools: Bash, Edit(src/*.py), Write(src/*.py)")
    assert copy("opencode")["permission"] == {"*": "deny", "bash": "allow"}

    origin("permission: {bash: ask}", "mode: all")
    assert copy("opencode")["permission"] == {"bash": "ask"}

    origin("permission: ask", "mode: all")
    assert copy("opencode")["permission"]["edit"] == "ask"
    assert ("permission", "dropped") in copy("claude")["losses"]


@pytest.mark.parametrize(
    ("tool", "name", "lines", "body", "reason"),
    [
        ("claude", "a", ["tools: []"], "Go.", "no tool"),
        ("claude", "a", ["hooks: {PreToolUse: [{matcher: Bash}]}"], "Go.", "hooks may block"),
        ("kiro", "plan", [], "Go.", "built in"),
        ("copilot", "a", [], "a" * 30_001, "30,000"),
        ("opencode", "build", [], "Go.", "built in"),
        ("gemini", "a", [], "cd ${HOME}", "${HOME}"),
        ("codex", "explorer", [], "Go.", "built in"),
        ("codex", "a", ["readonly: true"], "Go.", "read-only"),
        ("codex", "a", [], "", "needs a prompt"),
        ("cursor", "a", ["tools: Read"], "Go.", "fetch_url"),
        ("skills", "a", ["tools: Read"], "Go.", "would gain"),
        ("skills", "a", [], "See !`rm x`", "would be run"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_what_cannot_be_made_safe_takes_allow_loss(
    origin, export, project, tool, name, lines, body, reason
):
    origin(*lines, name=name, body=body)
    origin(name="fine")

    refused, allowed = export("--to", tool), export("--to", tool, "--allow-loss")

    assert (refused["status"], [each["agent"] for each in refused["written"]]) == (
        1,
        ["project:fine"],
    )
    assert reason in refused["refused"][0]["reason"]
    assert allowed["status"] == 0
    [entry] = [each for each in allowed["written"] if each["changed"]]
    assert "unsafe" in {each["kind"] for each in entry["losses"]}
    text = (project / entry["path"]).read_text()
    assert [each for each in ("${HOME}", "!`", "allowed-tools", "hooks") if each in text] == []


def test_codex_and_cursor_use_their_one_switch(origin, export, project):
    origin("disallowedTools: Bash", "model: gpt-5")

    assert export("--to", "codex,cursor")["status"] == 0

    codex = tomllib.loads((project / ".codex/agents/a.toml").read_text())
    assert (codex["features"], codex["model"]) == ({"shell_tool": False}, "gpt-5")
    assert "readonly: true" in (project / ".cursor/agents/a.md").read_text()


def test_a_skill_keeps_its_own_allowed_tools_unless_it_has_another_limit(origin, copy, write):
    origin("allowed-tools: Read Bash(git:*)", path="team/skills/a/SKILL.md")
    assert copy("skills")["allowed-tools"] == "Read Bash(git:*)"

    write("callboard.toml", '[agents.a]\ndenied_tools = ["Bash"]')
    assert "allowed-tools" not in copy("skills", "--allow-loss")
    assert copy("claude")["tools"] == "Read"  # As an agent, which can hold the limit.


def test_a_skill_would_fill_arguments(origin, copy):
    origin(body="Run echo $1.")

    assert copy("skills")["losses"] == {("instructions", "dropped")}


@pytest.mark.parametrize(
    ("tool", "variable"),
    [
        ("claude", "${B}"),
        ("copilot", "${{ secrets.COPILOT_MCP_B }}"),
        ("gemini", "${B}"),
        ("kiro", "${B}"),
    ],
)
def test_secrets_become_the_targets_placeholders(origin, export, project, tool, variable):
    origin(SERVER)

    outcome = export("--to", tool)

    text = (project / outcome["written"][0]["path"]).read_text()
    assert f"A: {variable}" in text
    assert "GH_TOKEN".join(variable.rsplit("B", 1)) in text
    secrets = ("hunter22", "s3cret", "pw123", "pa55word", "Bearer abc")
    assert [each for each in secrets if each in text + str(outcome)] == []


def test_a_named_server_is_looked_up_for_the_tools_that_cannot(origin, copy, write):
    origin("mcpServers: [db]")
    write(".mcp.json", '{"mcpServers": {"db": {"command": "db"}}}')

    assert copy("claude")["mcpServers"] == ["db"]
    assert copy("gemini")["mcp_servers"] == {"db": {"command": "db"}}


def test_a_model_is_translated_through_an_alias(origin, copy, write):
    origin("model: sonnet")
    write("callboard.toml", '[models]\naliases = { sonnet = "anthropic:claude-sonnet-4-5" }')

    models = {tool: copy(tool).get("model") for tool in ("claude", "copilot", "opencode", "kiro")}

    assert [*models.values()] == [
        "sonnet",
        "Claude Sonnet 4.5",
        "anthropic/claude-sonnet-4-5",
        "claude-sonnet-4.5",
    ]
    assert copy("gemini")["losses"] == {("model", "dropped")}


def test_copilot_keeps_audiences_and_handoffs(origin, copy):
    origin(
        "disable-model-invocation: true", "handoffs: [{label: Go, agent: Next One, prompt: Now.}]"
    )

    written = copy("copilot")

    assert written["disable-model-invocation"] is True
    assert written["handoffs"] == [{"label": "Go", "agent": "next-one", "prompt": "Now."}]
    assert copy("claude")["losses"] == {("audience", "dropped"), ("handoffs", "dropped")}


def test_a_plugin_adds_a_target_that_cannot_widen_by_mistake(install, origin, export, project):
    install(
        "acme",
        """
        from callboard import AgentWriter, hookimpl

        @hookimpl
        def callboard_agent_writers():
            yield AgentWriter("plain", ".plain/{name}.txt", lambda copy: copy.instructions, comment="// {}")
            yield AgentWriter("listing", ".listing/{name}.txt", lambda copy: str(copy.tools),
                              keys=["tools"], tools={"view": ["read_file"], "sh": ["run_command"]})
            yield AgentWriter("broken", ".broken/{name}.txt", lambda copy: 1 / 0)
        """,
    )
    origin("tools: Read, Bash(git diff:*)")
    origin(name="free")

    outcome = export("--to", "plain,listing,broken")

    assert [(each["tool"], each["agent"]) for each in outcome["refused"]] == [
        ("plain", "project:a"),
        ("broken", "project:a"),
        ("broken", "project:free"),
    ]
    assert (project / ".listing/a.txt").read_text().endswith("\n['view']")
    assert (project / ".plain/free.txt").read_text().startswith("// Generated by")
    assert export("--to", "listing", "--check")["status"] == 0


def test_a_denial_of_other_folders_is_kept_or_the_agent_is_refused(origin, export, project):
    origin("mode: all", "permission: {external_directory: deny}")

    outcome = export("--to", "claude,cursor,opencode")

    assert [each["tool"] for each in outcome["refused"]] == ["claude", "cursor"]
    assert all("external_directory" in each["reason"] for each in outcome["refused"])
    text = (project / ".opencode/agents/a.md").read_text()
    assert "external_directory: deny" in text or "'*': deny" in text
