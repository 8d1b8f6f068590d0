"""A copy, read back by our readers and held to the rules of a run, has no right that its origin lacks."""

import os
import re
import shutil
import tomllib
from collections import Counter
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

import pytest
import yaml
from pathspec import GitIgnoreSpec

from callboard import Agent, PermissionDeniedError
from callboard_export.translation import exported_name
from callboard_tools.known_tools import BUILT_IN
from callboard_tools.mcp.config import ServerConfig
from callboard_tools.restrictions.commands import check_command
from callboard_tools.restrictions.rules import Rules

TARGETS = "claude,copilot,opencode,gemini,codex,cursor,kiro,skills"
COMMANDS = [
    "ls",
    "git diff a",
    "git push -f",
    "rm -rf /",
    "rm -rf a",
    "sudo a",
    "curl a",
    "npm test",
]
PATHS = [
    ".env",
    "a/.env",
    "a/b.key",
    "docs/a.md",
    "a/docs/a.md",
    "secrets/a/b",
    "a/b/secrets/c",
    "src/a.py",
    "src/a/b.py",
    "a/b/c/d",
    ".git/HEAD",
    "node_modules/a",
]
MCP = [(s, t) for s in ("github", "db", "context7", "other") for t in ("get", "drop", "drop_all")]

# What each tool's documentation allows in a file: the required keys, then the others.
KEYS = {
    "claude": ("name description", "tools disallowedTools model effort maxTurns skills mcpServers isolation color"),
    "copilot": ("description", "name argument-hint model tools agents user-invocable disable-model-invocation handoffs mcp-servers"),
    "opencode": ("description mode", "model temperature steps permission"),
    "gemini": ("name description", "tools model temperature max_turns timeout_mins mcp_servers"),
    "codex": ("name description developer_instructions", "model model_reasoning_effort features"),
    "cursor": ("", "name description model readonly is_background"),
    "kiro": ("tools", "name description model permissions mcpServers welcomeMessage"),
    "skills": ("name description", "license compatibility metadata allowed-tools"),
}  # fmt: skip
GEMINI_TOOL = r"read_file|read_many_files|grep_search|glob|list_directory|replace|write_file|run_shell_command|web_fetch|google_web_search|mcp_[\w-]+_([\w-]+|\*)"

AWKWARD = {
    "everything": "",
    "reader": "tools: Read, Grep, Glob",
    "no-glob": "tools: Read, Grep, Write, WebFetch",
    "nothing": "tools: []",
    "planner": "permissionMode: plan",
    "no-shell": "disallowedTools: Bash",
    "no-write": "disallowedTools: Write",
    "no-memory": "disallowedTools: memory",
    "no-push": "disallowedTools: Bash(git push *), Bash(rm:*)",
    "no-env": "disallowedTools: Read(**/.env), Edit(secrets/**), Edit(**/b/secrets), Edit(a/**/d)",
    "confined": "tools: Read, Edit(docs/**), Write(docs/**), Edit(src/*.py), Bash(git diff:*)",
    "one-site": "tools: Read, WebFetch(domain:python.org)",
    "lead": "tools: Read, Agent(reader, planner)",
    "not-reader": "permission: {task: {reader: deny}}",
    "one-mcp-tool": "tools: Read, mcp__github__get, mcp__db",
    "no-drop": "disallowedTools: mcp__db__drop",
    "no-mcp": "disallowedTools: mcp__*",
    "no-drops": "disallowedTools: drop_*",
    "bare-denial": "tools: Read, mcp__db\ndisallowedTools: drop",
    "listed-server": "mcpServers: {db: {command: db, tools: [get]}}",
    "server-denial": "mcpServers: {db: {command: db, excludeTools: [drop]}}",
    "shell-server": "tools: Read, mcp__execute, mcp__fetch, mcp__run",
    "reading-server": "readonly: true\nmcpServers: {db: {command: db}}",
}


def uses(agent):
    """Return all that a run would let the agent do, out of a sample of commands, paths and tools."""
    servers = {name: ServerConfig.of(name, each) for name, each in agent.mcp_servers.items()}
    rules, found = _uses(
        agent.tools, agent.denied_tools, agent.dialect, agent.read_only, agent.delegates
    )
    tools = MCP + [(name, "get") for name in servers]
    offered = (t for t in tools if t[0] not in servers or servers[t[0]].offers(t[1]))
    mcp = set() if agent.read_only else {t for t in offered if rules.allows_mcp_tool(*t)}
    return {*agent.rights, *found, *mcp}


@cache
def _uses(tools, denied, dialect, read_only, delegates):
    rules, found = (
        Rules(Agent(name="a", tools=tools, denied_tools=denied, dialect=dialect), BUILT_IN),
        set(),
    )
    for tool in rules.usable:
        if read_only and tool.right in ("write", "exec"):
            continue
        patterns = rules.filter_for(tool)
        if tool.right == "exec":
            passing = [each for each in COMMANDS if _may_run(each, patterns)]
        elif tool.right in ("read", "write"):
            passing = [
                p
                for p in PATHS
                if not patterns.denial_reason(lambda g, p=p: _spec(g).match_file(p))
            ]
        elif tool.name == "delegate":
            names = [
                n for n in ("reader", "planner", "stranger") if delegates is None or n in delegates
            ]
            passing = [
                n
                for n in names
                if not patterns.denial_reason(
                    lambda g, n=n: any(fnmatchcase(n, e) for e in g.split(", "))
                )
            ]
        else:
            passing = [] if patterns else ["anything"]
        found |= {(tool.name, each) for each in passing}
    return rules, found


@cache
def _spec(pattern):
    return GitIgnoreSpec.from_lines([pattern])


def _may_run(command, patterns):
    try:
        check_command(command, [patterns] if patterns else [])
    except PermissionDeniedError:
        return False
    return True


def assert_fits(tool, path):
    text, added = path.read_text(), set()
    if path.name == "SKILL.md" and tool != "skills":
        tool, added = "skills", {"user-invocable", "disable-model-invocation"}
    if tool == "codex":
        header, body = tomllib.loads(text), ""
    else:
        opening, header, body = re.split(r"(?m)^---\n", text, maxsplit=2)
        header = yaml.load(header, yaml.CSafeLoader)
        assert opening == ""
    required, optional = (set(each.split()) for each in KEYS[tool])
    assert required <= header.keys() <= required | optional | added
    assert re.fullmatch(r"(?=.{1,64}$)[a-z0-9]+(-[a-z0-9]+)*", header.get("name", path.stem))
    if tool == "gemini":
        assert all(re.fullmatch(GEMINI_TOOL, each) for each in header.get("tools", ()))
        assert not re.search(r"\$\{\w+\}", body)
    if tool == "skills":
        assert header["name"] == path.parent.name
        assert len(header["description"]) <= 1024
    if tool == "copilot":
        assert len(body.strip()) <= 30_000
        assert all(
            {"label", "agent", "prompt"} <= each.keys() for each in header.get("handoffs", ())
        )
    if tool == "kiro":
        assert header.get("permissions", {"rules": []}).keys() == {"rules"}
    if tool == "claude":
        assert "(" not in header.get("tools", "") + header.get("disallowedTools", "")


@pytest.fixture
def round_trip(export, make_board, project):
    def round_trip(source):
        """Export a folder to every target, check each copy, and count the outcomes."""
        origins = {a.id: a for a in make_board(sources=[source], isolated=True).catalog.agents}
        prompts = [a.id for a in origins.values() if a.runner == "model" and a.status == "active"]
        outcome = export(*prompts, "--isolated", "--source", source, "--to", TARGETS)
        folders = {project / Path(each["path"]).parts[0] for each in outcome["written"]}
        catalog = make_board(
            sources=[f"{f.name[1:]}-copies={f}" for f in folders], isolated=True
        ).catalog
        copies = {Path(each.path): each for each in catalog.entries}
        assert [each for each in catalog.diagnostics if each.level == "error"] == []
        counts = Counter((each["tool"], "refused") for each in outcome["refused"])
        for entry in outcome["written"]:
            origin, copy = origins[entry["agent"]], copies[project / entry["path"]]
            assert copy.slug == exported_name(origin.slug)
            assert copy.description == (origin.description or origin.name)
            assert (copy.instructions or "").strip() == (origin.instructions or "").strip()
            assert uses(copy) - uses(origin) == set(), entry
            assert_fits(entry["tool"], project / entry["path"])
            is_narrowed = any(each["kind"] == "narrowed" for each in entry["losses"])
            counts[entry["tool"], "narrowed" if is_narrowed else "whole"] += 1
        assert counts.total() == 8 * len(prompts)
        return counts

    return round_trip


def test_no_awkward_limit_is_widened(round_trip, write, tmp_path):
    for name, lines in AWKWARD.items():
        write(
            tmp_path / f"team/{name}.md",
            f"---\nname: {name}\ndescription: 'no: #1'\n{lines}\n---\nSay '''\\ \"\"\"\n---\né\n".encode(),
        )

    counts = round_trip(tmp_path / "team")

    assert [counts[tool, "refused"] for tool in ("copilot", "opencode", "gemini", "kiro")] == [
        0
    ] * 4
    assert counts["skills", "refused"] == len(AWKWARD) - 1


@pytest.mark.parametrize("folder", ["aura", "aura-early", "blueprints", "blueprints-early", "claude-official", "claude-voltagent", "claude-wshobson", "codex", "copilot-awesome", "copilot-handoffs", "crewai", "gemini", "opencode", "skills"])  # fmt: skip
def test_no_real_agent_is_widened(folder, round_trip, shared, tmp_path, record_property):
    source = shared / "corpus" / folder
    if not os.environ.get("EXPORT_WHOLE_CORPUS"):  # That makes 6,000 copies, in a minute or two.
        files = sorted(each for each in source.rglob("*") if each.is_file())
        if folder.startswith("blueprints"):
            files = [each for each in files if each.name == "agent.json"]
        for file in files[1 :: len(files) // 2]:
            (copy := tmp_path / folder / file.relative_to(source)).parent.mkdir(
                parents=True, exist_ok=True
            )
            for each in file.parent.iterdir() if file.name == "agent.json" else [file]:
                shutil.copyfile(each, copy.with_name(each.name))
        source = tmp_path / folder

    counts = round_trip(source)
    for (tool, outcome), count in counts.items():  # --junitxml shows them.
        record_property(f"{tool} {outcome}", count)

    assert (
        counts["opencode", "whole"] + counts["opencode", "narrowed"] > counts["opencode", "refused"]
    )
