"""The `spec` renderer: a run as a specification."""

from __future__ import annotations

from typing import Any

from callboard import Report
from callboard_documents.dossier import Dossier
from callboard_documents.markup import is_empty, joined, section

_SECTIONS = {
    "Goals": ("goals", "objectives"),
    "Non-goals": ("non_goals", "out_of_scope"),
    "Requirements": ("requirements",),
    "Constraints": ("constraints",),
    "Architecture": ("architecture", "decision"),
    "Components": ("components",),
    "Alternatives": ("alternatives", "options"),
    "Consequences": ("consequences", "trade_offs"),
    "Risks": ("risks",),
    "Acceptance criteria": ("acceptance_criteria",),
    "Tasks": ("tasks",),
    "Open questions": ("open_questions", "questions"),
}
_NUMBERED = {"Requirements": "R", "Acceptance criteria": "A"}


def render(report: Report) -> str:
    """Present a run. What fits none of the usual sections comes last."""
    dossier = Dossier(report.data)
    head = dossier.head("Specification", "Draft")
    overview = dossier.take("summary", "overview", "problem", "context") or dossier.request()
    found = {title: dossier.take(*keys) for title, keys in _SECTIONS.items()}
    return joined(
        head,
        section("Overview", overview),
        *(section(title, _numbered(value, _NUMBERED.get(title))) for title, value in found.items()),
        section("Result" if all(map(is_empty, found.values())) else "Details", dossier.rest()),
    )


def _numbered(value: Any, letter: str | None) -> Any:
    """Give statements an id each, for reviews and tests to refer to."""
    if letter and isinstance(value, list) and all(isinstance(item, str) for item in value):
        return {f"{letter}{number}": item for number, item in enumerate(value, 1)}
    return value
