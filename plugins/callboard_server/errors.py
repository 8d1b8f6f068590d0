"""The errors that only the server raises. `error_responses` gives each its HTTP status."""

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

_PRIVILEGE_KEYS = frozenset(
    map(fold, ("allow", "grant", "rights", "permissions", "paths", "trust", "project", "sources"))
)


class UnauthenticatedError(PermissionDeniedError):
    """The request needs a token and has no valid one."""


class ForeignHostError(PermissionDeniedError):
    """The request's `Host` header is not an accepted name."""


class TooLargeError(LimitExceededError):
    """The request's body exceeds `max_body_bytes`."""


class BusyError(LimitExceededError):
    """The server already has `max_runs` active runs."""

    retryable = True


class BadNameError(ValidationError):
    """A new agent's name is not usable as a file name."""


class StateError(ValidationError):
    """The present state of a file, a run or a session does not allow the request.

    Like `callboard.ConflictError` it is a 409, but clients know it by the code `VALIDATION_ERROR`.
    """


class StaleError(StateError):
    """The resource has changed since the client read it."""


class FieldError(Exception):
    """Ties an error to one field of a request, so that a form can show it beside the field."""

    def __init__(self, field: str, cause: CallboardError) -> None:
        super().__init__(field, cause)
        self.field = field
        self.cause = cause


@contextmanager
def unknown_as_invalid() -> Iterator[None]:
    """Report an unknown agent as a validation error, as the library's handoffs do."""
    try:
        yield
    except NotFoundError as error:
        raise ValidationError(error.message, fix=error.fix) from error


def reject_privilege_keys(keys: Iterable[str]) -> None:
    """Raise if any key asks for rights, trust or paths, which a request may not set."""
    for key in keys:
        if fold(key) in _PRIVILEGE_KEYS:
            raise PermissionDeniedError(
                f"A request cannot set '{key}': runs have the rights and the reach of the server.",
                fix="Whoever starts the server grants more, with --allow or 'callboard trust'.",
            )
