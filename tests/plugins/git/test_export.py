"""`callboard export` with agents that come from git."""

import pytest

from callboard import Callboard


@pytest.fixture
def export(cli):
    return lambda *arguments: cli("export", "--to", "claude", *arguments, "--format", "json")


@pytest.fixture
def copy(project):
    return project / ".claude/agents/reviewer.md"


def test_copies_are_the_same_with_any_cache_and_go_with_their_origin(
    upstream, configure, export, listing, agent, cli, copy, project, monkeypatch
):
    configure()
    export("--from", "vetted")
    assert listing() == (["vetted:reviewer"], {})

    monkeypatch.setenv("CALLBOARD_HOME", str(project / ".ci-cache"))
    assert export("--check").status == 0

    upstream.commit({"agents/reviewer.md": None, "agents/other.md": agent("other")})
    cli("update")
    assert (export().status, copy.exists()) == (0, False)


@pytest.mark.parametrize("scope", [(), ("--from", "vetted"), ("vetted:reviewer",)])
def test_a_check_fails_on_a_missing_lock_and_does_not_write_one(
    upstream, configure, export, cli, lock, copy, scope
):
    configure()
    export()
    lock.unlink()

    result = export("--check", *scope)

    assert (bool(result.status), lock.exists(), copy.exists()) == (True, False, True)
    assert "callboard update vetted" in result.err
    cli("update", "vetted")
    assert export("--check", *scope).status == 0


def test_a_source_that_cannot_be_read_keeps_its_copies(
    upstream, configure, export, listing, copy, forget, monkeypatch
):
    def assert_kept():
        assert (export().status, export("--from", "vetted").status, copy.exists()) == (1, 1, True)
        assert listing()[0] == []

    configure()
    export()
    configure(url="../moved")
    assert_kept()

    configure()
    forget()
    upstream.folder.rename(upstream.folder.with_name("away"))
    assert_kept()

    monkeypatch.delenv("CALLBOARD_TRUST")
    assert_kept()


def test_a_source_of_the_users_own_is_exported_only_by_name(upstream, configure, export, copy):
    settings = Callboard().environment.config_folder / "callboard.toml"
    configure(file=settings, url=str(upstream.folder))
    assert export().json["written"] == []

    export("--from", "vetted")
    assert (export().json["removed"], copy.exists()) == ([], True)
    settings.unlink()  # As on a teammate's machine.
    assert (export("--check").status, copy.exists()) == (0, True)


def test_the_copies_in_a_fetched_repository_are_no_second_agents(upstream, configure, cli, listing):
    cli("export", "--project", upstream.folder, "--to", "claude,gemini")
    upstream.commit({})
    configure()

    assert listing() == (["vetted:reviewer"], {})


def test_a_password_with_a_slash_stays_out_of_the_question_of_trust(configure, monkeypatch):
    configure({"id": "b", "url": "https://localhost:1/x@y"}, url="https://me:pa/ss@localhost/a")
    monkeypatch.delenv("CALLBOARD_TRUST")

    with Callboard() as board:
        shown = " ".join(map(str, board.diagnostics))

    assert ("vetted: https://localhost/a" in shown, "localhost:1/x@y" in shown) == (True, True)
