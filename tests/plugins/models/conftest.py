"""Agents that are run against the scripted model."""

import pytest

from callboard import Agent, Callboard


@pytest.fixture
def notes():
    return []


@pytest.fixture
def board(make_board, write, notes):
    """Make a board with `settings` as the project's `[models]`. Its remarks go to `notes`."""

    def note(event):
        if event.name == "handoff:note":
            notes.append(event.data["message"])

    def board(*agents, settings=None, **options) -> Callboard:
        if settings is not None:
            write("callboard.toml", f"[models]\n{settings}")
        made = make_board(*agents, **options)
        made.subscribe(note)
        return made

    return board


@pytest.fixture
def run(board):
    """Run a prompt agent with these fields, and return its output."""

    def run(task="Hello", input=None, settings=None, options=(), **fields):
        agent = Agent(**{"name": "helper", "instructions": "Be brief.", "tools": [], **fields})
        made = board(agent, settings=settings, **dict(options))
        return made.handoff_sync("helper", input, task=task)

    return run


@pytest.fixture
def ask(board):
    """Call `context.ask` from a coded agent, and return the answer."""

    def ask(prompt="Hello", settings=None, options=(), extra=(), **asking):
        async def asker(input, context):
            return await context.ask(prompt, **asking)

        agent = Agent(name="asker", runner=asker, extra=dict(extra))
        return board(agent, settings=settings, **dict(options)).handoff_sync("asker")

    return ask


@pytest.fixture
def user_settings(callboard_home):
    """Write the user's own `[models]`."""

    def user_settings(text):
        folder = Callboard(discover=False).environment.config_folder
        folder.mkdir(parents=True)
        (folder / "callboard.toml").write_text(f"[models]\n{text}")

    return user_settings


@pytest.fixture
def providers(scripted_model, monkeypatch):
    """Have the scripted model stand for every provider, and return the key of them all."""
    key = "sk-made-up-0123456789"
    for name in ("ANTHROPIC_BASE_URL", "AZURE_OPENAI_ENDPOINT", "DEEPSEEK_BASE_URL"):
        monkeypatch.setenv(name, scripted_model.url)
    for provider in ("ANTHROPIC", "AZURE_OPENAI", "DEEPSEEK", "OPENAI"):
        monkeypatch.setenv(f"{provider}_API_KEY", key)
    return key


@pytest.fixture(params=["ollama", "openai", "anthropic", "azure", "deepseek"])
def model(request, providers):
    """The name of a model of each provider."""
    return f"{request.param}:scripted"
