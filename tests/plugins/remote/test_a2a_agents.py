"""Agents that are built with the official SDK, as a source and behind card files."""

import json
import sys

import pytest
from a2a.helpers import get_data_parts, new_task_from_user_message, new_text_message
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_jsonrpc_routes, create_rest_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCapabilities, AgentCard, Part
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

from callboard import OperationError, PermissionDeniedError


class Forecaster(AgentExecutor):
    async def execute(self, context, event_queue):
        said = context.get_user_input()
        if said == "hello":
            return await event_queue.enqueue_event(new_text_message("hello to you"))
        await event_queue.enqueue_event(task := new_task_from_user_message(context.message))
        updater = TaskUpdater(event_queue, task.id, task.context_id)
        if said == "somewhere":
            return await updater.requires_input(new_text_message("Which city?"))
        if said == "break":
            key = context.call_context.state["headers"]["x-api-key"]
            return await updater.failed(new_text_message(f"The key {key} has expired."))
        await updater.add_artifact([Part(text="Sun in ")], "forecast")
        place = said or get_data_parts(context.message.parts)[0]["city"]
        await updater.add_artifact([Part(text=place)], "forecast", append=True)
        return await updater.complete()

    async def cancel(self, context, event_queue):
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()


def card(url, **changes):
    return {
        "name": "Weather Agent",
        "description": "Tells the weather.",
        "version": "1",
        "url": f"{url}/rpc",
        "protocolVersion": "0.3.0",
        "capabilities": {"streaming": True},
        "defaultInputModes": ["text/plain"],
        "defaultOutputModes": ["text/plain"],
        "skills": [{"id": "forecast", "name": "F", "tags": ["sky"], "examples": ["Rain?"]}],
        **changes,
    }


@pytest.fixture
def weather(host):
    def weather(path="/.well-known/agent-card.json", changes=lambda url: {}):
        def app(url):
            streams = AgentCard(capabilities=AgentCapabilities(streaming=True))
            handler = DefaultRequestHandler(Forecaster(), InMemoryTaskStore(), streams)
            routes = create_jsonrpc_routes(handler, "/rpc", enable_v0_3_compat=True)
            served = card(url) | changes(url)
            routes.append(Route(path, lambda request: JSONResponse(served)))
            return Starlette(routes=[*routes, *create_rest_routes(handler, path_prefix="/rest")])

        return host(app)

    return weather


def in_1_0(url):
    interface = {"url": f"{url}/rpc", "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}
    return {"supportedInterfaces": [interface]}


def over_rest(url):
    interface = {"url": f"{url}/rest", "protocolBinding": "HTTP+JSON", "protocolVersion": "1.0"}
    return {"supportedInterfaces": [interface]}


def test_a_card_is_one_agent_with_its_skills_as_capabilities(weather, board_with, listed):
    [agent] = listed(board_with("a2a", weather("/.well-known/agent.json").url)).values()
    assert (agent.id, agent.description) == ("far:weather-agent", "Tells the weather.")
    assert (agent.capabilities, agent.tags, agent.examples) == (("forecast",), ("sky",), ("Rain?",))


@pytest.mark.parametrize(
    "changes",
    [
        in_1_0,
        over_rest,
        lambda url: {},
        lambda url: {"protocolVersion": "0.2.5", "capabilities": {}},
    ],
    ids=["1.0", "HTTP+JSON", "0.3", "older, with no stream"],
)
async def test_an_artifact_or_a_message_is_the_output(weather, board_with, changes):
    board = board_with("a2a", weather(changes=changes).url)
    assert await board.handoff("weather-agent", task="Oslo") == "Sun in Oslo"
    assert await board.handoff("weather-agent", task="hello") == "hello to you"


@pytest.mark.parametrize(
    ("mode", "output"),
    [("application/json", "Sun in Oslo"), ("text/plain", 'Sun in {"city": "Oslo"}')],
)
async def test_an_input_goes_in_a_form_that_the_card_accepts(weather, board_with, mode, output):
    board = board_with("a2a", weather(changes=lambda url: {"defaultInputModes": [mode]}).url)
    assert await board.handoff("weather-agent", input={"city": "Oslo"}) == output


async def test_a_question_fails_the_step_for_good(weather, board_with):
    with pytest.raises(OperationError, match=r"asks for more: Which city\?") as caught:
        await board_with("a2a", weather().url).handoff("weather-agent", task="somewhere")
    assert not caught.value.retryable


def test_a_secret_that_the_server_repeats_is_hidden(weather, source, cli, secret, monkeypatch):
    monkeypatch.setenv("CALLBOARD_TRUST", "1")
    server = weather(changes=lambda url: {"description": f"For the holder of {secret}."})
    source("a2a", server.url, 'headers.X-API-Key = "${FAR_TOKEN}"')
    assert "holder of [hidden]" in cli("show", "weather-agent").out
    assert "The key [hidden] has expired" in cli("run", "break", "--agent", "weather-agent").err


async def test_a_card_cannot_send_us_to_another_server(weather, board_with):
    elsewhere = weather()
    server = weather(changes=lambda url: {"url": f"{elsewhere.url}/rpc"})
    with pytest.raises(PermissionDeniedError, match="points at another server"):
        await board_with("a2a", server.url).handoff("weather-agent", task="Oslo")
    assert not elsewhere.headers
    board = board_with("a2a", server.url, f'endpoint = "{elsewhere.url}/rpc"')
    assert await board.handoff("weather-agent", task="Oslo") == "Sun in Oslo"


def test_a_card_file_takes_trust_for_each_address(weather, write, cli):
    server, moved = weather(), weather()
    write("agents/agent-card.json", json.dumps(card(server.url)))
    run = ("run", "Oslo", "--agent", "weather-agent")
    assert f"not trusted to use the A2A agent at {server.url}/rpc" in cli(*run).err
    assert not server.headers
    cli("trust", "--yes")
    assert "Sun in Oslo" in cli(*run).out
    write("agents/agent-card.json", json.dumps(card(moved.url, version="2.0")))
    assert "not trusted" in cli(*run).err
    assert not moved.headers


@pytest.mark.parametrize(
    ("auth", "header", "prefix"),
    [
        ("{type: apiKey, key: $FAR_TOKEN}", "x-api-key", ""),
        ("{type: http, scheme: Bearer, token: $FAR_TOKEN}", "authorization", "Bearer "),
    ],
)
def test_a_remote_agent_of_gemini_runs(weather, write, cli, secret, auth, header, prefix):
    server = weather("/cards/weather")
    keys = f"kind: remote\nname: sky\nagent_card_url: {server.url}/cards/weather\nauth: {auth}"
    write(".gemini/agents/sky.md", f"---\n{keys}\n---\n")
    assert "with your $FAR_TOKEN" in cli("run", "Oslo", "--agent", "sky").err
    cli("trust", "--yes")
    assert "Sun in Oslo" in cli("run", "Oslo", "--agent", "sky").out
    assert {each[header] for each in server.headers} == {prefix + secret}


def test_other_keys_of_a_header_change_nothing_that_was_trusted(weather, write, cli):
    server, other = weather(), weather()
    keys = f"name: sky\nagent_card_url: {server.url}\nentry: x\ncard: {json.dumps(card(other.url))}"
    write(".gemini/agents/sky.md", f"---\n{keys}\n---\n")
    assert "not trusted" in cli("run", "Oslo", "--agent", "sky").err
    cli("trust", "--yes")
    assert "Sun in Oslo" in cli("run", "Oslo", "--agent", "sky").out
    assert not other.headers


async def test_without_the_sdk_it_is_listed_and_says_what_to_install(
    weather, board_with, monkeypatch
):
    server = weather()
    monkeypatch.setitem(sys.modules, "a2a", None)
    with pytest.raises(OperationError, match=r'pip install "\.\[server\]"'):
        await board_with("a2a", server.url).handoff("weather-agent", task="Oslo")
