"""`@tool`, which makes a typed function a tool that models can call."""

from __future__ import annotations

import inspect
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Literal, TypedDict, TypeVar, Unpack, overload

from callboard.errors import CallboardError, OperationError, ValidationError, describe
from callboard.plugin.manager import RECORD_ATTRIBUTE, Hook

if TYPE_CHECKING:
    from callboard.agents.context import Context
    from callboard.agents.signature import Signature
    from callboard.services import Tool

F = TypeVar("F", bound=Callable[..., Any])
Right = Literal["read", "write", "exec", "net"]


class ToolOptions(TypedDict, total=False):
    """What `@tool` takes. Each is the field of `ToolDefinition` with that name."""

    name: str
    description: str
    right: Right | None
    approval: bool
    default: bool
    preview: Callable[..., str]
    aliases: Mapping[str, str]


@dataclass(frozen=True, kw_only=True)
class ToolDefinition:
    """A tool that a plugin adds, as `@tool` describes it.

    Attributes:
        function: What it runs.
        name: What models and agents' files call it. By default the function's name.
        description: What the model is told about it. By default the function's docstring.
        right: The right that a call needs, or None if it needs none.
        approval: Whether each call waits for a person's approval.
        default: Whether agents that do not name it get it too, if they list no tools or `*`.
        preview: Takes the same arguments as the function, and says what the call would do, for
            the person who is asked. Its first line completes "The agent wants to". It may raise
            a `CallboardError` to refuse the call before anybody is asked.
        aliases: Other names that models use for its parameters, each with the real name.
    """

    function: Callable[..., Any]
    name: str
    description: str
    right: Right | None = "read"
    approval: bool = False
    default: bool = False
    preview: Callable[..., str] | None = None
    aliases: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", self.name):  # What model providers accept.
            fix = "Use up to 64 ASCII letters, digits, '_' and '-'."
            raise ValidationError(f"{self.name!r} cannot name a tool.", fix=fix)
        if self.right not in ("read", "write", "exec", "net", None):
            message = f"The tool {self.name} cannot have the right {self.right!r}."
            raise ValidationError(message, fix="Use read, write, exec or net.")

    @cached_property
    def parameters(self) -> Mapping[str, Any]:
        """The JSON Schema of its arguments."""
        schema = dict(self._signature.input_schema)
        # Titles only repeat the names, in every request.
        untitled = {k: _without_title(part) for k, part in schema["properties"].items()}
        return _without_title(schema) | {"properties": untitled}

    def bind(self, context: Context) -> Tool:
        """Return the tool for one running agent, which validates arguments and checks its right."""
        from callboard.services import Tool  # Late, because every listing imports this module.

        call = partial(self._call, context)
        return Tool(self.name, self.description, self.parameters, call, self.aliases)

    @cached_property
    def _signature(self) -> Signature:
        from callboard.agents.signature import Signature

        return Signature(self.function)

    async def _call(self, context: Context, arguments: dict[str, Any]) -> str:
        # Models send null for what they mean to leave out.
        required = self.parameters.get("required", ())
        sent = {key: v for key, v in arguments.items() if v is not None or key in required}
        keywords = self._signature.arguments(sent, context, self._bad_arguments)
        try:
            await self._authorize(context, sent, keywords)
            result = await self._signature.call(keywords)
            return result if isinstance(result, str) else _as_json(result)
        except CallboardError:
            raise
        except (OSError, ValueError) as error:
            raise OperationError(f"{self.name} failed: {error}") from error
        except Exception as error:
            raise OperationError(f"{self.name} failed: {describe(error)}") from error

    async def _authorize(
        self, context: Context, sent: dict[str, Any], keywords: dict[str, Any]
    ) -> None:
        right = None if self.right in context.grant.rights else self.right
        if right is None and not self.approval:
            return
        action = (
            self.preview(**keywords) if self.preview else f"call {self.name} with {_as_json(sent)}"
        )
        first, newline, rest = action.partition("\n")
        doing = f"{context.agent.id} wants to {first}.{newline}{rest}"
        approved_with_right = right in context.grant.ask
        if right is not None:
            await context.permit(right, doing)
        if self.approval and not approved_with_right:
            await context.require_approval(doing)

    def _bad_arguments(self, problems: str) -> ValidationError:
        return ValidationError(f"The arguments of {self.name} do not fit: {problems}.")


@overload
def tool(function: F, /) -> F: ...
@overload
def tool(**options: Unpack[ToolOptions]) -> Callable[[F], F]: ...
def tool(function: F | None = None, /, **options: Unpack[ToolOptions]) -> F | Callable[[F], F]:
    """Make a function a tool, for `callboard_tools` to return. It stays a plain function.

    Its parameters are the schema of its arguments, and its docstring is what the model is told.
    It may take a `Context`. A function that is not async runs in a thread. A result that is not
    text reaches the model as JSON, and so does the message of an exception.

    Args:
        function: The function, when the decorator is used without options.
        **options: Fields of `ToolDefinition`, such as `right` and `approval`.

    Raises:
        ValidationError: An option has a wrong value.
    """

    def decorate(function: F) -> F:
        if not inspect.isfunction(function):
            fix = "Give options by keyword, as in @tool(right=...), above a function."
            raise ValidationError(f"@tool cannot describe {function!r}.", fix=fix)
        fields: dict[str, Any] = {
            "name": function.__name__,
            "description": inspect.getdoc(function) or "",
            **options,
        }
        ToolDefinition(function=function, **fields)  # A wrong option should fail on its own line.

        def define(target: Callable[..., Any]) -> ToolDefinition:
            # The target may be a bound method, or another decorator's wrapper.
            definition = ToolDefinition(function=target, **fields)
            _ = definition.parameters  # Bad annotations are the plugin's error, not a later run's.
            return definition

        setattr(function, RECORD_ATTRIBUTE, define)
        return function

    return decorate if function is None else decorate(function)


TOOL_DEFINITIONS = Hook.of("callboard_tools", ToolDefinition)


def as_tool(given: Tool | Callable[..., Any], context: Context) -> Tool:
    """Return a `Tool` as it is, and a `@tool` function as a tool of one running agent."""
    from callboard.services import Tool  # Late, as in `bind`.

    if isinstance(given, Tool):
        return given
    define = getattr(given, RECORD_ATTRIBUTE, None)
    if not isinstance(definition := define(given) if callable(define) else None, ToolDefinition):
        name = getattr(given, "__name__", given)
        raise ValidationError(f"{name!r} is not a tool.", fix="Give a function that has @tool.")
    return definition.bind(context)


def _without_title(schema: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in schema.items() if key != "title"}


def _as_json(value: Any) -> str:
    from pydantic_core import to_jsonable_python

    from callboard.journal.values import mapping_as_dict

    plain = to_jsonable_python(value, inf_nan_mode="null", fallback=mapping_as_dict)
    return json.dumps(plain, ensure_ascii=False)
