import pytest

from callboard import Agent, Callboard, CatalogProvider, ValidationError, hookimpl


def own(board):
    return [agent.id for agent in board.agents() if agent.tier != "built-in"]


def test_every_kind_of_source_gives_its_id(agent_file, write, project, callboard_home):
    agent_file("given/a.md")
    agent_file("other/b.md")
    agent_file("team-agents/c.md")
    agent_file("agents/deep/d.md")
    agent_file(".claude/agents/e.md")
    agent_file(callboard_home / ".claude/agents/f.md")
    write("callboard.toml", '[[sources]]\nid = "team"\npath = "team-agents"')

    board = Callboard(sources=["given", "named=other"])

    assert own(board) == ["given:a", "named:b", "team:c", "project:d", "claude:e", "claude:f"]
    assert "claude:f" not in own(Callboard(user=False))


def test_the_project_is_found_from_below(agent_file, project, monkeypatch):
    agent_file("agents/a.md")
    (project / "src/deep").mkdir(parents=True)
    monkeypatch.chdir(project / "src/deep")

    assert own(Callboard()) == ["project:a"]


def test_a_tools_usual_folder_keeps_the_tools_id_and_is_read_once(agent_file):
    agent_file(".claude/agents/a.md")

    assert own(Callboard(sources=[".claude/agents"])) == ["claude:a"]


def test_isolated_keeps_only_the_given_sources_and_no_overlay(agent_file, write):
    agent_file("given/a.md")
    agent_file("agents/b.md")
    write("callboard.toml", '[agents."*"]\npriority = 1')

    agents = Callboard(sources=["given"], isolated=True).agents()

    assert [(agent.id, agent.priority) for agent in agents] == [("given:a", 50)]


def test_two_sources_with_one_id_are_a_usage_error(agent_file, cli):
    agent_file("a/team/x.md")
    agent_file("b/team/y.md")

    result = cli("list", "--source", "a/team", "--source", "b/team")

    assert (result.status, "both have the id 'team'" in result.err) == (2, True)


def test_a_missing_source_is_a_usage_error():
    with pytest.raises(ValidationError, match="does not exist"):
        Callboard(sources=["nowhere"])


def test_a_missing_configured_source_is_a_diagnostic_at_its_line(write):
    write("callboard.toml", '# Ours\n[[sources]]\npath = "gone"')

    assert [(d.code, d.line) for d in Callboard().diagnostics] == [("missing-source", 2)]


def test_exclude_takes_globs(agent_file, write):
    agent_file("team/a.md")
    agent_file("team/drafts/b.md")
    write("callboard.toml", '[[sources]]\npath = "team"\nexclude = ["drafts/**"]')

    assert own(Callboard()) == ["team:a"]


def test_links_are_followed_without_looping(agent_file, project):
    agent_file("agents/a.md")
    agent_file("elsewhere/b.md")
    (project / "agents/loop").symlink_to(project / "agents")
    (project / "agents/0-twin.md").symlink_to(project / "agents/a.md")
    (project / "agents/linked").symlink_to(project / "elsewhere")
    (project / "agents/dangling.md").symlink_to(project / "nothing.md")
    (project / "agents/self.md").symlink_to(project / "agents/self.md")

    board = Callboard()

    assert own(board) == ["project:a", "project:b"]
    assert board.agent("a").path == str(project / "agents/a.md")
    assert sorted(d.path.rpartition("/")[2] for d in board.diagnostics) == [
        "dangling.md",
        "self.md",
    ]


def test_one_bad_file_is_named_and_the_rest_are_listed(agent_file, write, cli):
    agent_file("agents/good.md")
    write("agents/bad.md", "---\nname: bad\n")

    result = cli("list")

    assert result.status == 0
    assert "project:good" in result.out
    assert "agents/bad.md:1: unreadable" in result.err


def test_a_source_with_too_many_files_is_refused(agent_file, write):
    for number in range(5):
        agent_file(f"agents/a{number}.md")
    write("callboard.toml", "[limits]\nfiles_per_source = 3")

    assert "files_per_source = 3" in next(d.message for d in Callboard().diagnostics)


@pytest.mark.parametrize("answer", [lambda environment: 1 / 0, lambda environment: ["text"]])
def test_a_failing_provider_takes_only_itself(make_board, answer):
    class Remote:
        @hookimpl
        def callboard_catalog_providers(self):
            good = CatalogProvider("good", lambda environment: [Agent(name="Poet")])
            return [CatalogProvider("bad", answer), good]

    board = make_board(plugins=[Remote()])

    assert own(board) == ["remote:poet"]
    assert [(d.code, d.plugin) for d in board.diagnostics] == [("provider-failed", "remote")]
