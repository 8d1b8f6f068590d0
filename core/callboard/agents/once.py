"""`Context.once`: runs a function at most once for a step, and replays its outcome afterwards."""

from __future__ import annotations

import inspect
import typing
from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from callboard.agents.schemas import TypedSchema
from callboard.agents.step_journal import CallFrame
from callboard.errors import CallboardError, Failure, ValidationError
from callboard.journal.values import storable, well_formed
from callboard.threads import in_thread

if TYPE_CHECKING:
    from callboard.agents.invocation import Invocation


async def run_once(
    invocation: Invocation, name: str, function: partial[Any], *, lasting: bool
) -> Any:
    """Return the recorded result for `name`, or call the function and record what it gives.

    A `lasting` result also serves later calls with that name, and later attempts at the step.
    """
    if not isinstance(name, str) or not name:
        fix = 'Write context.once("charge", function, *arguments).'
        raise ValidationError(f"once needs a name, not {name!r}.", fix=fix)

    async def work(frame: CallFrame) -> dict[str, Any]:
        try:
            is_async = inspect.iscoroutinefunction(function)
            result = function() if is_async else await in_thread(function)
            result = await result if inspect.isawaitable(result) else result
        except Exception as error:
            frame.call.data["exception"] = _describe(error)
            raise
        return {"result": storable(result, f"The result of '{name}'", invocation.run.limits)}

    digest = invocation.lasting_digest("once" if lasting else "record", name)
    # Two tasks that ask for one name share one call.
    async with invocation.locks[digest] if lasting else nullcontext():
        data = await invocation.recorded(
            "once", digest, work, lasting=lasting, rebuild=_rebuild, name=name
        )
    return _as_declared(function.func, storable(data["result"], name))


def _as_declared(function: Callable[..., Any], value: Any) -> Any:
    """Give the first run and a replay the same thing: the declared type, or else JSON values."""
    with suppress(NameError, TypeError, KeyError, ValidationError):
        return TypedSchema(typing.get_type_hints(function)["return"]).parse(value, "The result")
    return value


def _describe(error: Exception) -> dict[str, Any] | None:
    if isinstance(error, CallboardError):
        return None
    arguments = [each if isinstance(each, int | float | None) else str(each) for each in error.args]
    return {"class": _name_of(type(error)), "args": storable(well_formed(arguments), "The error")}


def _rebuild(data: dict[str, Any]) -> Exception:
    """Return an exception of the recorded class, so that the agent's `except` still catches it."""
    recorded = data.get("exception") or {}
    for kind in _subclasses(Exception):  # Only what is loaded: a journal imports nothing.
        if _name_of(kind) == recorded.get("class"):
            with suppress(TypeError):
                error = kind.__new__(kind)
                error.args = tuple(recorded["args"])
                return error
    return Failure(**data["error"]).to_error()


def _name_of(kind: type) -> str:
    return f"{kind.__module__}:{kind.__qualname__}"


def _subclasses(kind: type[Exception]) -> Iterator[type[Exception]]:
    yield kind
    for each in reversed(kind.__subclasses__()):  # Of two with one name, the newer is in use.
        yield from _subclasses(each)
