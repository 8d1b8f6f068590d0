import json

import pytest


@pytest.fixture
def put(write):
    """Write a file of the orchestrator's folder. Keywords make it JSON."""
    return lambda path, text="", /, **data: write(
        f".agent-orchestrator/{path}", json.dumps(data, indent=1) if data else text
    )


@pytest.fixture
def blueprint(put):
    return lambda **keys: put("agents/a/agent.json", name="a", description="A.", **keys)
