"""Each tool's `Dialect`: its prompts' placeholders, its aliases for tools, and its own keys."""

from __future__ import annotations

import os
import re
from collections import ChainMap
from collections.abc import Sequence
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

from callboard import Dialect, PromptInput, ValidationError
from callboard_support.builtin_tools import DELEGATE, WRITE
from callboard_support.permission_rules import READS_ENV_FILES
from callboard_support.prompts import as_text, missing_value, substitute

# A denial has no exceptions, so these spell out "all but `.env.example`".
_ENV_FILES = ("*.env", "*.env.[!e]*", "*.env.e[!x]*", "*.env.ex[!a]*")

_CREWAI = re.compile(r"\{([A-Za-z_][\w-]*)\}")
_ADK = re.compile(r"(?<!\{)\{([A-Za-z_]\w*)(\?)?\}(?!\})")

ADK_STATE: ContextVar[ChainMap[str, Any] | None] = ContextVar("adk_state", default=None)
"""What ADK calls session state: a pipeline's input, and its agents' outputs by `output_key`."""


def _render_crewai(text: str, input: PromptInput) -> str:
    """Fill `{key}`. The task stands in for a single key that the input lacks."""
    values = {"current_year": datetime.now(UTC).year, **input.values}
    lacking = [name for name in dict.fromkeys(_CREWAI.findall(text)) if name not in values]
    if len(lacking) == 1 and input.prompt and (input.context.task or not input.values):
        values[lacking.pop()] = input.prompt
    if lacking:
        fix = f"Give it with --input {lacking[0]}=VALUE."
        raise missing_value(input.context, f"{{{lacking[0]}}}", fix)
    return substitute(_CREWAI, lambda match: as_text(values[match[1]]), text, input.context)


def _render_adk(text: str, input: PromptInput) -> str:
    """Fill `{key}` and `{key?}`. A key with no value may be one for code that we do not run."""
    values = {**input.values, **(ADK_STATE.get() or ChainMap[str, Any]())}

    def value(match: re.Match[str]) -> str:
        return as_text(values.get(match[1], "" if match[2] else match[0]))

    return substitute(_ADK, value, text, input.context)


def _render_goose(text: str, input: PromptInput) -> str:
    """Render a recipe's Jinja. The task stands in for a single parameter that has no value."""
    import jinja2

    from callboard import Sandbox

    context = input.context
    values = {**context.agent.extra.get("parameters", {}), **input.values}
    lacking = [name for name, value in values.items() if value is None]
    if len(lacking) == 1 and input.prompt and (context.task or not input.values):
        values[lacking.pop()] = input.prompt
    if lacking:
        raise missing_value(context, lacking[0], f"Give it with --input {lacking[0]}=VALUE.")
    values["recipe_dir"] = os.path.dirname(context.agent.path or "")
    sandbox = Sandbox({}, as_text)
    try:
        with sandbox.budget(context.environment.limits):
            return sandbox.template(sandbox.parse(text)).render(values)
    except (jinja2.TemplateError, ArithmeticError, TypeError, ValueError) as error:
        message = f"The prompt of {context.agent.id} cannot be rendered: {error}."
        raise ValidationError(message, fix="Correct it.", path=context.agent.path) from error


def _keys(*instructions: str, **others: Sequence[str]) -> dict[str, Sequence[str]]:
    """Return a format's editable keys: the usual ones, and `others`. An empty one is left out."""
    usual = {key: (key,) for key in ("description", "tools", "model")}
    keys = {"instructions": instructions, **usual, **others}
    return {field: spellings for field, spellings in keys.items() if spellings}


_EDIT = {"edit": WRITE}

CLAUDE = Dialect(layout="front-matter")
COPILOT = Dialect(tool_aliases=_EDIT, keys=_keys())
CURSOR = Dialect(keys=_keys(tools=[]))
GEMINI = Dialect(keys=_keys())
SKILLS = Dialect(keys=_keys(tools=["allowed-tools", "tools"]))
KIRO = Dialect(keys=_keys("prompt"))
ROO = Dialect(keys=_keys("roleDefinition", tools=["groups"], model=[]), entries=["customModes.*"])
CODEX = Dialect(keys=_keys("developer_instructions", tools=[]), entries=["agents.*", ""])
KILO = Dialect(
    tool_aliases=_EDIT,
    keys=_keys("prompt", "roleDefinition", tools=[]),
    entries=["agent.*", "customModes.*"],
)
OPENCODE = Dialect(
    tool_aliases=_EDIT,
    unreadable_files=lambda agent: () if agent.extra.get(READS_ENV_FILES) else _ENV_FILES,
    keys=_keys("prompt", "system", tools=[]),
    entries=["agents.*", "agent.*", "mode.*"],
)
CREWAI = Dialect(
    render_prompt=_render_crewai,
    implicit_tools=DELEGATE,
    keys=_keys("backstory", description=["goal"], model=["llm"]),
    entries=["*", ""],
)
CAGENT = Dialect(implicit_tools=DELEGATE, keys=_keys("instruction", tools=[]), entries=["agents.*"])
GOOSE = Dialect(
    render_prompt=_render_goose,
    implicit_tools=DELEGATE,
    keys=_keys("instructions", "prompt", tools=[], model=["settings.goose_model"]),
    entries=["recipe", ""],
)
ADK = Dialect(render_prompt=_render_adk, implicit_tools=DELEGATE, keys=_keys("instruction"))
