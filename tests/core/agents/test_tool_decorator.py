"""`@tool` gives a function a schema, validates its arguments and enforces its right."""

import json

import pytest
from pydantic import BaseModel

from callboard import Context, ToolDefinition, ValidationError, agent, hookimpl, tool
from callboard.testing import ToolCall


class Order(BaseModel):
    id: int
    tenant: str
    note: str


@tool(right="net")
async def lookup_order(order_id: int, context: Context, note: str = "none") -> Order:
    """Look up an order."""
    return Order(id=order_id, tenant=context.metadata["tenant"], note=note)


class Shop:
    stock = 3

    @tool(name="in-stock")
    def count(self, sku: str) -> int:
        """Count what is left."""
        return {"tea": self.stock}[sku]

    @hookimpl
    def callboard_tools(self):
        return [lookup_order, self.count]


@agent
async def use(name: str, arguments: dict, context: Context) -> str:
    definition = context.environment.collect("callboard_tools", ToolDefinition)[name].record
    return await context.call_tool(definition.bind(context), arguments)


@pytest.fixture
def call(make_board):
    async def call(name, arguments, **options):
        board = make_board(use, plugins={"shop": Shop()}, metadata={"tenant": "a"}, **options)
        return await board.handoff("use", {"name": name, "arguments": arguments})

    return call


def test_the_schema_comes_from_the_signature(make_board):
    tools = make_board(plugins={"shop": Shop()}).environment.collect(
        "callboard_tools", ToolDefinition
    )

    assert tools["lookup_order"].record.parameters == {
        "type": "object",
        "properties": {
            "order_id": {"type": "integer"},
            "note": {"type": "string", "default": "none"},
        },
        "required": ["order_id"],
        "additionalProperties": False,
    }


async def test_arguments_are_converted_and_the_result_is_json(call):
    result = await call("lookup_order", {"order_id": "7", "note": None}, allow=["net"])

    assert json.loads(result) == {"id": 7, "tenant": "a", "note": "none"}


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("in-stock", {"sku": "tea"}, "3"),
        ("in-stock", {"sku": "gin"}, "Error: in-stock failed: KeyError: 'gin'"),
        ("in-stock", {}, "Error: The arguments of in-stock do not fit: 'sku' is missing."),
        (
            "lookup_order",
            {"order_id": 1},
            "Error: The agent may not go online. Run it with --allow net.",
        ),
    ],
)
async def test_what_the_model_is_told(call, name, arguments, expected):
    assert await call(name, arguments) == expected


async def test_the_user_is_asked_for_a_missing_right(call):
    asked = []

    await call("lookup_order", {"order_id": 1}, ask=lambda question: not asked.append(question))

    assert asked[0].startswith('local:use wants to call lookup_order with {"order_id": 1}.')


@pytest.mark.parametrize("options", [{"right": "root"}, {"name": "look up"}])
def test_a_wrong_option_fails_where_it_is_written(options):
    with pytest.raises(ValidationError, match="cannot"):
        tool(**options)(lambda: None)


def test_a_bad_tool_is_its_plugins_diagnostic_and_the_others_stay(make_board):
    @tool
    def vague(thing: "Unknown") -> str: ...  # noqa: F821

    class Mixed:
        @hookimpl
        def callboard_tools(self):
            return [vague, print, lookup_order]

    mixed = next(
        each for each in make_board(plugins={"mixed": Mixed()}).plugins() if each.name == "mixed"
    )

    assert mixed.adds == {"tools": ["lookup_order"]}
    assert [each.code for each in mixed.diagnostics] == ["plugin-type"] * 2
    assert "The annotations of vague give no schema" in mixed.diagnostics[0].message


def test_ask_takes_a_decorated_function_and_refuses_a_plain_one(make_board, scripted_model):
    @tool
    def double(number: int) -> int:
        """Double a number."""
        return 2 * number

    @agent
    async def count(context: Context, decorated: bool) -> str:
        return await context.ask("Double 21.", tools=[double if decorated else len])

    board = make_board(count)
    scripted_model.reply(ToolCall("double", {"number": 21}), lambda asked: asked.tool_results[0])

    assert board.handoff_sync("count", {"decorated": True}) == "42"
    with pytest.raises(ValidationError, match="'len' is not a tool"):
        board.handoff_sync("count", {"decorated": False})
