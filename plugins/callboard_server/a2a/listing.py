"""Lists a caller's tasks by their latest update."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from typing import Any

from a2a.types import ListTasksRequest
from a2a.utils.errors import InvalidParamsError

from callboard_server.a2a.messages import MAX_CONTEXT_ID, context_of
from callboard_server.a2a.tasks import STATES
from callboard_server.auth.caller import Caller
from callboard_server.facade.board import BoardFacade

_STATUSES = {state: status for status, state in STATES.items()}
_TOKEN = re.compile(r"([0-9]{1,12}\.[0-9]{1,20})\+([0-9]{1,9})")
"""The time of the last task of a page, and how many tasks of that very time have been listed."""


@dataclass(frozen=True)
class TaskPage:
    """The ids of a page's tasks, the token of the next page, and the count over all pages."""

    ids: list[str]
    next_token: str
    total: int


async def list_tasks(
    facade: BoardFacade, caller: Caller, request: ListTasksRequest, size: int
) -> TaskPage:
    """Return a page. Its token is a time, so no new or pruned task shifts the pages after it."""
    until, skip = _read_token(request.page_token)
    if request.status and request.status not in _STATUSES:  # No run is ever in that state.
        return TaskPage([], "", 0)
    status, context = _STATUSES.get(request.status), request.context_id
    since = request.status_timestamp_after.ToMicroseconds() / 1e6
    filters: dict[str, Any] = {"status": status, "since": since, "sort": "updated"}
    if context or caller.binding:  # The store narrows these, but cannot count them exactly.
        found = await facade.runs.summaries(caller, words=context[:MAX_CONTEXT_ID], **filters)
        found = [each for each in found if context in ("", context_of(each.id))]
        total, rest = len(found), [each for each in found if each.updated <= until][skip:]
    else:
        runs, just_after = facade.board.runs, math.nextafter(until, math.inf)
        total = await runs.count(**filters)
        rest = await runs.list(until=just_after, limit=size + 1, offset=skip, **filters)
    page, token = rest[:size], ""
    if len(rest) > size:
        last = page[-1].updated
        listed = sum(each.updated == last for each in page) + (skip if last == until else 0)
        token = f"{float(last)!r}+{listed}"
    return TaskPage([each.id for each in page], token, total)


def _read_token(token: str) -> tuple[float, int]:
    if not token:
        return math.inf, 0
    if found := _TOKEN.fullmatch(token):
        return float(found[1]), int(found[2])
    raise InvalidParamsError("The page token is not one of this list.")
