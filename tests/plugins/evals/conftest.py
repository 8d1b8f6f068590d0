import json

import pytest


@pytest.fixture
def agent(write):
    """Write a Claude Code agent."""

    def agent(name, body="Answer.", header="tools: Read"):
        keys = f"name: {name}\ndescription: The {name}.\n{header}"
        return write(f".claude/agents/{name}.md", f"---\n{keys}\n---\n{body}")

    return agent


@pytest.fixture
def cases(write):
    """Write `evals/a.yaml`, with a case for each name. A case is its keys, in YAML's flow style."""

    def cases(by_name, top="agent: helper"):
        lines = [f"  - {{name: {json.dumps(name)}, {keys}}}" for name, keys in by_name.items()]
        return write("evals/a.yaml", "\n".join([top, "cases:", *lines]))

    return cases


@pytest.fixture
def failures(cli):
    """Run the evals. Gives each case's failures as text, which is empty if it passed."""

    def failures(*arguments):
        result = cli("eval", "--format=json", *arguments)
        assert result.status in (0, 1), result.err
        assert result.status == bool(result.json["failed"])
        return {
            case["name"]: "\n".join(f"{f['assertion']}: {f['message']}" for f in case["failures"])
            for case in result.json["cases"]
        }

    return failures
