"""The `adr` renderer: a run as an architecture decision record."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from callboard import Report
from callboard_documents.dossier import Dossier
from callboard_documents.markup import joined, section


def render(report: Report) -> str:
    """Present a run. Where no output names a decision, the output as a whole is the decision."""
    run, dossier = report.data, Dossier(report.data)
    head = dossier.head("ADR", _status(run))
    context = dossier.take("context", "problem", "background", "summary") or dossier.request()
    decision = dossier.take("decision", "recommendation", "conclusion")
    alternatives = dossier.take("alternatives", "options")
    consequences = dossier.take("consequences", "trade_offs", "risks")
    steps = [
        {"step": step["key"], "agent": step["agent"], "status": step["status"]}
        for step in run["steps"]
    ]
    return joined(
        head,
        section("Context", context),
        section("Decision", dossier.rest() if decision is None else decision),
        section("Alternatives", alternatives),
        section("Consequences", consequences),
        section("Details", None if decision is None else dossier.rest()),
        section("How it was reached", steps),
    )


def _status(run: Mapping[str, Any]) -> str:
    """Only a person's approval makes a decision accepted."""
    people = dict.fromkeys(each["by"] for each in run["audit"] if each["action"] == "approve")
    names = ", ".join(filter(None, people))
    return "Proposed" if not people else f"Accepted by {names}" if names else "Accepted"
