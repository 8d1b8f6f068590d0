import pytest

from callboard import Callboard


@pytest.fixture(params=["setting", "link"])
def outside(request, agent_file, write, project, tmp_path):
    agent_file(tmp_path / "outside/far.md")
    if request.param == "setting":
        write("callboard.toml", '[[sources]]\npath = "../outside"')
    else:
        (project / "agents").symlink_to(tmp_path / "outside")


@pytest.mark.usefixtures("outside")
def test_a_place_outside_the_project_is_read_only_with_trust(cli):
    before = Callboard()
    assert before.get("far") is None
    assert [(d.code, "callboard trust" in d.fix) for d in before.diagnostics] == [
        ("untrusted", True)
    ]

    assert "outside the project" in cli("trust").out
    assert Callboard().get("far") is not None

    cli("trust", "--revoke")
    assert Callboard().get("far") is None


@pytest.mark.usefixtures("outside")
def test_ci_trusts_by_a_variable(monkeypatch):
    monkeypatch.setenv("CALLBOARD_TRUST", "1")

    assert Callboard().get("far") is not None


def test_a_changed_entry_asks_again(agent_file, write, cli, tmp_path):
    agent_file(tmp_path / "one/a.md")
    agent_file(tmp_path / "two/b.md")
    write("callboard.toml", '[[sources]]\npath = "../one"')
    cli("trust")
    write("callboard.toml", '[[sources]]\npath = "../two"')

    assert Callboard().get("b") is None


def test_the_users_own_settings_need_no_trust(agent_file, write, callboard_home):
    agent_file(callboard_home / "mine/a.md")
    write(callboard_home / ".config/callboard/callboard.toml", '[[sources]]\npath = "~/mine"')

    assert Callboard().agent("a").id == "mine:a"


def test_a_plugins_guarded_option_counts_only_once_trusted(write, cli):
    write("callboard.toml", '[models]\ndefault = "openai:big"')

    assert Callboard().environment.options("models") == {"default": "openai:big"}
    assert Callboard().environment.options("models", trusted_only=True) == {}
    cli("trust")
    assert Callboard().environment.options("models", trusted_only=True) == {"default": "openai:big"}
