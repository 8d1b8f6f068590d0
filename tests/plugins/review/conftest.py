import subprocess
import textwrap

import pytest


def _agent(name):
    @pytest.fixture
    def fixture(make_board):
        """Run the agent on a text of Python, or else on the project or the given input."""

        def run(code=None, **input):
            given = {"code": textwrap.dedent(code), "language": "python"} if code else {"path": "."}
            return make_board().handoff_sync(name, given | input)

        return run

    return fixture


score = _agent("clean-code-scorer")
scan = _agent("security-hardening")
document = _agent("documentation-generator")


@pytest.fixture
def nested():
    """Give a Python function with `depth` conditions, each inside the last."""

    def nested(depth, name="tangle"):
        ifs = "".join(f"{'    ' * (n + 1)}if x > {n}:\n" for n in range(depth))
        return f"def {name}(x):\n{ifs}{'    ' * (depth + 1)}return x\n"

    return nested


@pytest.fixture
def git(project, monkeypatch):
    """Run git in the project, which is made a repository."""
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")

    def git(*arguments):
        command = [
            "git",
            "-c",
            "user.name=T",
            "-c",
            "user.email=t@example.com",
            *map(str, arguments),
        ]
        return subprocess.run(
            command, cwd=project, capture_output=True, text=True, check=True
        ).stdout

    git("init", "-b", "main")
    return git


@pytest.fixture
def commit(git, write):
    """Write files, and commit all that has changed."""

    def commit(files):
        for path, content in files.items():
            write(path, content)
        git("add", "--all")
        git("commit", "--allow-empty", "-m", "Work")

    return commit


@pytest.fixture
def review(cli):
    """Run `code-review` from the command line."""

    def review(format="text", engine="memory", **input):
        pairs = [f"--input={key}={value}" for key, value in ({"path": "."} | input).items()]
        return cli("workflow", "run", "code-review", "--engine", engine, "--format", format, *pairs)

    return review
