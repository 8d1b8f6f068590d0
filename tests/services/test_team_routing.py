"""The default team under the `semantic` extra, with its real model."""

import pytest

pytestmark = pytest.mark.service

ROUTES = {
    "Write a C# authentication service": "roslyn-agent",
    "Write a Rust authentication service": "coding-agent",
    "Write an authentication service in Rust": "coding-agent",
    "order a pizza": "chat-agent",
    "hello, how are you?": "chat-agent",
    "Good morning! Lovely weather today": "chat-agent",
}


def test_tasks_reach_the_same_agents_by_meaning(make_board, monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setenv("CALLBOARD_EMBEDDINGS", "on")
    board = make_board()
    choices = {task: board.select(task=task) for task in ROUTES}
    assert not any(choice.diagnostics for choice in choices.values())
    assert {task: choice.best.slug for task, choice in choices.items()} == ROUTES
