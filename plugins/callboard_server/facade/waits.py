"""The order in which a run's waits are shown, and answers that name one wait exactly."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from callboard import ConflictError, Run, Waiting

_DONE = {"approve": "approved", "reject": "rejected"}


def in_order(run: Run) -> list[Waiting]:
    """Return the waits in the workflow's order, whichever item or branch came to its own first."""
    places = {step.key: place for place, step in enumerate(run.steps)}

    def position(wait: Waiting) -> list[int]:
        path = re.sub(r"@\d+|~.*", "", wait.key)
        # Each step that it lies in, each followed by the number of the item or the round.
        return [
            int(part[1]) if part[1] else places.get(path[: part.end()], 0)
            for part in re.finditer(r"[\[#](\d+)\]?|[^/\[#]+", path)
        ]

    return sorted(run.waiting, key=position)


def wait_to_answer(run: Run, key: str, action: str) -> Waiting:
    """Return the wait that has exactly this key, or raise if it is too late to answer it.

    An answer that contradicts the first is let through, for the board to refuse and record.
    """
    if wait := next((each for each in run.waiting if each.key == key), None):
        return wait
    first = _first_answer(run, key)
    if first and action in _DONE and first["action"] != action:
        return Waiting(key, first["message"])
    step = key.partition("~")[0]
    if first:
        message = f"{first['by']} {_DONE[first['action']]} '{step}' already."
    elif run.ended:
        message = f"The run is over ({run.status}), so '{step}' no longer waits."
    else:
        message = f"'{step}' no longer waits for this."
    raise ConflictError(message, fix="Your answer changed nothing.")


def _first_answer(run: Run, key: str) -> Mapping[str, Any] | None:
    answers = (each for each in run.audit if each["action"] in _DONE and not each.get("refused"))
    return next((each for each in answers if each["step"] == key), None)
