"""A small team of coded agents, whose calls are recorded."""

import pytest

from callboard import Workflow, agent
from callboard.testing import ScriptedModel


@pytest.fixture(autouse=True)
def _words_alone(monkeypatch):
    monkeypatch.setenv("CALLBOARD_EMBEDDINGS", "off")


@pytest.fixture
def calls():
    return []


@pytest.fixture
def team(calls):
    @agent(capabilities=["retrieval"])
    def fetcher(topic: str) -> str:
        """Fetch articles about a topic from the archive."""
        calls.append("fetcher")
        return f"articles({topic})"

    @agent(capabilities=["answering"])
    def summariser(text: str) -> str:
        """Summarise long articles in a paragraph."""
        calls.append("summariser")
        return f"summary({text})"

    @agent
    def translator(text: str) -> str:
        """Translate a passage into French."""
        calls.append("translator")
        return f"french({text})"

    @agent
    def counter(path: str) -> int:
        """Count the lines of a ledger."""
        calls.append("counter")
        return len(path)

    return [fetcher, summariser, translator, counter]


@pytest.fixture
def board(make_board, team):
    return make_board(*team, isolated=True)


@pytest.fixture
def model(monkeypatch):
    with ScriptedModel() as model:
        monkeypatch.setenv("OLLAMA_HOST", model.url)
        yield model


@pytest.fixture
def rounds():
    """Build a loop of a scout and a validator, and then an executor."""

    def rounds(scout, **validator):
        steps = [
            {"id": "propose", "agent": "planner:scout", "input": scout},
            {"id": "judge", "agent": "planner:validator"}
            | ({"input": {"plan": "$steps.propose", **validator}} if validator else {}),
        ]
        loop = {"id": "plan", "loop": {"until": "steps.judge.approved", "max": 3}, "steps": steps}
        return Workflow(id="planned", steps=[loop, {"id": "run", "agent": "planner:executor"}])

    return rounds
