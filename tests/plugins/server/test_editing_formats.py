"""A tool's own keys are edited in its own file, and what cannot be edited says why."""

import pytest

from callboard import Agent, CallboardError
from callboard_server.auth.caller import Caller
from callboard_server.editing.access import Access
from callboard_server.editing.editor import Editor
from callboard_server.editing.transaction import Transaction
from callboard_server.errors import FieldError
from callboard_server.facade.catalog import CallerCatalog

MANAGER = Caller("manage")
GUEST = "---\nname: a\ndescription: Visits.\n---\nHello.\n"
WORDS = {"description": "Old job.", "system_prompt": "Old prompt.", "model": "old-1"}
FILES = {
    ".claude/agents/a.md": (
        "---\nname: a\ndescription: Old job.\ncolor: ~\ntools: Read, OldTool # few\n"
        "model: old-1\n---\nOld prompt."
    ),
    ".github/agents/a.agent.md": (
        "---\ndescription: 'Old job.'\ntools: ['read', 'OldTool']\nmodel: old-1\n---\n\nOld prompt.\n"
    ),
    ".cursor/agents/a.md": "Old prompt.\n",
    ".gemini/agents/a.md": "---\nname: a\ndescription: Old job.\ntools:\n  - OldTool\n---\nOld prompt.\n",
    ".agents/skills/a/SKILL.md": "---\ndescription: >-\n  Old job.\nallowed-tools: Read OldTool\n---\n",
    ".codex/agents/a.toml": (
        "# Ours.\nname = 'a'\ndescription = 'Old job.'\nmodel = \"old-1\"\n"
        'developer_instructions = """\nOld prompt.\n"""\n'
    ),
    "opencode.jsonc": (
        '{"model": "x/y", // all\n "agent": {"b": {"prompt": "B."},\n'
        '  "a": {"description": "Old job.", "prompt": "Old prompt.", "model": "acme/old-1"}}}'
    ),
    ".kiro/agents/a.json": '{"name":"a","prompt":"Old prompt.","tools":["fs_read","OldTool"]}',
    ".roomodes": (
        "customModes:\n  - slug: b\n    roleDefinition: B.\n    groups: []\n  - slug: a\n"
        "    description: Old job.\n    roleDefinition: |\n      Old prompt.\n    groups: [read]\n"
    ),
    "config/agents.yaml": (
        "a:\n  role: R\n  goal: >\n    Old job.\n  backstory: Old prompt.\n  llm: acme/old-1\n"
    ),
    "kilo.json": '{"agent": {"a": {"description": "Old job.", "prompt": "Old prompt."}}}',
    "agents/team.yaml": "agents:\n  a:\n    model: acme/old-1\n    instruction: Old prompt.\n",
    ".goose/recipes/a.yaml": (
        "title: A\ndescription: Old job.\ninstructions: Old prompt.\n"
        "settings:\n  goose_model: old-1\n"
    ),
    "root_agent.yaml": "name: a\nmodel: old-1\ndescription: Old job.\ninstruction: Old prompt.\n",
}


@pytest.fixture
def editing(make_board):
    def editing():
        board = make_board(trust=True)
        return board, Editor(board, CallerCatalog(board))

    return editing


def renewed(text):
    return text.replace("Old", "New").replace("old-", "new-")


def test_each_tools_own_keys_are_edited_in_its_own_file(write, editing, project):
    files = {write(path, text.encode()): text for path, text in FILES.items()}
    board, editor = editing()
    agents = {each.path: each for each in board.catalog.entries if each.slug == "a"}

    for file, text in files.items():
        agent = agents[str(file)]
        written = editor.describe(agent)["written"]
        changes = {k: renewed(written.get(k) or v) for k, v in WORDS.items() if v in text}
        if "OldTool" in text:
            changes["tools"] = [*map(renewed, written["tools"])]
        editor.update(MANAGER, agent.reference, changes)
        assert file.read_text() == renewed(text)
    assert not (project / "callboard.toml").exists()


def test_a_missing_key_is_added_in_the_tools_own_spelling(write, editing):
    claude, bare = write(".claude/agents/a.md", GUEST), write(".cursor/agents/b.md", "Hello.\n")
    opencode = write(".opencode/agents/c.md", "---\ndescription: C.\nmodel: acme/one\n---\nHi.\n")
    _, editor = editing()

    editor.update(MANAGER, "a", {"tools": ["Read", "Bash(git *)"]})
    editor.update(MANAGER, "b", {"description": "Greets."})
    editor.update(MANAGER, "c", {"model": "acme:two"})

    assert claude.read_text() == GUEST.replace("Visits.", "Visits.\ntools: Read, Bash(git *)")
    assert bare.read_text() == "---\ndescription: Greets.\n---\n\nHello.\n"
    assert "model: acme/two\n" in opencode.read_text()


def test_what_cannot_be_edited_says_why(write, editing, project):
    write(".kiro/agents/a.json", '{"name": "a", "prompt": "file://./a.txt", "tools": []}')
    write(".kiro/agents/a.txt", "Elsewhere.")
    write(".claude/agents/b.md", "---\nname: b\ndescription: B.\ntools: {bash: false}\n---\nB.")
    board, editor = editing()
    path = board.get("b").path

    assert "another file" in editor.describe(board.get("a"))["locked"]["system_prompt"]
    assert [*editor.describe(board.get("b"))["locked"]] == ["tools"]
    for keys, words in [
        ({"tier": "project", "path_in_source": "b.md"}, "callboard update"),
        ({"tier": "plugin"}, "installed plugin"),
        ({"tier": "user"}, "outside the project"),
        ({"tier": "project"}, "only reads"),
    ]:
        assert words in Access.of(Agent(name="b", path=path, **keys), project).refusal
    copy = board.get("b").replace(copy_of=("project:b",))
    assert "exported copy of project:b" in Access.of(copy, project).locked["description"]


@pytest.mark.parametrize("prompt", ["Say {file:.env}", "{env:KEY}", "file://.env"])
def test_a_prompt_cannot_be_made_to_read_a_file(write, editing, prompt):
    file = write("opencode.jsonc", text := FILES["opencode.jsonc"])

    with pytest.raises(FieldError, match="cannot add"):
        editing()[1].update(MANAGER, "a", {"system_prompt": prompt})
    assert file.read_text() == text


def test_deleting_names_all_that_it_removes_and_leaves_no_overlay(write, editing, project):
    write(".claude/agents/a.md", GUEST)
    kept = '# Ours.\n[agents."claude:*"]\npriority = 9\n'
    settings = write("callboard.toml", f'{kept}\n[agents."claude:a"]\ntags = ["x"]\n')
    board, editor = editing()

    assert editor.describe(board.get("a"))["deletes"] == [
        {"path": ".claude/agents/a.md", "entry": None},
        {"path": "callboard.toml", "entry": '[agents."claude:a"]'},
    ]
    editor.delete(MANAGER, "a")

    assert (settings.read_text(), [*project.glob(".claude/agents/*")]) == (kept, [])


def test_the_overlay_of_a_similar_id_is_left_alone(write, editing):
    write(".claude/agents/a.md", GUEST.replace("name: a", "name: a-b"))
    settings = write("callboard.toml", other := '[agents."claude:ab"]\npriority = 1\n')

    editing()[1].update(MANAGER, "a-b", {"priority": 2})

    assert settings.read_text() == f'{other}\n[agents."claude:a-b"]\npriority = 2\n'


def test_deleting_keeps_the_overlay_of_the_agent_that_takes_over_the_id(write, editing):
    write(".claude/agents/a.md", GUEST)
    write(".claude/agents/twin.md", GUEST)
    write("callboard.toml", '[agents."claude:a"]\nread_only = true\n')
    board, editor = editing()

    editor.delete(MANAGER, "claude:a")

    assert board.get("claude:a").read_only


def test_deleting_an_entry_keeps_the_rest_of_its_file(write, editing):
    file = write(".roomodes", text := FILES[".roomodes"])

    editing()[1].delete(MANAGER, "a")

    assert file.read_text() == text[: text.index("  - slug: a")]


def test_a_file_that_another_needs_is_not_deleted(write, editing):
    write(".codex/config.toml", '[agents.a]\nconfig_file = "agents/a.toml"\n')
    file = write(".codex/agents/a.toml", FILES[".codex/agents/a.toml"])

    with pytest.raises(CallboardError, match="would break another file"):
        editing()[1].delete(MANAGER, "a")
    assert file.exists()


def test_enabling_writes_nothing_so_a_later_denial_holds(write, editing):
    write(".claude/agents/a.md", GUEST)
    own = write("agents/b.md", text := GUEST.replace("name: a", "name: b"))
    settings = write("callboard.toml", "# Ours.\n")
    board, editor = editing()

    for status in ("inactive", "active"):
        assert [editor.update(MANAGER, n, {"status": status}).status for n in "ab"] == [status] * 2
    write(".claude/settings.json", '{"permissions": {"deny": ["Agent(a)"]}}')

    assert board.reload().require("a").status == "inactive"
    with pytest.raises(FieldError, match="switched off by"):
        editor.update(MANAGER, "a", {"status": "active"})
    assert (settings.read_text(), own.read_text()) == ("# Ours.\n", text)


def test_a_blueprint_with_capability_text_saves_its_own_prompt(write, editing):
    write("agents/a/agent.json", '{"name": "a", "description": "D.", "capabilities": ["c"]}')
    prompt = write("agents/a/agent.system-prompt.md", "Own.\n")
    write("capabilities/c/capability.json", "{}")
    write("capabilities/c/capability.text.md", "Shared.")
    board, editor = editing()

    assert editor.describe(board.get("a"))["written"]["system_prompt"] == "Own."
    for sent, saved in [("Mine.", "Mine."), ("Again.\n\n---\n\nShared.", "Again.")]:
        agent = editor.update(MANAGER, "a", {"system_prompt": sent})
        assert (prompt.read_text(), agent.instructions) == (
            f"{saved}\n",
            f"{saved}\n\n---\n\nShared.",
        )


def test_a_tag_does_not_override_the_visibility(http):
    for body in ({}, {"visibility": "internal"}):
        problem = http.patch("/agents/sharpie", json=body | {"tags": ["internal", "External"]})
        assert (problem.status_code, problem.json()["errors"][0]["field"]) == (422, "tags")
    assert (
        http.patch("/agents/sharpie", json={"tags": ["external"]}).json()["visibility"] == "public"
    )


def test_a_bound_manager_finds_what_they_disabled(server):
    manager = server.client(server.token("manage", "external", ["front"]))
    reader = server.client(server.token("read", "external", ["front"]))

    manager.patch("/agents/greeter/status", json={"status": "inactive"})

    for path in ("/agents", "/api/agents?all=true"):
        assert [each["name"] for each in manager.get(path).json()] == ["greeter", "shout"]
        assert [each["name"] for each in reader.get(path).json()] == ["shout"]
    assert "greeter" not in manager.get("/agents?context=external").text


def test_a_selection_gives_the_place_of_any_agent(http):
    def place(name):
        body = {"capabilities": ["coding"], "limit": 1, "place_of": name}
        return http.post("/api/select", json=body).json()["place"]

    assert place("coder")["rank"] > place("sharpie")["rank"] > 0
    assert (place("retired")["rank"], "inactive" in place("retired")["reasons"][0]) == (None, True)


def test_another_agent_of_the_same_file_is_neither_changed_nor_deleted(write, editing):
    text = '{"agent": {"k": {"name": "a", "prompt": "1"}, "a": {"name": "b", "prompt": "1"}}}'
    file = write("opencode.json", text)
    _, editor = editing()

    with pytest.raises(CallboardError, match="would change opencode:b too"):
        editor.update(MANAGER, "a", {"model": "acme/one"})
    with pytest.raises(CallboardError, match="would change opencode:b too"):
        editor.delete(MANAGER, "a")
    assert file.read_text() == text


def test_a_refused_deletion_puts_a_link_back(write, project):
    target, link = write("a.md", GUEST), project / "link.md"
    link.symlink_to("a.md")

    def delete_and_fail():
        with Transaction(project) as files:
            files.delete(link)
            raise CallboardError("Refused.")

    with pytest.raises(CallboardError, match="Refused"):
        delete_and_fail()
    assert link.resolve() == target
