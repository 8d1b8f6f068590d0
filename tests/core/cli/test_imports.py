"""What a command imports is what it costs."""

import subprocess
import sys

import pytest

HEAVY = {
    *("pydantic", "pydantic_ai", "jinja2", "jsonschema", "rich", "asyncio", "httpx", "mcp"),
    *("fastapi", "lizard", "numpy", "onnxruntime", "watchfiles", "coverage", "ast_grep_py"),
}


def imported(*arguments):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *arguments], capture_output=True, text=True, check=True
    )
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


@pytest.mark.parametrize("arguments", ["--help", "list", "select --capability review"])
def test_help_listing_and_selecting_import_nothing_heavy(arguments, monkeypatch, write):
    header = "name: a\ndescription: A\ntools: [Read, db/*]\nmcpServers: {db: {command: db}}"
    write(".claude/agents/a.md", f"---\n{header}\n---\nGo.")
    monkeypatch.delenv("COVERAGE_PROCESS_CONFIG", raising=False)

    modules = imported("-m", "callboard", *arguments.split())

    assert "click" in modules
    assert modules & HEAVY == set()


def test_the_pytest_plugin_costs_other_test_runs_nothing():
    modules = imported("-c", "import callboard.testing.fixtures")

    assert {name for name in modules if name.startswith("callboard")} == {
        "callboard",
        "callboard.testing",
        "callboard.testing.fixtures",
    }


def test_every_public_name_can_be_imported():
    import callboard

    assert [getattr(callboard, name) for name in dir(callboard)]
    assert not hasattr(callboard, "Nothing")
