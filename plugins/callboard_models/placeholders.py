"""Fills the placeholders that an agent's format defines, each in one pass over the file's text."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from callboard import Agent, Context, ValidationError
from callboard.names import fold

_CREWAI = re.compile(r"\{([A-Za-z_][\w-]*)\}")
_ADK = re.compile(r"(?<!\{)\{([A-Za-z_]\w*)(\?)?\}(?!\})")
_BLUEPRINT = re.compile(
    r"\$\{(?:(params|scope|env|runtime)\.([\w.-]+)|AGENT_SESSION_(?:ID|NAME))\}"
)


_FROM_VARIABLES = ("env", "scope")


@dataclass(frozen=True)
class Filling:
    """What one call of an agent has to put in its placeholders."""

    context: Context
    values: Mapping[str, Any]
    """The input, if it is an object."""
    prompt: str
    """The task, or else the input as a text."""

    def substitute(
        self, placeholder: re.Pattern[str], value: Callable[[re.Match[str]], str], text: str
    ) -> str:
        """Replace each placeholder, unless the values come to more than a template may make."""
        limits, size = self.context.environment.limits, 0

        def counted(match: re.Match[str]) -> str:
            nonlocal size
            if (size := size + len(filled := value(match))) > limits.template_chars:
                raise limits.exceeded("template_chars", f"The prompt of {self.context.agent.id}")
            return filled

        return placeholder.sub(counted, text)

    def missing(self, placeholder: str, fix: str) -> ValidationError:
        """Build the error for a placeholder with no value."""
        agent = self.context.agent
        return ValidationError(f"{agent.id} has no value for {placeholder}.", fix=fix)


def fill(text: str, filling: Filling) -> str:
    """Return an agent's text as its format would send it, which for most is as it is written."""
    filler = _FILLERS.get(filling.context.agent.format)
    return filler(text, filling) if filler else text


def variables_of(agent: Agent) -> list[str]:
    """Return the variables of the environment that an agent's instructions name."""
    found = _BLUEPRINT.findall(agent.instructions or "") if agent.format == "blueprints" else ()
    return list(dict.fromkeys(name for kind, name in found if kind in _FROM_VARIABLES))


def as_text(value: Any) -> str:
    """Write a value for a model to read."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)


def _crewai(text: str, filling: Filling) -> str:
    values = {"current_year": datetime.now(UTC).year, **filling.values}
    lacking = [name for name in dict.fromkeys(_CREWAI.findall(text)) if name not in values]
    if len(lacking) == 1 and filling.prompt and (filling.context.task or not filling.values):
        values[lacking.pop()] = filling.prompt
    if lacking:
        raise filling.missing(f"{{{lacking[0]}}}", f"Give it with --input {lacking[0]}=VALUE.")
    return filling.substitute(_CREWAI, lambda match: as_text(values[match[1]]), text)


def _adk(text: str, filling: Filling) -> str:
    """Fill `{key}` and `{key?}`. ADK's keys are mostly set by code that we do not run."""

    def value(match: re.Match[str]) -> str:
        return as_text(filling.values.get(match[1], "" if match[2] else match[0]))

    return filling.substitute(_ADK, value, text)


def _blueprint(text: str, filling: Filling) -> str:
    run, schema = filling.context.run_id, filling.context.agent.input_schema or {}
    optional = {
        key: part.get("default", "") if isinstance(part, Mapping) else ""
        for key, part in schema.get("properties", {}).items()
    }
    roots: dict[str, Any] = {
        "params": {**optional, "prompt": filling.prompt, **filling.values},
        "runtime": {"run_id": run, "session_id": run},
    }

    def value(match: re.Match[str]) -> str:
        kind, name = match.groups()
        if kind is None:
            return run
        if kind in _FROM_VARIABLES:
            if name not in os.environ:
                raise filling.missing(match[0], f"Set the variable {name}.")
            return os.environ[name]
        found = roots[kind]
        for key in name.split("."):
            if not isinstance(found, Mapping) or key not in found:
                fix = f"Add '{name}' to the input." if kind == "params" else "Use run_id."
                raise filling.missing(match[0], fix)
            found = found[key]
        return as_text(found)

    return filling.substitute(_BLUEPRINT, value, text)


def _handlebars(text: str, filling: Filling) -> str:
    if "{{" not in text:
        return text
    from callboard_models.handlebars import render

    given = {"prompt": filling.prompt, "workspacePath": str(filling.context.environment.project)}
    given |= filling.values
    # Files spell one key `context.BuildOutput`, `buildOutput` or `build_output`.
    folded = {fold(key): value for key, value in given.items()}
    data = {word: folded[fold(word)] for word in re.findall(r"\w+", text) if fold(word) in folded}
    roots, agent = {"context": {"Data": dict(filling.values), **data}}, filling.context.agent
    try:
        return render(
            text, {**data, **roots}, filling.context.environment, f"The prompt of {agent.id}"
        )
    except (ValueError, RecursionError) as error:
        raise ValidationError(
            f"The prompt of {agent.id} is not valid Handlebars: {' '.join(str(error).split())}.",
            fix="Correct it, or write \\{{ for braces that are meant as text.",
            path=agent.path,
        ) from error


_FILLERS: Mapping[str, Callable[[str, Filling], str]] = {
    "adk": _adk,
    "blueprints": _blueprint,
    "crewai": _crewai,
    "sectioned": _handlebars,
}
