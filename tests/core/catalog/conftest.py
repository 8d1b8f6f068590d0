import pytest


@pytest.fixture
def agent_file(write):
    """Write an agent with a plain header, named after its file unless `name` says otherwise."""

    def agent_file(path, body="Do it.", **header):
        name = str(path).rpartition("/")[2].removesuffix(".md")
        header = {"name": name, "description": f"Is {name}", **header}
        lines = "".join(f"{key}: {value}\n" for key, value in header.items())
        return write(path, f"---\n{lines}---\n{body}\n")

    return agent_file
