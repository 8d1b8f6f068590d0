import pytest
import yaml


@pytest.fixture
def origin(write):
    """Write `agents/NAME.md`, or another file, with these header lines."""

    def origin(*lines, name="a", body="Work.", path=None):
        header = "\n".join([f"name: {name}", "description: Does it.", *lines])
        return write(path or f"agents/{name}.md", f"---\n{header}\n---\n{body}\n".encode())

    return origin


@pytest.fixture
def export(cli):
    """Export, and return the JSON with the exit status in it."""

    def export(*arguments):
        result = cli("export", *arguments, "--format", "json")
        assert result.out, result.err
        return result.json | {"status": result.status}

    return export


@pytest.fixture
def copy(export, project):
    """Export the one agent, and return its copy's header, with `body` and `losses` added."""

    def copy(tool, *arguments):
        outcome = export("--to", tool, *arguments)
        assert outcome["refused"] == []
        [entry] = outcome["written"]
        _, header, body = (project / entry["path"]).read_text().split("---\n", 2)
        losses = {(each["key"], each["kind"]) for each in entry["losses"]}
        return yaml.safe_load(header) | {"body": body.strip(), "losses": losses}

    return copy
