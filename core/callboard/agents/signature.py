"""A function's annotations as pydantic validators and JSON Schemas."""

from __future__ import annotations

import inspect
import typing
from collections.abc import Awaitable, Callable, Collection
from functools import cached_property
from typing import Any, cast

import pydantic
from pydantic_core import to_json

from callboard.agents.context import Context
from callboard.agents.runners import Expansion
from callboard.agents.schemas import Problem, bad_input, bad_output, from_pydantic, summary
from callboard.catalog.agent import Agent, Schema
from callboard.errors import ValidationError, describe
from callboard.journal.values import parse_stored
from callboard.threads import in_thread

_SCALAR = str | int | None


class Signature:
    """What a coded agent or a tool takes and returns."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._name = function.__name__
        self._is_async = any(map(inspect.iscoroutinefunction, (function, inspect.unwrap(function))))
        try:
            self._build(function)
        except (NameError, TypeError, pydantic.PydanticUserError) as error:
            message = f"The annotations of {self._name} give no schema: {describe(error)}"
            fix = "Use types that pydantic knows, and import them outside TYPE_CHECKING."
            raise ValidationError(message.partition("\n")[0], fix=fix) from error

    def _build(self, function: Callable[..., Any]) -> None:
        hints = typing.get_type_hints(function, localns={"Context": Context}, include_extras=True)
        # Fields go by position and alias, since `json` or `_x` cannot name a pydantic field.
        fields: dict[str, Any] = {}
        self._names: dict[str, str] = {}
        self._context: str | None = None
        self._takes_any = False
        for name, parameter in inspect.signature(function).parameters.items():
            hint = hints.get(name, Context if name == "context" else Any)
            if parameter.kind is parameter.VAR_KEYWORD:
                self._takes_any = True
            elif parameter.kind in (parameter.VAR_POSITIONAL, parameter.POSITIONAL_ONLY):
                raise TypeError(f"'{name}' cannot be passed by name")
            elif Context in (hint, *typing.get_args(hint)):
                self._context = name
            else:
                field = f"field_{len(fields)}"
                default = ... if parameter.default is parameter.empty else parameter.default
                fields[field] = typing.Annotated[hint, pydantic.Field(alias=name)], default
                self._names[field] = name
        extra: typing.Literal["allow", "forbid"] = "allow" if self._takes_any else "forbid"
        config = pydantic.ConfigDict(extra=extra, coerce_numbers_to_str=True)
        self._input = pydantic.create_model(self._name, __config__=config, **fields)
        self.input_schema: Schema = self._input.model_json_schema()

        returns = hints.get("return", Any)
        options = typing.get_args(returns)
        expands = any(
            inspect.isclass(each) and issubclass(each, Expansion) for each in (returns, *options)
        )
        self._output = None if returns is Any or expands else pydantic.TypeAdapter[Any](returns)

    @cached_property
    def output_schema(self) -> Schema | None:
        """The schema of the return annotation, if there is one."""
        return self._output and self._output.json_schema(mode="serialization")

    def problems(self, input: Any, unknown: Collection[str] = ()) -> list[Problem]:
        """Say what is wrong with an input, but for the keys whose values are `unknown` so far."""
        try:
            self._input.model_validate_json(to_json(input))
        except pydantic.ValidationError as error:
            found = from_pydantic(error, self._names.values())
            return [problem for problem in found if problem.key not in unknown]
        return []

    def arguments(
        self, input: Any, context: Context, refuse: Callable[[str], Exception] | None = None
    ) -> dict[str, Any]:
        """Return the function's arguments, which share nothing with `input`.

        `refuse` builds the error from a summary of the problems. By default it is the agent's.
        """
        try:
            model = self._input.__pydantic_validator__.validate_json(to_json(input))
        except pydantic.ValidationError as error:
            problems = from_pydantic(error, self._names.values())
            raise (
                refuse(summary(problems)) if refuse else bad_input(context.agent, problems)
            ) from error
        values = vars(model)
        arguments = {name: values[field] for field, name in self._names.items()}
        if self._takes_any:
            arguments = model.model_extra | arguments
        if self._context:
            arguments[self._context] = context
        return arguments

    def call(self, arguments: dict[str, Any]) -> Awaitable[Any]:
        """Call an async function on the loop, and any other in a thread."""
        if self._is_async:
            return cast("Awaitable[Any]", self._function(**arguments))
        return in_thread(lambda: self._function(**arguments))

    def as_declared(self, output: Any) -> Any:
        """Turn a stored output back into the type of the return annotation."""
        return output if self._output is None else self._output.validate_json(to_json(output))

    def checked(self, result: Any, agent: Agent) -> Any:
        """Return the result as its annotation has it."""
        if self._output is None or isinstance(result, Expansion):
            return result
        try:
            valid = self._output.validator.validate_python(result)
            if isinstance(valid, _SCALAR):
                return self._output.serializer.to_python(valid, mode="json")
            text = self._output.dump_json(valid, by_alias=True)
            return parse_stored(text, f"The output of {agent.id}")
        except pydantic.ValidationError as error:
            raise bad_output(agent, from_pydantic(error)) from error
