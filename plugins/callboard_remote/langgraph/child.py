"""A script for the graph's own Python, which need not have Callboard installed.

It reads where the graph is and answers with its input schema; then it reads the first state and
answers with the last. Each of those is one line of JSON.
"""

from __future__ import annotations

import asyncio
import dataclasses
import importlib
import inspect
import json
import os
import sys
import traceback
from contextlib import AbstractAsyncContextManager, AbstractContextManager, AsyncExitStack, suppress
from typing import Any, TextIO


def main() -> None:
    """Answer on what was standard output, and send all that the graph prints to the log."""
    with os.fdopen(os.dup(1), "w") as answers:
        os.dup2(2, 1)
        asyncio.run(_serve(json.loads(sys.stdin.readline()), answers))


async def _serve(order: dict[str, Any], answers: TextIO) -> None:
    async with AsyncExitStack() as stack:
        try:
            graph = await _built(_imported(order), order["config"], stack)
        except Exception as error:  # noqa: BLE001 - the user's code
            lacks_module = isinstance(error, ModuleNotFoundError)
            return _say(answers, unloadable=_described(error), lacks_module=lacks_module)
        _say(answers, value=_schema(graph))
        try:
            arguments = json.loads(sys.stdin.readline()), order["config"]
            is_async = hasattr(graph, "ainvoke")
            last = await graph.ainvoke(*arguments) if is_async else graph.invoke(*arguments)
            await stack.aclose()  # This process is ended as soon as it has answered.
            return _say(answers, value=last)
        except Exception as error:  # noqa: BLE001 - the user's code
            return _say(answers, failed=_described(error))


def _imported(order: dict[str, Any]) -> Any:
    folders = [each for root in order["folders"] for each in (root, os.path.join(root, "src"))]
    sys.path[:] = [*folders, *(each for each in sys.path if each != os.path.dirname(__file__))]
    name = order.get("module") or _module_name(os.path.abspath(order["file"]), folders)
    return getattr(importlib.import_module(name), order["variable"])


def _module_name(file: str, folders: list[str]) -> str:
    """Name a file from the nearest folder that is no package, so its relative imports work."""
    if not os.path.isfile(file):
        raise FileNotFoundError(f"{file} does not exist")
    folder, name = os.path.split(file.removesuffix(".py"))
    while folder not in folders and os.path.isfile(os.path.join(folder, "__init__.py")):
        folder, package = os.path.split(folder)
        name = f"{package}.{name}"
    sys.path.insert(0, folder)
    return name.removesuffix(".__init__")


async def _built(found: Any, config: dict[str, Any], stack: AsyncExitStack) -> Any:
    """Take a compiled graph, one that is still to compile, or a factory of either."""
    if callable(found) and not _is_graph(found):
        found = found(config) if inspect.signature(found).parameters else found()
    if inspect.isawaitable(found):
        found = await found
    if isinstance(found, AbstractAsyncContextManager):
        found = await stack.enter_async_context(found)
    elif isinstance(found, AbstractContextManager):
        found = stack.enter_context(found)
    graph = found.compile() if hasattr(found, "compile") else found
    if not _is_graph(graph):
        raise TypeError(f"it is a {type(graph).__name__}, not a graph")
    return graph


def _is_graph(value: Any) -> bool:
    return hasattr(value, "ainvoke") or hasattr(value, "invoke")


def _schema(graph: Any) -> Any:
    with suppress(Exception):
        return graph.get_input_jsonschema()
    # Before Python 3.12, pydantic refuses a state that is a `typing.TypedDict`.
    with suppress(Exception):
        return {
            "properties": {
                key: {"type": "string"} if graph.channels[key].ValueType is str else {}
                for key in graph.builder.schemas[graph.builder.input_schema]
            }
        }
    return None


def _say(answers: TextIO, **answer: Any) -> None:
    print(json.dumps(answer, default=_plain), file=answers, flush=True)


def _plain(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump()
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    return [*value] if isinstance(value, (set, frozenset)) else str(value)


def _described(error: Exception) -> str:
    """Say what was raised, and at which line of the application's own code."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [
        frame
        for frame in frames
        if frame.filename.startswith(os.getcwd())
        and frame.filename != __file__
        and "site-packages" not in frame.filename
    ]
    where = f" ({os.path.relpath(own[-1].filename)}:{own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {str(error).rstrip('.')}{where}."


if __name__ == "__main__":
    main()
