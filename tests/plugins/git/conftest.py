import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from callboard import Callboard

# Fixed, so that the same files always give the same commit.
SIGNATURE = {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in (("NAME", "A"), ("EMAIL", "a@example.com"), ("DATE", "1700000000 +0000"))
}


class Upstream:
    """A repository of agents beside the project."""

    def __init__(self, folder, *options):
        self.folder = folder
        folder.mkdir()
        self.git("init", "--initial-branch=main", "--template=", *options)

    def git(self, *arguments):
        variables = {**os.environ, **SIGNATURE}
        return subprocess.check_output(
            ["git", *arguments], cwd=self.folder, env=variables, text=True
        ).strip()

    def commit(self, files):
        """Commit texts. A `Path` is a link, and None deletes."""
        for name, content in files.items():
            (file := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                file.unlink()
            elif isinstance(content, Path):
                file.symlink_to(content)
            else:
                file.write_text(content)
        self.git("add", "--ignore-removal" if None not in files.values() else "--all", ".")
        self.git("commit", "-m", "Change")
        return self.git("rev-parse", "HEAD")


@pytest.fixture
def agent():
    def agent(name, header="tools: Read", body="Work."):
        return (
            f"---\nname: {name}\ndescription: Does the work of a {name}.\n{header}\n---\n{body}\n"
        )

    return agent


@pytest.fixture
def new_upstream(tmp_path):
    return lambda name, *options: Upstream(tmp_path / name, *options)


@pytest.fixture
def upstream(new_upstream, agent):
    upstream = new_upstream("upstream")
    upstream.first = upstream.commit({"agents/reviewer.md": agent("reviewer")})
    return upstream


@pytest.fixture
def configure(write, monkeypatch):
    """Write the settings of a trusted project, with a git source for each mapping."""
    monkeypatch.setenv("CALLBOARD_TRUST", "1")

    def configure(*others, file="callboard.toml", **keys):
        usual = {"id": "vetted", "type": "git", "url": "../upstream", "rev": "main"}
        tables = [
            {k: v for k, v in (usual | each).items() if v is not None} for each in (keys, *others)
        ]
        lines = (
            line
            for t in tables
            for line in ("[[sources]]", *(f"{k} = {json.dumps(v)}" for k, v in t.items()))
        )
        write(file, "\n".join(lines))

    return configure


@pytest.fixture
def listing():
    """Return the ids of the agents that files define, and the diagnostics by code."""

    def listing():
        with Callboard() as board:
            ids = [each.id for each in board.agents() if each.tier != "built-in"]
            return ids, {each.code: str(each) for each in board.diagnostics if each.level != "note"}

    return listing


@pytest.fixture
def lock(project):
    return project / "callboard.lock"


@pytest.fixture
def cache():
    return Path(os.environ["CALLBOARD_HOME"], "cache/git")


@pytest.fixture
def forget(cache):
    """Become a machine that has fetched nothing."""
    return lambda: shutil.rmtree(cache)
