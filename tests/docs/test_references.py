"""The references have an entry for everything that there is, and for nothing else."""

import re
from importlib.metadata import distribution

import click
import pytest

from callboard import Callboard
from callboard.cli.main import main
from callboard.parsing.fields import Fields
from docs.manual import ROOT, Page

CLI, SETTINGS = Page("docs/reference/cli.md").sections, Page("docs/reference/settings.md").sections


def rows(section):
    """Return the code spans in each cell of a table's rows."""
    lines = [line for line in section.splitlines() if line.startswith("| `")]
    return [[re.findall(r"`(.+?)`", cell) for cell in line.split("|")[1:-1]] for line in lines]


def leaves(command, path=()):
    if not isinstance(command, click.Group):
        options = [each for each in command.params if isinstance(each, click.Option)]
        yield " ".join(path), {flag for each in options for flag in each.opts + each.secondary_opts}
        return
    context = click.Context(command)
    for name in command.list_commands(context):
        yield from leaves(command.get_command(context, name), (*path, name))


@pytest.fixture
def flags():
    return dict(leaves(main))


def test_the_entries_are_the_commands(flags):
    usages = [usage for row in rows(CLI["Commands"]) for usage in row[0]]

    assert {re.match(r"[a-z ]+", each)[0].strip() for each in usages} == set(flags)


def test_the_entries_are_the_flags_of_each_command(flags):
    shared = {row[0][0].split()[0] for row in rows(CLI["Shared"])}
    without = re.findall(r"`(.+?)`", CLI["Shared"].partition("|")[0])
    entries = {name: set() if name in without else set(shared) for name in flags}
    for section in CLI.values():
        for written, commands, _ in rows(section) if "| Flag | Of |" in section else ():
            for command in commands:
                meant = [name for name in flags if command in (name, name.split()[0])]
                assert meant, f"There is no command {command}."
                for name in meant:
                    entries[name] |= {each.split()[0] for each in written}

    assert entries == flags


@pytest.fixture
def keys(write, monkeypatch):
    """Each table's keys: those that the core asks for, and those that plugins declare."""
    found, finish = {}, Fields.warn_of_rest

    def note(table):
        if table.address:
            found.setdefault(table.address[0], set()).update(table._asked.values())
        finish(table)

    write("callboard.toml", 'sources = [{path = "."}, {type = "a2a"}]\n[agents.any]\n')
    with monkeypatch.context() as patch:
        patch.setattr(Fields, "warn_of_rest", note)
        Callboard(discover=False)
    found["sources"] |= {"type", "timeout"}  # A remote source leaves the rest to its provider.
    for point in distribution("callboard").entry_points.select(group="callboard"):
        if declare := getattr(point.load(), "callboard_settings", None):
            found[point.name] = {
                each.name for each in declare(*[None] * declare.__code__.co_argcount)
            }
    return found


def test_the_entries_are_the_keys_of_each_table(keys):
    entries = {}
    for heading, section in SETTINGS.items():
        if table := re.match(r"`\[+(\w+)", heading):
            tabled = {key for row in rows(section) for key in row[0]}
            entries[table[1]] = tabled or set(re.findall(r"`(\w+)`", section))

    assert entries == keys


def test_the_entries_are_the_variables():
    files = [*ROOT.glob("core/**/*.py"), *ROOT.glob("plugins/**/*.py")]
    read = {name for each in files for name in re.findall(r"\bCALLBOARD_[A-Z_]+", each.read_text())}
    entries = {row[0][0] for row in rows(SETTINGS["Variables"])}

    # CALLBOARD_SHARED is for Callboard's own tests.
    assert {each for each in entries if each.startswith("CALLBOARD_")} == read - {
        "CALLBOARD_SHARED"
    }
