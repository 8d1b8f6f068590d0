"""`@agent`, which describes a function without importing anything that would run it."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, TypedDict, TypeVar, Unpack, overload

from callboard.catalog.agent import DESCRIBER_ATTRIBUTE, Agent
from callboard.errors import ValidationError, describe
from callboard.imports import resolve
from callboard.names import slug
from callboard.parsing.labels import Status

if TYPE_CHECKING:
    from callboard.agents.context import Context
    from callboard.agents.signature import Signature

F = TypeVar("F", bound=Callable[..., Any])


class AgentOptions(TypedDict, total=False):
    """What `@agent` takes. Each is the field of `Agent` with that name."""

    name: str
    description: str
    capabilities: Sequence[str]
    languages: Sequence[str]
    tags: Sequence[str]
    priority: int
    status: Status
    examples: Sequence[str]
    machinery: bool
    unlisted: bool
    workflows: Sequence[str]
    tools: Sequence[str]
    denied_tools: Sequence[str]
    read_only: bool
    model: str
    temperature: float
    handoffs: Sequence[str]
    unavailable: Callable[[], str | None]


@dataclass(frozen=True)
class FunctionRunner:
    """Runs a coded agent: an async function on the loop, and any other in a thread."""

    _target: Callable[..., Any] | str

    @cached_property
    def _function(self) -> Callable[..., Any]:
        try:
            return resolve(self._target)
        except Exception as error:
            message = f"The agent's function {self._target} cannot be loaded: {describe(error)}."
            raise ValidationError(message, fix="Tell its plugin's author.") from error

    @cached_property
    def signature(self) -> Signature:
        """The function's parameters and return annotation, as schemas."""
        from callboard.agents.signature import Signature

        return Signature(self._function)

    async def __call__(self, input: Any, context: Context) -> Any:
        """Check the input, call the function, and check what it returns."""
        result = await self.signature.call(self.signature.arguments(input, context))
        return self.signature.checked(result, context.agent)


@overload
def agent(function: F, /) -> F: ...
@overload
def agent(**options: Unpack[AgentOptions]) -> Callable[[F], F]: ...
def agent(function: F | None = None, /, **options: Unpack[AgentOptions]) -> F | Callable[[F], F]:
    """Make a function an agent. It stays a plain function, so tests can call it.

    Its parameters are the input schema, its return annotation is the output schema, and the
    first paragraph of its docstring is the description. It may take a `Context`. A function that
    is not async runs in a thread.

    Args:
        function: The function, when the decorator is used without options.
        **options: Fields of `Agent`, such as `name`, `capabilities` and `tags`.

    Raises:
        ValidationError: An option has a wrong value.
    """

    def decorate(function: F) -> F:
        if not inspect.isfunction(function):
            fix = "Give options by keyword, as in @agent(name=...), above a function."
            raise ValidationError(f"@agent cannot describe {function!r}.", fix=fix)
        code = inspect.unwrap(function).__code__
        summary = " ".join((inspect.getdoc(function) or "").partition("\n\n")[0].split())
        fields: dict[str, Any] = {"name": slug(function.__name__), "description": summary}
        fields |= {**options, "path": code.co_filename, "line": code.co_firstlineno}
        _coded(function, fields)  # A wrong option should fail on the line that has it.
        # What gets registered may be a bound method, or another decorator's wrapper.
        setattr(function, DESCRIBER_ATTRIBUTE, partial(_coded, fields=fields))
        return function

    return decorate if function is None else decorate(function)


def lazy_agent(function: str, /, **options: Unpack[AgentOptions]) -> Agent:
    """Describe an agent whose function is imported only to validate or run it.

    Args:
        function: Its import string, `package.module:function`.
        **options: Fields of `Agent`. Give a `description`, since the docstring is not read.
    """
    return _coded(function, {"name": slug(function.rpartition(":")[2]), **options})


def as_declared(agent: Agent, output: Any) -> Any:
    """Return a coded agent's output as the type that its function declares."""
    runner = agent.runner
    return runner.signature.as_declared(output) if isinstance(runner, FunctionRunner) else output


def _coded(function: Callable[..., Any] | str, fields: dict[str, Any]) -> Agent:
    runner = FunctionRunner(function)
    return Agent(
        **fields,
        runner=runner,
        input_schema=lambda: runner.signature.input_schema,
        output_schema=lambda: runner.signature.output_schema,
    )
