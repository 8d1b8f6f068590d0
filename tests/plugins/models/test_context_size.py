"""A prompt is never cut silently."""

import pytest

from callboard import Agent, LimitExceededError
from callboard.testing import HttpError

OVERFLOW = HttpError(400, "the input length exceeds the context length")


def contexts(scripted_model):
    return [each.body["options"]["num_ctx"] for each in scripted_model.requests]


def test_ollamas_context_grows_with_the_prompt_and_stays_grown(board, scripted_model):
    scripted_model.always("Yes.")
    made = board(Agent(name="a", tools=[]))
    for task in ("Short.", "word " * 10_000, "Short."):
        made.handoff_sync("a", task=task)
    assert contexts(scripted_model) == [8192, 32_768, 32_768]
    assert all(r.body["truncate"] is r.body["shift"] is False for r in scripted_model.requests)


def test_an_estimate_that_falls_short_is_raised(ask, scripted_model):
    scripted_model.reply(OVERFLOW, "Yes.")
    assert ask() == "Yes."
    assert contexts(scripted_model) == [8192, 16_384]


def test_a_prompt_beyond_the_models_context_is_refused(ask, scripted_model):
    scripted_model.models["scripted:latest"]["context_length"] = 2048
    scripted_model.always(OVERFLOW)
    with pytest.raises(LimitExceededError, match=r"more than 2,048 tokens.*model with a larger"):
        ask()
    assert contexts(scripted_model) == [2048]


def test_max_context_bounds_the_memory_that_is_asked_for(ask, scripted_model):
    scripted_model.always(OVERFLOW)
    with pytest.raises(LimitExceededError, match="raise max_context"):
        ask("word " * 10_000, settings="max_context = 6000")
    assert contexts(scripted_model) == [6000]


def test_a_modelfiles_larger_context_is_kept(ask, scripted_model):
    scripted_model.models["scripted:latest"]["parameters"] = "top_k  4\nnum_ctx    20000"
    scripted_model.reply("Yes.")
    ask()
    assert contexts(scripted_model) == [20_000]


def test_another_servers_refusal_is_passed_on(ask, scripted_model):
    scripted_model.reply(HttpError(400, "The request exceeds the available context size."))
    with pytest.raises(LimitExceededError, match="does not fit the context of openai:small"):
        ask(model="openai:small")


def test_a_server_that_reads_too_few_tokens_is_suspected(ask, scripted_model, notes):
    scripted_model.always("Yes.")
    ask("word " * 3000, model="openai:small")
    assert notes == []
    ask("word" * 3000, model="openai:small")  # The scripted model counts this as one token.
    assert "may have cut the prompt" in notes[0]
