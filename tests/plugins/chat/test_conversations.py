import json
import time

import pytest

import callboard_chat
from callboard import Agent, Context, Grant, NotFoundError, OperationError, ValidationError, agent
from callboard.testing import HttpError, check_plugin

RUST = "Write a Rust parser"


@pytest.fixture
def board(make_board, team):
    return make_board(sources=[team], isolated=True)


@pytest.fixture
def conversations(board):
    return board.service("conversations")


@pytest.fixture
def talk(board):
    async def talk(*messages, conversation=None, **options):
        for message in messages:
            send = board.service("conversations").send
            answer = await send(board, message, conversation=conversation, **options)
            conversation = answer["conversation"]
        return answer

    return talk


def test_the_plugin_keeps_the_contract():
    assert "services:conversations" in check_plugin(callboard_chat, name="chat")


async def test_a_message_is_answered_and_kept(talk, board, conversations):
    answer = await talk(RUST)
    assert (answer["agent"], answer["fallback"]) == ("team:coder", False)
    assert answer["reply"] == (await board.runs.get(answer["run_id"])).output
    kept = json.loads(json.dumps(conversations.get(answer["conversation"])))
    reason = kept["messages"][1]["reason"]
    assert ("'parser'" in reason, "context" in reason) == (True, False)
    assert (kept["title"], kept["turns"]) == (RUST, 1)
    assert [(each["role"], each["content"]) for each in kept["messages"]] == [
        ("user", RUST),
        ("assistant", f"coder heard {RUST}"),
    ]


@pytest.mark.parametrize(
    ("first", "second", "answerer"),
    [
        (RUST, "now add tests", "coder"),
        (RUST, "Could you make it faster and handle an empty line gracefully?", "coder"),
        (RUST, "Now review it", "critic"),
        (RUST, "Now a sourdough bread recipe for small ovens", "baker"),
        (RUST, "Add unit tests for the billing module", "tester"),
        (RUST, "Hello, how are you?", "host"),
        ("Hello", "now add tests", "tester"),
    ],
)
async def test_only_a_follow_up_stays_with_the_agent_before(talk, first, second, answerer):
    assert (await talk(first, second))["agent"] == f"team:{answerer}"


async def test_the_next_agent_is_told_the_latest_turns(write, request, scripted_model):
    write("callboard.toml", "[chat]\nhistory_turns = 1")
    await request.getfixturevalue("talk")("Hello", RUST, "Now review it")
    said = [each["content"] for each in scripted_model.requests[-1].messages]
    assert said == ["critic", RUST, f"coder heard {RUST}", "Now review it"]


async def test_the_context_and_tags_bind_the_choice_but_not_a_name(talk):
    message = "Decipher these encrypted telegrams"
    assert (await talk(message))["fallback"]
    assert (await talk(message, context="internal"))["agent"] == "team:spy"
    named = await talk(message, agent="spy")
    assert named["agent"] == "team:spy"
    assert (await talk("do it again", conversation=named["conversation"]))["agent"] == "team:host"
    assert (await talk(RUST, tags=["qa"]))["agent"] != "team:coder"


async def test_a_coded_agent_gets_the_message_and_the_grant(talk, board, project):
    @agent
    def shout(text: str, context: Context) -> dict[str, object]:
        return {"text": text.upper(), "writes": "write" in context.grant.rights}

    board.register(shout)
    answer = await talk("a", "b", agent="shout", grant=Grant.of(project, ["write"]))
    assert json.loads(answer["reply"]) == {"text": "B", "writes": True}


@pytest.mark.parametrize(
    "flaw",
    [
        {"unavailable": lambda: "no oven"},
        {"input_schema": {"type": "object", "required": ["a", "b"]}},
    ],
)
async def test_an_agent_that_cannot_answer_is_passed_over(talk, board, flaw):
    board.register(Agent(name="pizzaiolo", description="Tosses Neapolitan pizza dough.", **flaw))
    answer = await talk("Toss a Neapolitan pizza")
    (step,) = (await board.runs.get(answer["run_id"])).to_json()["steps"]
    assert "local:pizzaiolo was passed over" in step["reason"]


async def test_a_failed_message_is_kept_but_not_retold(talk, conversations, scripted_model):
    scripted_model.reply(HttpError(400))
    with pytest.raises((OperationError, ValidationError)):
        await talk(RUST)
    (id,) = (each["id"] for each in conversations.list())
    asked, reply = conversations.get(id)["messages"]
    assert (asked["content"], reply["status"], bool(reply["error"])) == (RUST, "failed", True)
    await talk("Hello", conversation=id)
    assert RUST not in scripted_model.requests[-1].text


async def test_a_repeated_run_id_is_answered_once(talk, conversations, scripted_model):
    assert await talk(RUST, run_id="once") == await talk(RUST, run_id="once")
    assert len(scripted_model.requests) == len(conversations.list()) == 1


async def test_conversations_are_listed_latest_first_and_deleted(
    talk, conversations, make_board, tmp_path
):
    first, second = [(await talk(message))["conversation"] for message in ("Hello", RUST)]
    await talk("Hello again", conversation=first)
    assert [each["id"] for each in conversations.list()] == [first, second]
    assert [each["id"] for each in conversations.list(limit=1, offset=1)] == [second]
    assert make_board(project=tmp_path).service("conversations").list() == []
    conversations.delete(first)
    for act in (conversations.get, conversations.delete):
        with pytest.raises(NotFoundError):
            act(first)
    with pytest.raises(NotFoundError):
        await talk("Hello", conversation=first)


async def test_an_idle_conversation_expires(talk, make_board, write, monkeypatch):
    await talk("Hello")
    write("callboard.toml", "[chat]\nretention_days = 1")
    conversations, now = make_board().service("conversations"), time.time()
    assert len(conversations.list()) == 1
    monkeypatch.setattr(time, "time", lambda: now + 2 * 86400)
    assert conversations.list() == []
