"""Fills an agent's input from a request in words, and says when that cannot be done.

All of it goes by the input schema: a parameter takes a path or code by its name or its `format`.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from callboard.agents.grants import Grant
from callboard.agents.inputs import bind, input_problems, types_of
from callboard.agents.mentions import Mentions
from callboard.catalog.agent import Agent, Schema
from callboard.errors import CallboardError

_PATH_FORMATS = ("path", "file-path", "directory-path")
_PATH_NAME = re.compile(
    r"(?:(?:input|source|src)_?)?(?:path|file|file_?name|file_?path|dir|directory|folder)s?",
    re.IGNORECASE,
)
_OUTPUT_NAME = re.compile(r"out|dest|target", re.IGNORECASE)
_CODE_NAMES = ("code", "source_code", "snippet")
_LANGUAGE_NAMES = ("language", "lang")
# Not "write", "make" or "give", which ask for a report just as well.
_CHANGE_REQUEST = re.compile(
    r"\s*(?:(?:please|now|(?:can|could|will|would) you),? )*"
    r"(add|change|clean up|convert|correct|delete|edit|fix|harden|implement|improve|insert|modify"
    r"|move|patch|reduce|refactor|reformat|remove|rename|repair|replace|resolve|rewrite|shorten"
    r"|simplify|split|update) ",
    re.IGNORECASE,
)


def input_for(
    agent: Agent, input: Any, task: str | None, grant: Grant, *, inherited: bool = False
) -> Any:
    """Return an agent's input: what `bind` gives, with a path or code that the task mentions."""
    schema = agent.input_schema
    if schema and task and isinstance(input, dict | None):
        subject = _Subject(schema)
        if subject.is_wanted(input or {}) and (found := subject.filled(agent, task, grant)):
            input = found | (input or {})
    return bind(schema, input, task, inherited=inherited)


def missing_input(agent: Agent, task: str, grant: Grant) -> str | None:
    """Return why an agent cannot take a request that has only words, or None if it can."""
    try:
        subject = _Subject(agent.input_schema or {})
        # One word may be a path that is yet to be made, or a code of another kind.
        is_bare_value = len(task.split()) == 1 and subject.is_required
        if subject.is_needed and not is_bare_value and not subject.filled(agent, task, grant):
            return f"it needs {subject}"
        if subject.is_needed and not subject.reads_words and _is_asked_for_a_change(agent, task):
            return "it only reads, and the request is for a change"
        problems = input_problems(agent, input_for(agent, None, task, grant))
    except CallboardError as error:
        return f"its input cannot be worked out: {error.message}"
    return "it needs more input than a message" if problems else None


def _is_asked_for_a_change(agent: Agent, task: str) -> bool:
    """Tell whether a read-only agent is asked for a change that it does not say that it makes."""
    if not (agent.read_only and (asked := _CHANGE_REQUEST.match(task))):
        return False
    # It may return the changed code, as one that "simplifies an expression" does.
    stem = asked[1].split()[0].rstrip("ey")
    own_words = " ".join([agent.description or "", *agent.examples])
    return not re.search(rf"\b{stem}", own_words, re.IGNORECASE)


class _Subject:
    """The parameters through which an agent is given something to work on: a path, or code."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._required = schema.get("required", ())
        properties = schema.get("properties", {})
        self._properties = {k: v for k, v in properties.items() if isinstance(v, Mapping)}
        texts = [key for key in self._properties if self._takes(key, "string")]
        paths = [key for key in self._properties if self._takes_path(key)]
        paths = [key for key in paths if key in self._required] or paths
        self._path = paths[0] if len(paths) == 1 else None
        self._code = next((key for key in texts if key in _CODE_NAMES), None)
        self._language = next((key for key in texts if key in _LANGUAGE_NAMES), None)
        self._keys = [key for key in (self._path, self._code) if key]
        self.is_required = any(key in self._required for key in self._keys)
        # An agent with a required parameter for the words can do without a subject.
        self.reads_words = any(key in self._required and key not in self._keys for key in texts)

    def __str__(self) -> str:
        kinds = [self._path and "the path of one file or folder", self._code and "code"]
        return ", or ".join(filter(None, kinds))

    @property
    def is_needed(self) -> bool:
        """Whether the agent cannot work without one, as when it takes either a path or code."""
        has_default = any(self._properties[key].get("default") for key in self._keys)
        is_either = len(self._keys) == 2 and not has_default and not self.reads_words
        return self.is_required or is_either

    def is_wanted(self, given: Mapping[str, Any]) -> bool:
        """Tell whether to look for one: none is given, and the words are not enough."""
        is_missing = bool(self._keys) and given.keys().isdisjoint(self._keys)
        return is_missing and (self.is_required or not self.reads_words)

    def filled(self, agent: Agent, task: str, grant: Grant) -> dict[str, Any]:
        """Return the parameters that a task fills, which are none unless it fills them all."""
        paths, code, language = Mentions.of(task, grant)
        if self._code and code and self._path not in self._required:
            if not self._language:
                return {self._code: code}
            if language := language or next(iter(agent.languages), None):
                return {self._code: code, self._language: language}
            return {self._code: code} if self._properties[self._language].get("default") else {}
        if not self._path or not paths:
            return {}
        if self._takes(self._path, "array") and not self._takes(self._path, "string"):
            return {self._path: paths}
        # To take the first of several would look at less than was asked for.
        return {self._path: paths[0]} if len(paths) == 1 else {}

    def _takes(self, key: str, kind: str) -> bool:
        return kind in (types_of(self._schema, self._properties[key]) or {"string"})

    def _takes_path(self, key: str) -> bool:
        own = self._properties[key]
        options = (each for each in (own, *own.get("anyOf", ())) if isinstance(each, Mapping))
        has_format = any(each.get("format") in _PATH_FORMATS for each in options)
        is_path = _PATH_NAME.fullmatch(key) or (has_format and not _OUTPUT_NAME.match(key))
        return bool(is_path) and (self._takes(key, "string") or self._takes(key, "array"))
