"""A plugin keeps a name that was free in 0.1, even if Callboard has taken it since."""

import json
from pathlib import Path

import click
import pytest

from callboard.cli.main import main
from callboard.plugin.precedence import ADDED_NAMES

RELEASED = json.loads((Path(__file__).parent / "released" / "names-0.1.0.json").read_text())

COMMAND = """
    import click
    from callboard import Command, hookimpl

    @click.command()
    def command():
        print("mine")

    @hookimpl
    def callboard_commands():
        return [Command({!r}, "Is mine.", __name__ + ":command")]
"""


def test_each_added_name_is_known_or_has_our_prefix(cli):
    plugins = [p for p in cli("plugins", "--format=json").json["plugins"] if p["distribution"]]
    taken = {kind: {name for p in plugins for name in p["adds"].get(kind, ())} for kind in RELEASED}
    taken["plugins"] = {plugin["name"] for plugin in plugins}
    taken["commands"] = {*main.list_commands(click.Context(main))}

    added = {
        (kind, name)
        for kind, names in taken.items()
        for name in names - {*RELEASED[kind]}
        if not name.startswith("callboard.")
    }

    assert added == {(kind, name) for kind, names in ADDED_NAMES.items() for name in names}


@pytest.mark.parametrize(
    ("plugin", "command"), [("export", "export"), ("mine", "export"), ("mine", "usage")]
)
def test_a_command_stays_with_the_plugin_that_took_it(install, cli, plugin, command):
    install(plugin, COMMAND.format(command))

    assert cli(command).out == "mine\n"
    assert "Is mine." in cli("--help").out
    assert cli("check").status == 0


def test_a_name_that_was_ours_in_0_1_still_is(install, cli):
    install("mine", COMMAND.format("status"))

    [clash] = cli("check", "--format=json").json["diagnostics"]

    assert (clash["code"], clash["plugin"], clash["level"]) == ("plugin-clash", "mine", "error")
