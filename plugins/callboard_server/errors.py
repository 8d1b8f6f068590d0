"""The refusals that only a server has to make."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from callboard import (
    CallboardError,
    LimitExceededError,
    NotFoundError,
    PermissionDeniedError,
    ValidationError,
)
from callboard.names import fold

_WIDENING = frozenset(
    map(fold, ("allow", "grant", "rights", "permissions", "paths", "trust", "project", "sources"))
)


class UnauthenticatedError(PermissionDeniedError):
    """The request needs a token, and has none that is valid."""


class ForeignHostError(PermissionDeniedError):
    """The request is addressed to a name that this server does not answer to."""


class TooLargeError(LimitExceededError):
    """The request's body passes the limit."""


class BusyError(LimitExceededError):
    """As many runs as the limit allows are going on."""

    retryable = True


class BadNameError(ValidationError):
    """A new agent's name cannot be a file's."""


class ConflictError(ValidationError):
    """The request is sound, but does not fit how things stand."""


class StaleError(ConflictError):
    """What the request would change has changed since its sender read it."""


class FieldError(Exception):
    """A refusal that concerns one key of a request, for a form to show beside it."""

    def __init__(self, field: str, refusal: CallboardError) -> None:
        super().__init__(field, refusal)
        self.field = field
        self.refusal = refusal


@contextmanager
def unknown_as_invalid() -> Iterator[None]:
    """Make an unknown agent a mistake in the request, as it is in the library's handoffs."""
    try:
        yield
    except NotFoundError as error:
        raise ValidationError(error.message, fix=error.fix) from error


def refuse_widening(keys: Iterable[str]) -> None:
    """Raise if a request has a key that asks for rights, trust or places."""
    for key in keys:
        if fold(key) in _WIDENING:
            raise PermissionDeniedError(
                f"A request cannot set '{key}': runs have the rights and the reach of the server.",
                fix="Whoever starts the server grants more, with --allow or 'callboard trust'.",
            )
