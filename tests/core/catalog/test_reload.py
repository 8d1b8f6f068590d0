import asyncio
import json
import shutil
import subprocess
import sys
import threading
from contextlib import aclosing

import pytest

from callboard import Callboard
from callboard.catalog.registry import Registry


def descriptions(catalog):
    return {each.slug: each.description for each in catalog.agents if each.tier != "built-in"}


@pytest.fixture
async def watched():
    """Give a board that is being watched, and a way to wait until its catalog passes a test."""
    board = Callboard()
    changes = board.watch()
    await anext(changes)

    async def until(condition):
        async with asyncio.timeout(30):
            while not condition(await anext(changes)):
                pass

    yield board, until
    await changes.aclose()


async def test_files_are_added_edited_renamed_and_deleted(watched, agent_file, project):
    _, until = watched

    file = agent_file(".claude/agents/deep/a.md")  # None of these folders existed.
    await until(lambda catalog: descriptions(catalog) == {"a": "Is a"})

    agent_file(".claude/agents/deep/a.md", description="Edited")
    await until(lambda catalog: descriptions(catalog) == {"a": "Edited"})

    agent_file("saved.tmp", name="a", description="Saved atomically").replace(file)
    await until(lambda catalog: descriptions(catalog) == {"a": "Saved atomically"})

    moved = file.rename(project / ".claude/agents/moved.md")
    await until(lambda catalog: catalog.get("a") and catalog.get("a").path == str(moved))

    shutil.rmtree(project / ".claude")
    agent_file(".claude/agents/b.md")
    await until(lambda catalog: descriptions(catalog) == {"b": "Is b"})

    (project / ".claude/agents/b.md").unlink()
    await until(lambda catalog: descriptions(catalog) == {})


async def test_a_log_stops_causing_reloads_and_an_edit_still_shows(agent_file, write, monkeypatch):
    async def changes(*folders, **options):
        for number in range(50):
            yield {("modified", str(write("agents/app.log", f"line {number}")))}
        yield {("modified", str(agent_file("agents/a.md", description="Edited")))}

    reloads, reload = [], Registry.reload
    monkeypatch.setattr(Registry, "reload", lambda self: reloads.append(1) or reload(self))
    monkeypatch.setattr("callboard.catalog.watcher.awatch", changes)
    monkeypatch.setattr("callboard.catalog.watcher._REST_PER_RELOAD", 1e9)
    agent_file("agents/a.md")

    async with aclosing(Callboard().watch()) as catalogs:
        seen = [descriptions(await anext(catalogs)) for _ in range(2)]

    assert seen == [{"a": "Is a"}, {"a": "Edited"}]
    assert len(reloads) == 4  # At the start, twice for the log, and for the edit.


async def test_settings_and_the_targets_of_links_are_watched(watched, agent_file, write, project):
    _, until = watched
    target = agent_file("elsewhere/a.md")
    (project / "agents").mkdir()
    (project / "agents/a.md").symlink_to(target)
    await until(lambda catalog: catalog.get("a"))

    agent_file("elsewhere/a.md", description="Edited")
    await until(lambda catalog: descriptions(catalog) == {"a": "Edited"})

    write("callboard.toml", "[agents.a]\npriority = 7")
    await until(lambda catalog: catalog.get("a").priority == 7)


@pytest.mark.parametrize("broken", ["---\nname: a\ndescrip", "", "---\n", "--"])
def test_a_file_broken_in_mid_edit_keeps_its_last_good_version(agent_file, write, broken):
    agent_file("agents/a.md", "Good.")
    board = Callboard()
    board.agents()

    write("agents/a.md", broken)
    board.reload()
    assert board.agent("a").instructions == "Good."
    assert "stale" in [each.code for each in board.diagnostics]
    assert Callboard().get("a") is None

    agent_file("agents/a.md", "Mended.")
    board.reload()
    assert (board.agent("a").instructions, board.diagnostics) == ("Mended.", [])


def test_settings_broken_in_mid_edit_keep_their_last_good_version(agent_file, write):
    agent_file("agents/a.md")
    write("callboard.toml", "[agents.a]\nvisibility = 'internal'")
    board = Callboard()
    board.agents()

    write("callboard.toml", "[agents.a\n")

    assert board.reload().get("a").tags == ("internal",)
    assert [each.level for each in board.diagnostics] == ["error"]


def test_a_name_that_is_not_found_triggers_a_rescan(agent_file):
    board = Callboard()
    board.agents()
    agent_file("agents/late.md")

    assert board.agent("late").id == "project:late"


def test_a_reload_that_finds_no_change_keeps_the_catalog(agent_file):
    agent_file("agents/a.md")
    board = Callboard()

    assert board.catalog is board.reload()


def test_readers_always_see_a_whole_catalog(agent_file):
    for number in range(20):
        agent_file(f"team/a{number}.md")
    board, sizes, done = Callboard(sources=["team"], isolated=True), set(), threading.Event()

    def read():
        while not done.wait(0.0005):
            sizes.add(len(board.agents()))

    reader = threading.Thread(target=read)
    reader.start()
    for round_ in range(20):
        agent_file(f"team/a{round_}.md", description=f"Round {round_}")
        board.reload()
    done.set()
    reader.join()

    assert sizes == {20}


def test_list_watch_prints_the_catalog_at_each_change(agent_file):
    agent_file("team/a.md")
    command = ["list", "--watch", "--isolated", "--source", "team", "--format", "json"]
    with subprocess.Popen(
        [sys.executable, "-m", "callboard", *command], stdout=subprocess.PIPE
    ) as watcher:
        killer = threading.Timer(60, watcher.kill)
        killer.start()
        try:
            first = json.loads(watcher.stdout.readline())
            agent_file("b.md").rename("team/b.md")
            second = json.loads(watcher.stdout.readline())
        finally:
            killer.cancel()
            watcher.kill()

    assert [[a["name"] for a in each["agents"]] for each in (first, second)] == [["a"], ["a", "b"]]
