"""Describes all that a program can be written against, one line a fact.

`python tests/promises/surface.py` records today's surface in `surface.txt`. It never touches
`released/`, which holds the surface of each release.
"""

import ast
import asyncio
import inspect
import tempfile
import textwrap
from importlib import import_module
from pathlib import Path

import click
import pydantic

import callboard
from callboard import hookspecs
from callboard.cli.main import main
from callboard.testing import isolated_board
from callboard_server import create_app
from callboard_server.facade.board import BoardFacade
from callboard_server.mcp.tools import create_server
from callboard_server.options import Options

SNAPSHOT = Path(__file__).with_name("surface.txt")
MODULES = [
    "callboard",
    *(f"callboard.{name}" for name in ("commands", "engines", "middleware", "names", "programs")),
    *(f"callboard.{name}" for name in ("reading", "services", "storage", "testing")),
    "callboard_adapters",
    "callboard_server",
]
HANDED = {
    "Caller",
    "Candidate",
    "Catalog",
    "Choice",
    "Context",
    "Contribution",
    "Environment",
    "EventName",
    "Findings",
    "Graph",
    "Plugin",
    "PromptInput",
    "Ranking",
    "Rejection",
    "Run",
    "ToolDefinition",
    "Runs",
    "ServiceKey",
    "SourceFile",
    "StepRun",
    "Terminal",
    "Trust",
    "Waiting",
    "Worker",
    "WorkflowFindings",
}
"""Only Callboard makes these, so their constructors are not promised."""
PARTLY = {
    "Graph": "to_json",
    "Plugin": "name distribution version status load_seconds adds diagnostics report to_json",
    "Trust": "covers require",
}
"""Of these classes, only the members named are promised."""
UNEXPORTED_IN_0_1 = {
    **{name: name for name in ("Limits", "Trust", "Findings")},
    "Review": "WorkflowFindings",
    **{name: name for name in ("Plugin", "Graph", "StepRun", "Waiting")},
    **{name: name for name in ("Candidate", "Rejection", "Runs")},
}
"""What 0.1.0 handed to programs but did not export, and what each is exported as."""


def names():
    for module in map(import_module, MODULES):
        for name in module.__all__:
            yield from _describe(f"{module.__name__}.{name}", getattr(module, name))
    for old, name in UNEXPORTED_IN_0_1.items():
        yield from _members(f"<{old}>", getattr(callboard, name))


def _describe(name, value):
    if inspect.isclass(value):
        by_fields = issubclass(value, pydantic.BaseModel)  # Its members say what it takes.
        yield name + ("" if by_fields or value.__name__ in HANDED else _signature(value))
        yield from _members(name, value)
    else:
        yield name + (_signature(value) if inspect.isfunction(inspect.unwrap(value)) else "")


def _members(name, kind):
    ours = [each for each in kind.__mro__ if each.__module__.startswith("callboard")]
    found = {member for each in ours for member in (*vars(each), *_attributes(each))}
    for member in sorted(found.intersection(PARTLY.get(kind.__name__, "").split() or found)):
        if not member.startswith(("_", "model_config", "model_post_init")):
            value = getattr(kind, member, None)
            yield f"{name}.{member}" + (_signature(value) if callable(value) else "")


def _attributes(kind):
    """Yield a class's fields, and the attributes that its methods set."""
    yield from inspect.get_annotations(kind)
    for node in ast.walk(ast.parse(textwrap.dedent(inspect.getsource(kind)))):
        match node:
            case ast.Attribute(ast.Name("self"), attribute, ast.Store()):
                yield attribute


def _signature(function):
    """Leave out the types, and defaults that each Python would print in its own way."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:
        return "(...)"
    plain = [
        each.replace(annotation=each.empty, default=_default(each.default))
        for each in parameters
        if each.name != "self"
    ]
    prefix = " async" if inspect.iscoroutinefunction(function) else ""
    return str(inspect.Signature(plain)).replace("Ellipsis", "...") + prefix


def _default(value):
    plain = isinstance(value, str | int | float | None) or value in ((), inspect.Parameter.empty)
    return value if plain else ...


def hooks():
    for name, hook in vars(hookspecs).items():
        if name.startswith("callboard_"):
            yield f"hook {name}{_signature(hook)}"


def flags(command=main, parent=None):
    context = click.Context(command, parent, info_name=command.name if parent else "callboard")
    for each in command.params:
        for spelling in (*each.opts, *each.secondary_opts):
            if isinstance(each, click.Argument):
                shape = spelling.upper() + "..." * (each.nargs == -1)
                yield f"{context.command_path} {shape if each.required else f'[{shape}]'}"
            else:
                value = "" if each.is_flag else " VALUE" + "..." * each.multiple
                yield f"{context.command_path} {spelling}{value}"
    if isinstance(command, click.Group):
        for name in command.list_commands(context):
            yield from flags(command.get_command(context, name), context)


def routes():
    with tempfile.TemporaryDirectory() as folder, isolated_board(Path(folder)) as board:
        app = create_app(board)
        described = app.openapi()
        tools = asyncio.run(create_server(BoardFacade(board, Options()), None).list_tools())
    for path, operations in described["paths"].items():
        for method, operation in operations.items():
            yield f"{method.upper()} {path}"
            for each in operation.get("parameters", ()):
                if each["in"] != "path":
                    yield f"{method.upper()} {path} {each['in']} {each['name']}"
    for route in app.routes:
        if (path := getattr(route, "path_format", None)) and path not in described["paths"]:
            yield f"route {path}"
    for name, schema in described["components"]["schemas"].items():
        yield from (f"json {name}.{key}" for key in schema.get("properties", ()))
    for tool in tools:
        schema = tool.input_schema
        arguments = (
            name if name in schema.get("required", ()) else f"{name}={part.get('default')!r}"
            for name, part in schema["properties"].items()
        )
        yield f"mcp {tool.name}({', '.join(arguments)})"


def surface():
    return [*names(), *hooks(), *flags(), *routes()]


if __name__ == "__main__":
    SNAPSHOT.write_text("\n".join(surface()) + "\n")
