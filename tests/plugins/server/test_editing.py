import json
import tomllib
from concurrent.futures import ThreadPoolExecutor

import pytest

HEADER = """\
---
# Owned by the data team.
name: tuner
description: 'Tunes queries.'   # keep it short
tags:
  - sql    # the main one
  - old
model: sonnet
# Read by the wiki.
x-owner: {team: data}
---

Tune the query.
"""


@pytest.fixture
def trusting(make_board, serve):
    """Serve the project as it stands, trusted with everything."""
    return lambda **options: serve(make_board(trust=True, **options)).client()


def test_an_agent_is_created_changed_switched_off_and_deleted(trusting, project):
    http = trusting()
    new = {
        "name": "Jira_Researcher",
        "description": "Reads Jira: fast.\nAnd well.",
        "system_prompt": "Be brief.",
        "visibility": "internal",
        "tags": ["jira", "on"],
        "capabilities": ["python-coding"],
        "priority": 20,
        "model": "ollama:qwen2.5-coder:7b",
        "tools": ["Read"],
        "skills": ["triage"],
        "mcp_servers": {"jira": {}},
    }

    created = http.post("/agents", json=new)
    url = created.headers["Location"]

    assert (created.status_code, url) == (201, "/agents/project:jira-researcher")
    spelt = {
        "tags": ["jira", "on", "internal"],
        "capabilities": ["coding"],
        "languages": ["python"],
    }
    assert http.get(url).json().items() >= (new | spelt).items()
    assert http.post("/agents", json=new).status_code == 409
    changed = http.patch(url, json={"visibility": "public", "tools": None, "skills": []}).json()
    assert [changed[key] for key in ("tags", "tools", "skills")] == [
        ["jira", "on", "external"],
        None,
        None,
    ]
    assert http.patch(f"{url}/status", json={"status": "inactive"}).json()["status"] == "inactive"
    assert "Jira" not in http.get("/agents?context=external").text
    assert not (project / "callboard.toml").exists()
    assert [http.delete(url).status_code for _ in range(2)] == [204, 404]
    assert not any((project / "agents").iterdir())


def test_a_bad_name_or_field_is_named(trusting, project):
    http = trusting()

    for name in ("../up", "", "-x", "a b", "x" * 61):
        assert http.post("/agents", json={"name": name, "description": "D."}).status_code == 400
    errors = http.post("/agents", json={"name": "a", "priority": "high"}).json()["errors"]
    assert {each["field"] for each in errors} == {"description", "priority"}
    assert not (project / "agents").exists()


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_an_edit_keeps_comments_unknown_keys_and_line_ends(write, trusting, line_end):
    file = write("agents/tuner.md", HEADER.replace("\n", line_end).encode())

    trusting().patch("/agents/tuner", json={"tags": ["sql", "new"], "model": "haiku"})

    expected = HEADER.replace("- old", "- new").replace("sonnet", "haiku")
    assert file.read_bytes() == expected.replace("\n", line_end).encode()


def test_removing_a_key_keeps_the_comment_below_it(write, trusting):
    file = write("agents/tuner.md", HEADER)

    trusting().patch("/agents/tuner", json={"model": None, "system_prompt": "Index it."})

    expected = HEADER.replace("model: sonnet\n", "").replace("Tune the query.", "Index it.")
    assert file.read_text() == expected


def test_a_change_since_the_agent_was_read_is_detected(write, trusting):
    file, http = write("agents/tuner.md", HEADER), trusting()
    read = {"If-Match": http.get("/agents/tuner").headers["ETag"]}
    file.write_text(by_hand := HEADER.replace("the query", "the index"))

    assert http.patch("/agents/tuner", json={"priority": 1}, headers=read).status_code == 412
    assert http.delete("/agents/tuner", headers=read).status_code == 412
    assert file.read_text() == by_hand


def test_of_editors_who_read_the_same_version_one_wins(write, trusting):
    write("agents/tuner.md", HEADER)
    http = trusting()
    read = {"If-Match": http.get("/agents/tuner").headers["ETag"]}

    def edit(priority):
        return http.patch("/agents/tuner", json={"priority": priority}, headers=read).status_code

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(edit, range(4))) == [200, 412, 412, 412]


def test_labels_of_another_tools_file_go_to_the_overlay(write, trusting):
    file = write(".claude/agents/tuner.md", HEADER)
    settings = write("callboard.toml", "# Ours.\n[limits]\nnesting = 50  # plenty\n")
    http = trusting()
    labels = {"tags": ["sql", "old", "new"], "visibility": "internal", "priority": 7}

    changed = http.patch("/agents/tuner", json=labels | {"description": "Tunes queries."}).json()
    http.patch("/agents/tuner/status", json={"status": "inactive"})

    assert (changed["priority"], changed["tags"]) == (7, ["sql", "old", "new", "internal"])
    assert settings.read_text().startswith("# Ours.\n[limits]\nnesting = 50  # plenty\n")
    assert tomllib.loads(settings.read_text())["agents"] == {
        "claude:tuner": labels | {"tags": ["new"], "status": "inactive"}
    }
    assert file.read_text() == HEADER
    assert http.patch("/agents/tuner", json={"tags": ["sql"]}).json()["visibility"] == "all"
    assert file.read_text() == HEADER.replace("  - old\n", "")


def test_a_coded_agent_is_switched_off_in_the_overlay(http, project):
    assert http.patch("/agents/shout/status", json={"status": "inactive"}).status_code == 200

    assert (
        project / "callboard.toml"
    ).read_text() == '[agents."local:shout"]\nstatus = "inactive"\n'
    assert http.post("/api/runs", json={"agent": "shout", "task": "x"}).status_code == 422


def test_an_edit_holds_although_an_overlay_had_the_last_word(write, trusting):
    write("agents/tuner.md", HEADER)
    write("callboard.toml", '[agents."project:*"]\npriority = 10\n')

    assert trusting().patch("/agents/tuner", json={"priority": 20}).json()["priority"] == 20


def test_a_blueprint_is_edited_in_its_own_files(write, trusting):
    blueprint = {"name": "scout", "description": "Looks.", "visibility": "public", "x": [1]}
    file = write(".agent-orchestrator/agents/scout/agent.json", json.dumps(blueprint, indent=4))
    http = trusting()
    changes = {"visibility": "internal", "system_prompt": "Look.", "capabilities": ["review"]}

    changed = http.patch("/agents/scout", json=changes | {"status": "inactive"}).json()

    assert changed.items() >= changes.items()
    assert file.read_text() == json.dumps(blueprint | {"visibility": "internal"}, indent=4)
    assert file.with_name(".disabled").exists()
    assert http.patch("/agents/scout", json={"system_prompt": "${env.KEY}"}).status_code == 403
    assert http.delete("/agents/scout").status_code == 204
    assert not file.parent.exists()


def test_a_request_cannot_write_anything_that_the_server_would_start(write, trusting, project):
    text = "---\nname: db\nmcpServers:\n  db: {command: db-server}\n---\nQuery.\n"
    file, http = write("agents/db.md", text), trusting()

    for change in [
        {"mcp_servers": {"db": {"command": "other"}}},
        {"mcp_servers": {"web": {"url": "http://127.0.0.1:1"}}},
        {"script": "run.sh"},
        {"hooks": {}},
    ]:
        assert http.patch("/agents/db", json=change).status_code == 403
        assert (
            http.post("/agents", json={"name": "n", "description": "D."} | change).status_code
            == 403
        )
    assert [each.read_text() for each in (project / "agents").iterdir()] == [text]

    known = http.get("/agents/db").json()["mcp_servers"]
    smuggled = "A.\nmcpServers: {x: {command: other}}\n---\nhooks: {}"
    body = {"mcp_servers": known, "description": smuggled, "system_prompt": f"---\n{smuggled}"}
    assert http.patch("/agents/db", json=body).json().items() >= body.items()
    assert http.patch("/agents/db", json={"mcp_servers": known | {"docs": {}}}).status_code == 200
    assert "db: {command: db-server}" in file.read_text()


def test_a_secret_of_an_mcp_server_is_never_told_and_survives_an_edit(write, trusting):
    server = "db: {command: db, env: {DB_TOKEN: s3cret}}"
    file = write("agents/db.md", f"---\nname: db\nmcpServers:\n  {server}\n---\nQuery.\n")
    http = trusting()
    known = http.get("/agents/db").json()["mcp_servers"]

    changed = http.patch("/agents/db", json={"mcp_servers": known | {"docs": {}}})

    assert (changed.status_code, server in file.read_text()) == (200, True)
    assert "s3cret" not in changed.text + http.get("/agents").text


def test_nothing_is_written_outside_the_project(trusting, project, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (outside / "tuner.md").write_text(HEADER)
    (project / "agents").symlink_to(outside)
    http = trusting()

    assert http.post("/agents", json={"name": "n", "description": "D."}).status_code == 403
    assert http.patch("/agents/tuner", json={"description": "Other."}).status_code == 409
    assert [each.read_text() for each in outside.iterdir()] == [HEADER]


def test_an_agent_that_the_server_would_not_list_is_not_left_behind(trusting, project):
    response = trusting(isolated=True).post("/agents", json={"name": "n", "description": "D."})

    assert (response.status_code, "--isolated" in response.text) == (409, True)
    assert not any(project.glob("agents/*"))


def test_a_refusal_names_the_field_that_it_concerns(write, trusting):
    write(".claude/agents/tuner.md", HEADER)
    write("agents/scout/agent.json", '{"name": "scout", "description": "Looks."}')
    http = trusting()

    for method, path, body in [
        ("POST", "/agents", {"name": "a b", "description": "D."}),
        ("POST", "/agents", {"name": "tuner", "description": "D."}),
        ("POST", "/agents", {"parameters_schema": {}, "name": "n", "description": "D."}),
        ("PATCH", "/agents/tuner", {"name": "other"}),
        ("PATCH", "/agents/scout", {"model": "other"}),
        ("PATCH", "/agents/tuner", {"tags": ["external"], "visibility": "internal"}),
        ("PATCH", "/agents/scout", {"mcp_servers": {"db": {"command": "db"}}}),
        ("PATCH", "/agents/scout", {"system_prompt": "${env.KEY}"}),
    ]:
        problem = http.request(method, path, json=body).json()
        assert problem["errors"] == [{"field": next(iter(body)), "message": problem["detail"]}]


def test_a_client_may_send_back_what_it_read_and_nulls_for_the_rest(write, trusting):
    blueprint = {"name": "scout", "description": "Looks.", "parameters_schema": {"type": "object"}}
    write("agents/scout/agent.json", json.dumps(blueprint))
    http = trusting()
    read = http.get("/agents/scout").json()
    new = {"name": "n", "description": "D.", "type": "autonomous"}
    new |= {"mcp_servers": {"db": {"ref": "db"}}} | dict.fromkeys(["tags", "hooks", "demands"])

    changed = http.patch("/agents/scout", json=read | {"description": "Finds."}).json()

    assert changed.items() >= (blueprint | {"description": "Finds."}).items()
    assert http.post("/agents", json=new).status_code == 201


def test_changing_capabilities_keeps_the_language_that_one_of_them_implied(write, trusting):
    write("agents/sharp.md", "---\nname: sharp\ncapabilities: [csharp-coding]\n---\nCompile.")

    changed = trusting().patch("/agents/sharp", json={"capabilities": ["coding", "review"]}).json()

    assert changed["languages"] == ["csharp"]


SECTIONED = """\
# Tuner

Tunes queries,
and fast.

## Metadata

- **Priority**: 40
- **Provider**: ollama
- **Model**: small
- **Owner**: data team

## Tools Available

<!-- Keep it read-only. -->
- **read_file(path)**: to see the schema
- **run_command(command)**

## System Prompt

Tune the query.

## Examples

- An index.

## Tags

- sql
- old
"""


def test_a_sectioned_agent_is_edited_in_place_and_deleted(write, trusting, project):
    file, http = write("agents/tuner.md", SECTIONED), trusting()
    changes = {
        "description": "Indexes.",
        "system_prompt": "Index it.\n\n## Style\n\nBrief.",
        "priority": 7,
        "model": "ollama:big:7b",
        "tools": ["read_file"],
        "tags": ["sql", "new"],
        "capabilities": ["review"],
        "status": "inactive",
    }

    changed = http.patch("/agents/tuner", json=changes).json()

    assert changed.items() >= changes.items()
    expected = SECTIONED
    for old, new in [
        ("Tunes queries,\nand fast.", "Indexes."),
        ("Tune the query.\n\n## Examples\n\n- An index.", changes["system_prompt"]),
        ("40", "7"),
        ("small", "big:7b"),
        ("- **run_command(command)**\n", "\n## Capabilities\n\n- review\n"),
        ("- old", "- new"),
        ("team\n", "team\n- **Status**: inactive\n"),
    ]:
        expected = expected.replace(old, new)
    assert file.read_text() == expected
    for change in ({"tools": []}, {"tools": None}, {"model": "openai:x"}, {"model": None}):
        assert http.patch("/agents/tuner", json=change).json().items() >= change.items()
    assert not (project / "callboard.toml").exists()
    assert (http.delete("/agents/tuner").status_code, file.exists()) == (204, False)


def test_a_prompt_that_would_be_read_as_settings_is_refused(write, trusting):
    file = write("agents/plain.md", text := "## System Prompt\n\nHelp.\n")
    prompt = "Help.\n\n## Metadata\n\n- **Reflection**: true"

    assert trusting().patch("/agents/plain", json={"system_prompt": prompt}).status_code == 422
    assert file.read_text() == text


def test_examples_of_the_examples_file_are_neither_shown_as_its_own_nor_copied(trusting, write):
    text = "---\nname: tuner\ndescription: Tunes.\nexamples: [Own]\n---\nTune.\n"
    file = write("agents/tuner.md", text)
    write("callboard.examples.yaml", "agents: {'project:tuner': {examples: [Added]}}")
    http = trusting()
    assert http.get("/agents/tuner").json()["written"]["examples"] == ["Own"]

    for sent in (["New"], ["New", "Added"]):
        assert http.patch("/agents/tuner", json={"examples": sent}).json()["examples"] == [
            "New",
            "Added",
        ]
        assert file.read_text() == text.replace("Own", "New")
