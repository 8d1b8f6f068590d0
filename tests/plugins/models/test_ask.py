"""`context.ask`, through every provider."""

import pytest

from callboard import (
    Agent,
    Context,
    LimitExceededError,
    OperationError,
    Step,
    Tool,
    ValidationError,
    Workflow,
    agent,
)
from callboard.testing import HttpError, ToolCall, Unfinished

CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}


async def _add(arguments):
    if arguments["a"] < 0:
        raise OperationError("Only positive numbers.")
    return str(arguments["a"] + arguments["b"])


NUMBERS = {"type": "object", "properties": {"a": {"type": "number"}, "b": {"type": "number"}}}
ADD = Tool("add", "Add two numbers.", NUMBERS, _add)
SUM = ToolCall("add", {"a": 1, "b": 2})


def test_instructions_history_and_temperature_reach_the_model(ask, scripted_model, model):
    history = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Yes?"}]
    scripted_model.reply("Fine.")
    answer = ask("Well?", model=model, instructions="Be {x}.", history=history, temperature=0)
    (request,) = scripted_model.requests
    assert answer == "Fine."
    assert request.messages == [
        {"role": "system", "content": "Be {x}."},
        *history,
        {"role": "user", "content": "Well?"},
    ]
    assert (request.model, request.temperature) == ("scripted", 0)


def test_text_streams_and_tokens_are_counted_on_the_step(board, scripted_model, model):
    scripted_model.reply("one two three")
    made, pieces = board(Agent(name="a", tools=[]), model=model), []
    made.subscribe(lambda e: e.name == "handoff:text" and pieces.append(e.data["text"]))
    run = made.run_workflow_sync(Workflow(id="w", steps=[Step(id="s", agent="a", task="Count up")]))
    assert pieces == ["one ", "two ", "three"]
    assert run.to_json()["steps"][0]["usage"] == {"input_tokens": 2, "output_tokens": 3}


def test_tools_are_called_in_order_and_their_results_go_back(ask, scripted_model, model):
    scripted_model.reply([SUM, ToolCall("add", {"a": 5, "b": 5})], "3 and 10")
    assert ask(model=model, tools=[ADD]) == "3 and 10"
    assert scripted_model.requests[0].tools == ["add"]
    assert "\n\n".join(scripted_model.requests[1].tool_results) == "3\n\n10"


def test_a_tool_whose_schema_changes_between_requests_is_sent_as_it_is_now(
    board, scripted_model, model
):
    @agent
    async def asker(context: Context) -> None:
        schema = {"type": "object", "properties": {"a": {"type": "number"}}}
        for name in ("second", "third"):
            await context.ask("Well?", model=model, tools=[Tool("add", "Add.", schema, _add)])
            schema["properties"][name] = {"type": "number"}

    scripted_model.always("Fine.")
    board(asker).handoff_sync("asker")
    sent = [str(each.body["tools"]) for each in scripted_model.requests]
    assert ["second" in each for each in sent] == [False, True]


def test_a_schema_gives_a_value(ask, scripted_model, model):
    scripted_model.reply({"city": "Oslo"})
    assert ask(model=model, schema=CITY) == {"city": "Oslo"}
    assert '"required": ["city"]' in scripted_model.requests[0].prompt


def test_a_schema_need_not_be_an_object(ask, scripted_model, model):
    scripted_model.reply([1, 2])
    assert ask(model=model, schema={"type": "array"}) == [1, 2]


def test_an_answer_that_was_cut_short_is_noted(ask, scripted_model, model, notes):
    scripted_model.reply(Unfinished("Once upon"))
    assert ask(model=model, max_tokens=2) == "Once upon"
    assert notes == [f"{model} was stopped after 2 tokens, mid-answer."]


@pytest.mark.parametrize(
    "text",
    [
        'Here:\n```json\n{"city": "Oslo"}\n```\nEnjoy {it}.',
        'It is {"city": "Oslo"}, I think.',
        '<think>{"city": "Rome"}?</think>{"city": "Oslo"}',
    ],
)
def test_a_value_is_found_among_remarks(ask, scripted_model, text):
    scripted_model.reply(text)
    assert ask(schema=CITY) == {"city": "Oslo"}


def test_a_misfit_is_sent_back_with_the_reason(ask, scripted_model):
    scripted_model.reply({"city": 7}, {"city": "Oslo"})
    assert ask(schema=CITY) == {"city": "Oslo"}
    assert "'city': 7 is not of type 'string'" in scripted_model.requests[1].prompt


def test_a_model_that_never_fits_the_schema_fails(ask, scripted_model):
    scripted_model.always("No.")
    with pytest.raises(ValidationError, match="does not fit the schema: it is not JSON") as caught:
        ask(schema=CITY)
    assert caught.value.retryable
    assert len(scripted_model.requests) == 3


def test_a_value_that_was_cut_short_is_not_asked_for_again(ask, scripted_model):
    scripted_model.reply(Unfinished('{"city": "Os'))
    with pytest.raises(LimitExceededError, match="mid-answer"):
        ask(schema=CITY)


def test_a_bad_schema_is_refused_before_any_request(ask, scripted_model):
    with pytest.raises(ValidationError, match="schema is not usable"):
        ask(schema={"type": "town"})
    assert not scripted_model.requests


def test_the_server_is_held_to_the_schema_only_once_the_tools_are_done(ask, scripted_model):
    scripted_model.reply(SUM, "Oslo, then.", {"city": "Oslo"})
    assert ask(schema=CITY, tools=[ADD]) == {"city": "Oslo"}
    sent = [(each.tools, each.body.get("format")) for each in scripted_model.requests]
    assert sent == [(["add"], None), (["add"], None), ([], CITY)]


def test_a_server_that_refuses_schemas_is_asked_in_words(ask, scripted_model):
    scripted_model.reply(HttpError(400, "response_format is unknown"), {"city": "Oslo"})
    assert ask(model="openai:old", schema=CITY) == {"city": "Oslo"}
    assert ["response_format" in each.body for each in scripted_model.requests] == [True, False]


def test_the_model_is_told_of_a_call_that_failed(ask, scripted_model):
    scripted_model.reply([ToolCall("add", {"a": -1, "b": 0}), ToolCall("mul")], "Sorry.")
    ask(tools=[ADD])
    assert scripted_model.requests[1].tool_results == [
        "Error: Only positive numbers.",
        "Error: there is no tool 'mul'. You have: add.",
    ]


def test_an_ollama_model_without_tools_answers_without_them(ask, scripted_model, notes):
    scripted_model.models["plain:latest"] = {"capabilities": ["completion"]}
    scripted_model.reply("Three.")
    assert ask(model="ollama:plain", tools=[ADD]) == "Three."
    assert scripted_model.requests[0].tools == []
    assert notes == ["ollama:plain cannot call tools, so it answers without them."]


def test_a_server_that_refuses_tools_answers_without_them(ask, scripted_model, notes):
    scripted_model.reply(HttpError(400, "plain does not support tools"), "Three.")
    assert ask(model="openai:plain", tools=[ADD]) == "Three."
    assert notes == ["openai:plain cannot call tools, so it answers without them."]


@pytest.mark.parametrize("key", ["maxTurns", "max_turns", "steps", "max_iter"])
def test_after_its_last_turn_a_model_must_answer(ask, scripted_model, key):
    scripted_model.always(lambda request: SUM if request.tools else "So far, 3.")
    assert ask(tools=[ADD], extra={key: 2}) == "So far, 3."
    assert scripted_model.requests[-1].tool_results == ["3", "3"]


def test_a_model_that_calls_tools_for_ever_is_stopped(ask, scripted_model):
    scripted_model.always(SUM)
    with pytest.raises(LimitExceededError, match="still calls tools after 3 turns"):
        ask(tools=[ADD], settings="max_turns = 3")


def test_the_token_budget_covers_the_whole_run(board, scripted_model):
    scripted_model.always("four words of answer")
    steps = [Step(id=name, agent="a", task="Go") for name in ("one", "two", "three")]
    made = board(Agent(name="a", tools=[]), settings="token_budget = 15")
    run = made.run_workflow_sync(Workflow(id="w", steps=steps))
    assert (run.status, run.error.code, run.error.step) == ("failed", "LIMIT_EXCEEDED", "three")
    assert "used 14 tokens of its budget of 15" in run.error.message
    assert len(scripted_model.requests) == 2


def test_the_shorter_of_two_lengths_holds(ask, scripted_model):
    scripted_model.always("Yes.")
    ask(max_tokens=50, settings="max_tokens = 20")
    ask(extra={"max_tokens": 5}, settings="max_tokens = 20")
    assert [each.body["options"]["num_predict"] for each in scripted_model.requests] == [20, 5]


@pytest.mark.filterwarnings("error:Sampling parameters")
@pytest.mark.parametrize("name", ["openai:gpt-5.5", "anthropic:claude-opus-4-7"])
def test_a_model_that_takes_no_temperature_is_sent_none(
    ask, scripted_model, providers, notes, name
):
    scripted_model.reply("Yes.")
    assert ask(model=name, temperature=0.2) == "Yes."
    assert scripted_model.requests[0].temperature is None
    assert notes == [f"{name} does not take the agent's temperature, so it uses its own."]


def test_anthropic_is_held_to_a_schema_where_it_can_be(ask, scripted_model, providers):
    scripted_model.reply({"city": "Oslo"})
    assert ask(model="anthropic:claude-sonnet-4-5", schema=CITY) == {"city": "Oslo"}
    assert "json_schema" in str(scripted_model.requests[0].body)


def test_a_compatible_server_gets_the_length_under_its_older_name(ask, scripted_model):
    scripted_model.reply("Yes.")
    ask(model="openai:small", max_tokens=7)
    assert scripted_model.requests[0].body["max_tokens"] == 7
