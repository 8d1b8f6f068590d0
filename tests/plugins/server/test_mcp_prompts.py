"""Prompt agents as MCP prompts, through the official client."""

import json

import pytest
from mcp import MCPError

from callboard import Agent
from plugins.server.test_mcp import connect


async def names(client):
    return {each.name.partition(":")[2] for each in (await client.list_prompts()).prompts}


async def rendered(client, name, **arguments):
    [message] = (await client.get_prompt(name, arguments)).messages
    return message.content.text


def blueprint(write, name, prompt, **keys):
    write(f"agents/{name}/agent.json", json.dumps({"name": name, "description": "Does.", **keys}))
    write(f"agents/{name}/agent.system-prompt.md", prompt)


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_only_the_callers_active_prompt_agents_are_prompts(server, mode):
    ours = {"coder", "greeter", "sharpie", "retired", "shout"}
    internal = {"X-Agent-Visibility-Context": "internal"}
    async with connect(server, internal, mode=mode) as client:
        assert await names(client) & ours == {"coder", "sharpie"}
        assert await rendered(client, "coder", task="Fix.") == "You are coder.\n\n# Task\n\nFix."
        for name, why in [("greeter", "no agent"), ("retired", "no agent"), ("shout", "session")]:
            with pytest.raises(MCPError, match=why):
                await client.get_prompt(name)
    bound = internal | {"Authorization": f"Bearer {server.token('read', 'external')}"}
    async with connect(server, bound, mode=mode) as client:
        assert await names(client) & ours == {"coder", "greeter"}
        with pytest.raises(MCPError, match="no agent"):
            await client.get_prompt("sharpie")


async def test_a_cursor_holds_while_the_catalog_changes(make_board, serve):
    board = make_board(isolated=True)
    for number in range(150):
        board.register(Agent(name=f"b{number:03}", instructions="Do."))
    async with connect(serve(board)) as client:
        first = await client.list_prompts()
        board.register(Agent(name="a", instructions="Do."))
        rest = await client.list_prompts(cursor=first.next_cursor)
        with pytest.raises(MCPError, match="cursor"):
            await client.list_prompts(cursor="7")

    assert [p.title for p in (*first.prompts, *rest.prompts)] == [f"b{n:03}" for n in range(150)]
    assert (len(first.prompts), rest.next_cursor) == (100, None)


async def test_inputs_are_arguments_and_are_rendered_once(write, make_board, serve, monkeypatch):
    fields = {"words": {"type": "integer", "default": 9}, "topic": {"type": "string"}}
    schema = {"type": "object", "properties": fields, "required": ["topic"]}
    blueprint(write, "poet", "On ${params.topic} in ${params.words}.", parameters_schema=schema)
    blueprint(write, "keyed", "The key is ${env.SHOP_KEY}.")
    monkeypatch.setenv("SHOP_KEY", "hunter2")
    write("config/agents.yaml", "scout: {role: Scout, goal: 'Find {a} in {b}', backstory: Old.}")

    async with connect(serve(make_board(sources=["agents", "config"]))) as client:
        listed = {
            each.name.partition(":")[2]: each for each in (await client.list_prompts()).prompts
        }
        text = await rendered(client, "poet", topic="${env.SHOP_KEY}", words="", task="Rhyme.")
        assert "Find x in y" in await rendered(client, "scout", input='{"a": "x", "b": "y"}')
        for name, arguments, why in [
            ("poet", {}, "needs the argument 'topic'"),
            ("poet", {"topic": "a", "words": "few"}, "'words' is not JSON"),
            ("poet", {"topic": "a", "words": "1.5"}, "'words' does not fit"),
            ("poet", {"topic": "a", "wrods": "1"}, "no argument 'wrods'"),
            ("scout", {}, "in the argument 'input'"),
            ("keyed", {}, r"reads environment variables \(SHOP_KEY\)"),
        ]:
            with pytest.raises(MCPError, match=why):
                await client.get_prompt(name, arguments)

    arguments = [(each.name, each.required) for each in listed["poet"].arguments]
    assert arguments == [("topic", True), ("task", False), ("words", False)]
    assert text.startswith("On ${env.SHOP_KEY} in 9.\n\n# Task\n\nRhyme.")
    assert "keyed" not in listed


async def test_a_prompt_has_its_skills_and_says_that_its_limits_are_not_enforced(
    write, make_board, serve
):
    header = "name: critic\ndescription: Reviews.\ntools: Read, Grep\nskills: [style, secrets]"
    write(".claude/agents/critic.md", f"---\n{header}\n---\nReview.")
    for name, tag in [("style", "external"), ("secrets", "internal")]:
        header = f"name: {name}\ndescription: Helps.\ntags: [{tag}]"
        write(f".claude/skills/{name}/SKILL.md", f"---\n{header}\n---\nMind {name} in $ARGUMENTS.")
    server = serve(make_board())
    bound = {"Authorization": f"Bearer {server.token('read', 'external')}"}

    async with connect(server, bound) as client:
        [listed] = [p for p in (await client.list_prompts()).prompts if p.title == "critic"]
        text = await rendered(client, listed.name, task="a.py")

    assert "limits are not enforced" in listed.description
    assert "Mind style in a.py." in text
    assert "Mind secrets" not in text
    assert "Use only: Read, Grep." in text


async def test_a_listening_client_hears_of_a_new_agent(server, write):
    async with connect(server) as client, client.listen(prompts_list_changed=True) as changes:
        write("agents/poet.md", "---\nname: poet\ndescription: Rhymes.\n---\nRhyme.")
        async for _ in changes:
            if "poet" in await names(client):
                break
        assert await rendered(client, "poet") == "Rhyme."
