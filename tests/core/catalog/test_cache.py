import os
import random
import subprocess
import sys
import time

import pytest

from callboard import Callboard


def answer(**options):
    board = Callboard(sources=["team"], isolated=True, **options)
    return [each.to_json(detail=True) for each in board.agents()], board.diagnostics


@pytest.fixture
def cache(agent_file, write, tmp_path):
    agent_file("team/a.md", "Prüfe 契約.", tags="x, y", color="red")
    agent_file("team/b.md", description="Use when: red")
    write("team/c/agent.json", '{"name": "c", "description": "A blueprint"}')
    time.sleep(0.05)  # A file is cached only once the clock has ticked past its last change.
    answer()
    [file] = (tmp_path / "home/cache/catalog").iterdir()
    return file


def test_a_warm_start_gives_the_same_answer_and_parses_nothing(cache, tmp_path):
    program = (
        "import sys, callboard; callboard.Callboard(sources=['team'], isolated=True).agents();"
        "sys.exit('yaml' in sys.modules)"
    )

    assert answer() == answer(home=tmp_path / "cold")
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


def test_an_edit_that_keeps_size_and_date_is_seen(cache, project):
    file = project / "team/a.md"
    before = file.stat()
    file.write_bytes(file.read_bytes().replace(b"Is a", b"Is A"))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))

    assert answer()[0][0]["description"] == "Is A"


def test_a_companion_file_that_appears_is_seen(cache, write):
    write("team/c/.disabled")

    assert [each["name"] for each in answer()[0]] == ["a", "b"]


def test_a_damaged_cache_never_changes_an_answer(cache):
    right, whole, chance = answer(), cache.read_bytes(), random.Random(1)
    damaged = [b"", b"\0" * 64, whole[: len(whole) // 2], whole.replace(b"Is a", b"Is z")]
    flips = chance.sample(range(len(whole)), 8)
    damaged += [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in flips]

    for content in damaged:
        cache.write_bytes(content)
        assert answer() == right


def test_a_cache_that_cannot_be_written_is_no_error(cache, write):
    assert answer(home=write("a-file")) == answer()


def test_the_cache_is_private_and_holds_no_secret_of_an_mcp_server(cache, write):
    for name, server in {
        "header": "url: 'http://127.0.0.1:1', headers: {Authorization: Bearer hush}",
        "variable": "command: x, env: {API_KEY: hush}",
        "named": "command: x, env: {API_KEY: '${MY_KEY}'}",
    }.items():
        write(f"team/{name}.md", f"---\nname: {name}\nmcpServers: {{s: {{{server}}}}}\n---\nWork.")
    cache.parent.chmod(0o755)
    time.sleep(0.05)
    answer()

    assert (b"hush" in cache.read_bytes(), b"MY_KEY" in cache.read_bytes()) == (False, True)
    assert cache.parent.stat().st_mode & 0o077 == 0
    assert "hush" in str(Callboard(sources=["team"], isolated=True).agent("header").mcp_servers)
