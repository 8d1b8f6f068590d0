"""Renders the document that a workflow's `output` asks for."""

from __future__ import annotations

from contextlib import suppress

from callboard import Callboard, OperationError, Report, Run, ValidationError
from callboard.names import slug
from callboard_server.auth.caller import Caller
from callboard_server.facade.runs import CallerRuns


def document_of(board: Callboard, runs: CallerRuns, caller: Caller, run: Run) -> str | None:
    """Return a successful run's document, if its workflow has an `output`.

    The request may name any renderer, so they get only the part of the run that the caller may see.
    """
    if not run.presentation or run.status != "succeeded":
        return None
    report, parts = Report("run", runs.to_json(caller, run)), []
    main = run.presentation.get("approach") or "output"
    for name in (main, *run.presentation.get("cross_cutting", ())):
        with suppress(ValidationError, OperationError):  # The run's output is still of use.
            parts.append(board.render(report, slug(name)).strip())
    return "\n\n".join(parts) or None
