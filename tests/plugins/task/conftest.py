from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import pytest

import callboard_capability_priority
import callboard_tags
import callboard_task
import callboard_visibility
from callboard import Agent, Callboard


@pytest.fixture
def board_of(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Callable[..., Callboard]:
    """Make boards that hold only the given agents, and rank by words unless told otherwise."""
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("CALLBOARD_TRUST", raising=False)
    monkeypatch.delenv("CALLBOARD_EMBEDDINGS", raising=False)

    def make(
        agents: Iterable[Agent], table: str = "embeddings = false", **options: Any
    ) -> Callboard:
        (tmp_path / "callboard.toml").write_text(f"[task]\n{table}\n", "utf-8")
        plugins = [
            callboard_visibility,
            callboard_tags,
            callboard_capability_priority,
            callboard_task,
        ]
        board = Callboard(
            project=tmp_path,
            home=tmp_path / "home",
            user=False,
            discover=False,
            plugins=plugins,
            **options,
        )
        for agent in agents:
            board.register(agent)
        return board

    return make


@pytest.fixture
def team() -> list[Agent]:
    def member(name: str, capability: str, description: str, priority: int = 50) -> Agent:
        return Agent(
            name=name, capabilities=[capability], description=description, priority=priority
        )

    return [
        member("chat-agent", "chat", "General conversation.", 80),
        member("coding-agent", "coding", "Writes and changes code in any language.", 70),
        member("roslyn-agent", "csharp-coding", "Writes C# code and checks that it compiles.", 30),
        member("build-fixer", "fixing", "Works through build and test errors until they pass."),
        member("code-review-agent", "review", "Reviews code and suggests improvements."),
        member("documentation-agent", "documentation", "Updates READMEs, changelogs and API docs."),
        member("business-analyst", "analysis", "Breaks requirements down into a plan."),
        member("issue-digester", "digestion", "Turns a raw issue into researched context."),
    ]
