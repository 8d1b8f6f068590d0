"""`--help` imports plugins once, and never lists commands that are out of date."""

import shutil
import sys

import pytest

PLUGIN = """
from pathlib import Path
from callboard import Command, hookimpl
from greeter_words import WORD

print("imported")

@hookimpl
def callboard_commands():
    return [Command("greet", WORD + Path(__file__).with_name("end.txt").read_text(), "a:b")]
"""


@pytest.fixture(autouse=True)
def settled(monkeypatch):
    monkeypatch.setattr("callboard.stamps.is_settled_time", lambda changed: True)


@pytest.fixture
def site(install, tmp_path):
    """Install a plugin that is a package, with a data file and a library of its own."""
    install("greeter", PLUGIN)
    site = tmp_path / "site"
    (site / "plugin_greeter").mkdir()
    (site / "plugin_greeter.py").rename(site / "plugin_greeter/__init__.py")
    (site / "plugin_greeter/end.txt").write_text(".")
    (site / "greeter_words.py").write_text("WORD = 'Hello'")
    yield site
    sys.modules.pop("greeter_words", None)


@pytest.fixture
def help(cli):
    """Run `--help` with the plugin not yet imported, as in a new process."""

    def help():
        for name in ("plugin_greeter", "greeter_words"):
            sys.modules.pop(name, None)
        return cli("--help")

    return help


def test_only_the_first_help_imports_a_plugin(site, help):
    first, second = help(), help()

    assert ("imported" in first.err, "imported" in second.err) == (True, False)
    assert "Hello." in first.out
    assert second.out == first.out


@pytest.mark.parametrize(
    ("file", "text", "summary"),
    [
        ("plugin_greeter/__init__.py", PLUGIN.replace("WORD +", "'Howdy' +"), "Howdy."),
        ("plugin_greeter/end.txt", " there!", "Hello there!"),
        ("greeter_words.py", "WORD = 'Good day'", "Good day."),
    ],
    ids=["its code", "its data", "its library"],
)
def test_an_edit_of_a_plugin_shows(site, help, file, text, summary):
    help()
    (site / file).write_text(text)

    assert summary in help().out


def test_an_edit_while_the_plugin_is_imported_shows(site, help):
    edit = "open(__file__, 'w').write('WORD = \"Good day\"')"
    (site / "greeter_words.py").write_text(f"import time; time.sleep(0.02); WORD = 'Hello'; {edit}")

    assert "Hello." in help().out
    assert "Good day." in help().out


def test_uninstalling_installing_and_disabling_show(site, help, write, tmp_path):
    assert "greet" in help().out
    metadata = shutil.move(site / "plugin_greeter-1.0.dist-info", tmp_path)
    assert "greet" not in help().out
    shutil.move(metadata, site)
    assert "greet" in help().out
    write("callboard.toml", '[plugins]\ndisable = ["greeter"]')
    assert "greet" not in help().out


def test_trusting_the_projects_plugin_shows(cli, write):
    hook = "def callboard_commands(): return [Command('wave', 'Wave.', 'a:b')]"
    write("callboardfile.py", f"from callboard import Command, hookimpl\n@hookimpl\n{hook}")

    assert "Wave." not in cli("--help").out
    cli("trust")
    assert "Wave." in cli("--help").out
    cli("trust", "--revoke")
    assert "Wave." not in cli("--help").out


def test_a_plugin_that_failed_is_tried_again(site, help, tmp_path):
    ready = tmp_path / "ready"
    (site / "greeter_words.py").write_text(f"WORD = open({str(ready)!r}).read()")
    assert "greet" not in help().out
    ready.write_text("Hello")

    assert "Hello." in help().out
