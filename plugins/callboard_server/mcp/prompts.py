"""Offers prompt agents as MCP prompts, which an editor runs on its own model."""

from __future__ import annotations

import asyncio
import json
from bisect import bisect_right
from collections.abc import Mapping
from typing import Any

import jsonschema
import referencing
from mcp import MCPError
from mcp.types import (
    INVALID_PARAMS,
    GetPromptResult,
    Prompt,
    PromptArgument,
    PromptMessage,
    TextContent,
)
from referencing.exceptions import Unresolvable

from callboard import Agent, CallboardError, Dialect, NotFoundError, ValidationError
from callboard_contracts.prompts import PROMPTS
from callboard_server.auth.caller import Caller
from callboard_server.facade.board import BoardFacade
from callboard_server.facade.catalog import schemas_of
from callboard_server.mcp import results

PAGE_SIZE = 100
_CURSOR_PREFIX = "after:"
_NOT_ENFORCED = "Runs on your editor's model, where the agent's limits are not enforced."
_TASK = PromptArgument(name="task", description="What the agent should do.", required=False)
_INPUT = PromptArgument(
    name="input", description="Values for its placeholders, as a JSON object.", required=False
)


class Prompts:
    """Lists and renders the prompts of a caller's agents. A prompt's name is its agent's id."""

    def __init__(self, facade: BoardFacade) -> None:
        self._board = facade.board
        self._catalog = facade.catalog

    def page(self, caller: Caller, cursor: str | None) -> dict[str, Any]:
        """Return a page. A cursor names the last prompt, so it holds as the catalog changes."""
        if cursor and not cursor.startswith(_CURSOR_PREFIX):
            raise MCPError(INVALID_PARAMS, "The cursor is not one of this list. Start with none.")
        agents = sorted(filter(_is_prompt, self._catalog.agents(caller)), key=lambda each: each.id)
        last = (cursor or "").removeprefix(_CURSOR_PREFIX)
        rest = agents[bisect_right(agents, last, key=lambda each: each.id) :]
        shown = [_prompt(each) for each in rest[:PAGE_SIZE]]
        more = {"nextCursor": _CURSOR_PREFIX + shown[-1].name} if len(rest) > PAGE_SIZE else {}
        return {"prompts": [p.model_dump(by_alias=True, exclude_none=True) for p in shown], **more}

    async def get(self, caller: Caller, name: str, arguments: Mapping[str, str]) -> GetPromptResult:
        """Return an agent's instructions and its task, as one message."""
        try:
            return await asyncio.to_thread(self._render, caller, name, arguments)
        except CallboardError as error:
            if "--input" in (error.fix or ""):
                error.fix = "Give it in the argument 'input', as a JSON object."
            raise MCPError(INVALID_PARAMS, str(error), {"code": error.code}) from error

    def _render(self, caller: Caller, name: str, arguments: Mapping[str, str]) -> GetPromptResult:
        agent = self._catalog.agent(caller, name)
        if agent.reference not in {each.id for each in self._catalog.agents(caller)}:
            raise NotFoundError(f"There is no agent '{name}'.")
        if agent.runner != "model":
            fix = "Run it with the tool start_agent_session."
            raise ValidationError(f"{agent.id} is not a prompt agent.", fix=fix)
        # Editors send an empty text for each field that was left blank.
        given = {key: text for key, text in arguments.items() if text}
        skills = [*filter(caller.binding.covers, self._board.agents())]
        rendered = self._board.service(PROMPTS).render(
            agent, given.get("task"), _input(agent, given), skills
        )
        task = rendered.message and f"# Task\n\n{rendered.message}"
        text = "\n\n".join(filter(None, [rendered.instructions, _limits(agent), task]))
        return GetPromptResult(
            description=" ".join([_description(agent), *rendered.notes]),
            messages=[PromptMessage(role="user", content=TextContent(type="text", text=text))],
        )


def _is_prompt(agent: Agent) -> bool:
    """Say whether an agent is a prompt, and one that reads none of the server's variables."""
    try:
        return agent.runner == "model" and not any(Dialect.of(agent).prompt_variables(agent))
    except CallboardError:  # Its file has gone or is broken, which must not fail the list.
        return False


def _prompt(agent: Agent) -> Prompt:
    return Prompt(
        name=agent.id,
        title=agent.name,
        description=_description(agent),
        arguments=_arguments(agent),
    )


def _description(agent: Agent) -> str:
    own = results.brief(agent.description)
    return " ".join(filter(None, [own, _NOT_ENFORCED if _limits(agent) else None]))


def _limits(agent: Agent) -> str:
    """Return the agent's limits as a request to the model, which is all that a prompt can make."""
    asked = []
    if agent.read_only:
        asked.append("Change nothing.")
    if agent.tools is not None:
        asked.append(f"Use only: {', '.join(agent.tools)}." if agent.tools else "Use no tools.")
    if agent.denied_tools:
        asked.append(f"Never use: {', '.join(agent.denied_tools)}.")
    if agent.delegates is not None:
        asked.append(f"Delegate to: {', '.join(agent.delegates) or 'nobody'}.")
    if not asked and len(agent.rights) < len(Agent(name="_").rights):
        asked.append(f"Your rights are: {', '.join(agent.rights) or 'none'}.")
    heading = "# Limits\n\nNothing enforces these here, so keep to them yourself."
    return " ".join([heading, *asked]) if asked else ""


def _fields(agent: Agent) -> dict[str, Mapping[str, Any]]:
    """Return the schema of each of an agent's inputs. A prompt has no earlier turns."""
    properties = (schemas_of(agent)["input_schema"] or {}).get("properties")
    pairs = properties.items() if isinstance(properties, Mapping) else ()
    return {
        key: part if isinstance(part, Mapping) else {} for key, part in pairs if key != "history"
    }


def _arguments(agent: Agent) -> list[PromptArgument]:
    """Return the required inputs, the task, then the other inputs: some editors go by position."""
    if not (fields := _fields(agent)):
        has_placeholders = Dialect.of(agent).render_prompt is not Dialect().render_prompt
        return [_TASK, _INPUT] if has_placeholders else [_TASK]
    required = (agent.input_schema or {}).get("required")
    own = [
        PromptArgument(
            name=key,
            description=results.brief(f"{part.get('description', '')} {_hint(part)}"),
            required=isinstance(required, list) and key in required and "default" not in part,
        )
        for key, part in fields.items()
    ]
    return sorted(own if "task" in fields else [_TASK, *own], key=lambda each: not each.required)


def _hint(schema: Mapping[str, Any]) -> str:
    if "enum" in schema:
        return f"One of {results.as_json(schema['enum'])}."
    return "" if _takes_text(schema) else "As JSON."


def _takes_text(schema: Mapping[str, Any]) -> bool:
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return any(isinstance(each, Mapping) and _takes_text(each) for each in options)
    return "string" in str(schema.get("type", "string"))


def _input(agent: Agent, given: Mapping[str, str]) -> dict[str, Any]:
    """Return the input that a prompt's arguments stand for. They all arrive as texts."""
    arguments = _arguments(agent)
    known = [each.name for each in arguments]
    if unknown := [key for key in given if key not in known]:
        fix = f"Use {', '.join(known)}."
        raise ValidationError(f"{agent.id} has no argument '{unknown[0]}'.", fix=fix)
    if missing := [each.name for each in arguments if each.required and each.name not in given]:
        raise ValidationError(f"{agent.id} needs the argument '{missing[0]}'.", fix="Give it.")
    if not (fields := _fields(agent)):
        return dict(_value("input", given.get("input", "{}"), {"type": "object"}))
    defaults = {key: part["default"] for key, part in fields.items() if "default" in part}
    return defaults | {key: _value(key, given[key], fields[key]) for key in given if key in fields}


def _value(key: str, text: str, schema: Mapping[str, Any]) -> Any:
    try:
        value = text if _takes_text(schema) else json.loads(text)
        # An empty registry keeps a `$ref` from fetching an address.
        jsonschema.validate(value, schema, registry=referencing.Registry())
    except (Unresolvable, jsonschema.SchemaError):
        pass  # This part of the schema cannot be used alone, and the value only goes into a text.
    except (ValueError, RecursionError) as error:
        fix = 'Write it as JSON, such as 3, true, ["a"] or {"key": "value"}.'
        raise ValidationError(f"The argument '{key}' is not JSON.", fix=fix) from error
    except jsonschema.ValidationError as error:
        raise ValidationError(f"The argument '{key}' does not fit: {error.message}.") from error
    return value
