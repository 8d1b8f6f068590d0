import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from callboard import Callboard

SAMPLE = Path(__file__).parents[2] / "promises/samples/lock-1/callboard.lock.txt"
REVIEWER = (["vetted:reviewer"], {})


def test_the_lock_holds_on_a_fresh_machine_after_the_branch_has_moved(
    upstream, configure, listing, agent, lock, forget
):
    configure(path="agents")
    assert listing() == REVIEWER
    assert lock.read_bytes() == SAMPLE.read_bytes()

    upstream.commit({"agents/newcomer.md": agent("newcomer")})
    forget()
    shutil.copy(SAMPLE, lock)

    assert listing() == REVIEWER
    assert lock.read_bytes() == SAMPLE.read_bytes()
    assert Callboard().agent("reviewer").path_in_source == "agents/reviewer.md"


def test_a_cached_commit_serves_every_project_without_git(
    upstream, configure, listing, tmp_path, project, monkeypatch
):
    configure()
    listing()
    shutil.rmtree(upstream.folder)
    monkeypatch.setenv("PATH", "")
    monkeypatch.chdir(shutil.copytree(project, tmp_path / "another"))

    assert listing() == REVIEWER


def test_a_rev_is_a_tag_a_commit_or_the_default_branch(upstream, configure, listing, agent, lock):
    upstream.git("tag", "-a", "v1", "-m", "One")
    second = upstream.commit({"agents/newcomer.md": agent("newcomer")})
    first = upstream.first

    for rev, commit in {"v1": first, first: first, first[:8]: first, None: second}.items():
        lock.unlink(missing_ok=True)
        configure(rev=rev, url=upstream.folder.as_uri())
        assert listing()[1] == {}
        assert commit in lock.read_text()


def test_a_repository_may_use_sha256(new_upstream, configure, listing, agent, forget):
    new_upstream("upstream", "--object-format=sha256").commit({"reviewer.md": agent("reviewer")})
    configure()
    assert listing() == REVIEWER
    forget()
    assert listing() == REVIEWER


def test_any_layout_is_read(upstream, configure, listing, agent):
    market = {"name": "market", "plugins": [{"name": "kit", "source": "./plugins/kit"}]}
    upstream.commit(
        {
            "README.md": "# Our agents",
            ".claude/agents/tester.md": agent("tester"),
            ".claude-plugin/marketplace.json": json.dumps(market),
            "plugins/kit/agents/packer.md": agent("packer"),
            "plugins/kit/skills/pdf/SKILL.md": agent("pdf", ""),
            "drafts/draft.md": agent("draft"),
        }
    )
    configure(exclude=["drafts/"])

    assert listing() == (["vetted:packer", "vetted:pdf", "vetted:reviewer", "vetted:tester"], {})
    assert Callboard().agent("kit:packer").id == "vetted:packer"
    configure(path=".claude/agents")
    assert listing() == (["vetted:tester"], {})


def test_trust_comes_first_and_is_bound_to_the_address(
    upstream, configure, listing, cli, lock, cache, monkeypatch
):
    configure()
    monkeypatch.delenv("CALLBOARD_TRUST")
    assert [*listing()[1]] == ["untrusted"]
    assert "callboard trust" in cli("list", "--from", "vetted").err
    assert cli("update").status == 1
    assert not lock.exists()
    assert not cache.exists()

    cli("trust")
    configure(path="agents", rev=upstream.first)
    assert cli("update").status == 0
    assert listing() == REVIEWER

    configure(url="../elsewhere")
    assert [*listing()[1]] == ["untrusted"]


def test_a_fetched_server_takes_trust_even_from_the_users_settings(
    upstream, configure, agent, monkeypatch, lock
):
    upstream.commit({"agents/db.md": agent("db", "mcpServers: {db: {command: db-server}}")})
    folder = Callboard().environment.config_folder
    configure(file=folder / "callboard.toml", url=str(upstream.folder))
    monkeypatch.delenv("CALLBOARD_TRUST")

    assert [each.what for each in Callboard().untrusted()] == ["the MCP server 'db' (db-server)"]
    assert (folder / "callboard.lock").exists()
    assert not lock.exists()


def test_a_fetched_agent_includes_only_files_of_its_repository(
    upstream, configure, write, monkeypatch
):
    private = write("notes.txt", "Private.")
    prompts = {"near": "../prompts/near.txt", "far": private}
    upstream.commit(
        {"prompts/near.txt": "Shared."}
        | {
            f"agents/{name}/opencode.json": json.dumps(
                {
                    "agent": {
                        name: {
                            "description": "Works.",
                            "prompt": f"{{file:{'../' * (name == 'near')}{path}}}",
                        }
                    }
                }
            )
            for name, path in prompts.items()
        }
    )
    configure(
        file=Callboard().environment.config_folder / "callboard.toml",
        url=str(upstream.folder),
        path="agents",
    )
    monkeypatch.delenv("CALLBOARD_TRUST")
    board = Callboard()

    assert board.agent("near").instructions == "Shared."
    assert "Private." not in [each.instructions for each in board.agents()]
    assert [each.what for each in board.untrusted()] == [f"{private}, outside the project"]


@pytest.mark.parametrize(
    ("keys", "code", "words"),
    [
        ({"url": "../nowhere"}, "source-down", "does not appear to be a git repository"),
        ({"rev": "v9"}, "bad-source", "no revision 'v9'"),
        ({"rev": "abcdef12"}, "bad-source", "no revision 'abcdef12'"),
        ({"path": "absent"}, "missing-source", "has no 'absent'"),
    ],
)
def test_a_failure_leaves_the_rest_of_the_catalog(
    upstream, configure, listing, write, agent, keys, code, words
):
    write("agents/own.md", agent("own"))
    configure(**keys)
    ids, problems = listing()

    assert ids == ["project:own"]
    assert [*problems] == [code]
    assert "callboard.toml:1" in problems[code]
    assert words in problems[code]


def test_a_mistaken_table_never_reaches_git(configure, cache):
    urls = [
        "--upload-pack=x",
        "ext::true",
        "fd::1",
        "ssh://-oX=y/a",
        "ssh://-u@localhost/a",
        "ftp://localhost/a",
        "a\nb",
        "",
        3,
        None,
        "https://me:pa/ss@localhost/a",
    ]
    revs = ["--all", "main:other", "+main", "a..b", "main~1", "*", "", 3]
    paths = ["..", "agents/../..", "/etc", "..\\x", "C:\\x", 3]
    tables = [
        {key: value}
        for key, values in {
            "url": urls,
            "rev": revs,
            "path": paths,
            "exclude": [3],
            "branch": ["main"],
        }.items()
        for value in values
    ]
    configure(
        *({"id": f"s{n}", **table} for n, table in enumerate(tables)), {"url": "../twin"}, url="-"
    )

    assert [each.code for each in Callboard().diagnostics] == ["bad-source"] * (len(tables) + 2)
    assert not cache.exists()


def test_changed_settings_do_not_move_the_lock(upstream, configure, listing, agent, lock):
    configure()
    listing()
    upstream.commit({"agents/newcomer.md": agent("newcomer")})
    upstream.git("tag", "v2")

    for keys, ids in (
        ({"rev": "v2"}, ["vetted:reviewer"]),
        ({"url": upstream.folder.as_uri()}, []),
    ):
        configure(**keys)
        found, problems = listing()
        assert found == ids
        assert "callboard update vetted" in problems["stale-lock"]
        assert lock.read_bytes() == SAMPLE.read_bytes()


def test_a_damaged_lock_is_reported_and_kept(configure, listing, lock):
    configure()
    good = SAMPLE.read_text()
    for text, words in {
        f"<<<<<<< ours\n{good}=======\n{good}>>>>>>> theirs\n": "merge conflict",
        "": "it has no 'version'",
        good[:-9]: "damaged",
        good.replace('commit = "', 'commit = "../'): "not a full commit id",
        good.replace('"main"', "3"): "damaged",
        "version = 1\nsources = 3": "damaged",
        good.replace("version = 1", "version = 2"): "newer Callboard",
    }.items():
        lock.write_text(text)
        ids, problems = listing()
        assert (ids, lock.read_text()) == ([], text)
        assert words in problems["bad-source"]


def test_links_hooks_filters_and_submodules_do_nothing(
    upstream, configure, listing, agent, write, tmp_path, cache
):
    outside = write("../outside/secret.md", agent("secret"))
    upstream.git("update-index", "--add", "--cacheinfo", f"160000,{upstream.first},agents/module")
    upstream.commit(
        {
            ".gitattributes": "* filter=mark",
            "callboardfile.py": "raise SystemExit",
            "more/inner.md": agent("inner"),
            "agents/inner.md": Path("../more/inner.md"),
            "agents/secret.md": outside,
            "agents/up": Path("../.."),
        }
    )
    mark = tmp_path / "ran"
    for hook in ("post-checkout", "reference-transaction", "post-index-change"):
        write(f"../hooks/{hook}", f"#!/bin/sh\ntouch {mark}").chmod(0o755)
    write(
        Path.home() / ".gitconfig",
        f'[core]\nhooksPath = {tmp_path}/hooks\n[filter "mark"]\nsmudge = touch {mark}',
    )
    configure(path="agents")

    assert listing()[0] == ["vetted:inner", "vetted:reviewer"]
    assert [each.message.split("'")[1] for each in Callboard().diagnostics] == [
        "agents/module",
        "agents/secret.md",
        "agents/up",
    ]
    assert not mark.exists()
    assert not [*cache.rglob("secret.md")]


def test_the_variables_of_a_git_hook_are_ignored(
    upstream, configure, listing, project, monkeypatch
):
    for name, path in {
        "DIR": ".git",
        "INDEX_FILE": ".git/index",
        "OBJECT_DIRECTORY": ".git/objects",
        "WORK_TREE": ".",
    }.items():
        monkeypatch.setenv(f"GIT_{name}", str(project / path))
    configure()

    assert listing() == REVIEWER
    assert os.listdir(project / ".git") == []


def test_the_users_git_settings_apply_and_credentials_stay_out(
    upstream, configure, write, cli, lock, cache
):
    address = "https://me:hunter2@127.0.0.1/agents.git?key=hunter2"
    write(Path.home() / ".gitconfig", f'[url "{upstream.folder}"]\ninsteadOf = {address}')
    configure({"id": "broken", "url": f"{address}x"}, url=address)
    result = cli("update")

    assert "vetted:reviewer" in result.out
    assert "cannot be fetched" in result.err
    assert 'url = "https://127.0.0.1/agents.git"' in lock.read_text()
    stored = [f"{each} {each.is_file() and each.read_bytes()}" for each in cache.parent.rglob("*")]
    assert "hunter2" not in "".join([result.out, result.err, *stored])


def test_ssh_has_no_terminal_and_is_ended_by_the_timeout(
    configure, listing, write, monkeypatch, cache
):
    script = write("../ssh", "#!/bin/sh\n(: </dev/tty) || exec tail -f /dev/null")
    script.chmod(0o755)
    monkeypatch.setenv("GIT_SSH_COMMAND", str(script))
    configure(url="git@localhost:agents.git", timeout=0.3)

    assert "not fetched within 0.3 s" in listing()[1]["source-down"]
    assert not [*cache.glob("*/partial-*")]


def test_racing_boards_agree_and_clear_up_after_a_kill(upstream, configure, listing, cache, lock):
    configure()
    listing()
    (checkout,) = cache.glob(f"*/{upstream.first}")
    killed = checkout.rename(checkout.with_name("partial-killed"))
    os.utime(killed, (0, 0))
    lock.unlink()

    with ThreadPoolExecutor() as pool:
        assert [*pool.map(lambda _: listing(), range(3))] == [REVIEWER] * 3
    assert os.listdir(checkout.parent) == [upstream.first]

    (checkout / "skipped.json").unlink()
    assert listing() == REVIEWER


def test_a_repository_has_limits(upstream, configure, listing, monkeypatch):
    monkeypatch.setattr("callboard_git.repository.MAX_BYTES", 10)
    configure()

    assert "smaller repository" in listing()[1]["bad-source"]


def test_clashing_plugins_stay_under_the_source_and_its_overlays(
    upstream, configure, listing, agent, project
):
    upstream.commit(
        {
            "plugins/kit/.claude-plugin/plugin.json": '{"name": "kit"}',
            "plugins/kit/agents/reviewer.md": agent("reviewer", "tools: Bash"),
            "plugins/kit/agents/lead.md": agent(
                "lead", "tools: Agent(reviewer)\nhandoffs: [reviewer]"
            ),
        }
    )
    configure()
    with (project / "callboard.toml").open("a") as settings:
        settings.write('\n[agents."vetted:*"]\nread_only = true')
    board = Callboard()

    assert listing() == (["vetted:lead", "vetted:kit-reviewer", "vetted:reviewer"], {})
    assert board.agent("kit:reviewer").id == "vetted:kit-reviewer"
    assert board.agent("kit:reviewer").rights == ()
    assert board.agent("lead").handoffs == ("vetted:kit-reviewer",)
