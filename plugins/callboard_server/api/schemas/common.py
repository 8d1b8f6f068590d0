"""What the models of all subjects share, and errors."""

from __future__ import annotations

from typing import Annotated, Any, Literal, NotRequired, TypeVar

from pydantic import BaseModel, ConfigDict, PlainSerializer, SkipValidation, with_config
from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12.

T = TypeVar("T")
AsIs = Annotated[T, PlainSerializer(lambda value: value), SkipValidation()]
"""Described, but sent unvalidated: a run's journal or another plugin decides what it holds."""
Json = dict[str, Any]


class Body(BaseModel):
    """A request's body. An unknown key is an error."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


@with_config(ConfigDict(extra="allow"))
class Open(TypedDict):
    """A response that may have more keys than are declared. They are sent too."""


class Diagnostic(TypedDict):
    """A problem that did not stop the rest from working."""

    level: Literal["error", "warning", "note"]
    code: str
    message: str
    fix: NotRequired[str]
    path: NotRequired[str]
    line: NotRequired[int]
    plugin: NotRequired[str]


class Diagnostics(TypedDict):
    """Problems."""

    diagnostics: list[Diagnostic]


class FieldError(TypedDict):
    """What is wrong with one field of a request."""

    field: str
    message: str


class Problem(TypedDict):
    """An error."""

    title: str
    status: int
    detail: str
    code: str
    fix: NotRequired[str]
    path: NotRequired[str]
    line: NotRequired[int]
    errors: NotRequired[list[FieldError]]
    diagnostics: NotRequired[list[Diagnostic]]
    run_id: NotRequired[str]
    conversation: NotRequired[str]
