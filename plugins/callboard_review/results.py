"""The agents' results. Each `file` is relative to the reviewed folder.

In a `Change` and an `AgentReview`, it is relative to the root of the repository.
The names and docstrings of these classes appear in the agents' output schemas.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

Severity = Literal["high", "medium", "low"]
SEVERITIES: tuple[Severity, ...] = ("high", "medium", "low")
Part = Literal["quality", "security", "documentation"]
TOO_COMPLEX, TOO_LONG = "too-complex", "too-long"
"""The scorer's own rule ids. All others come from ruff."""


@dataclass(frozen=True)
class Finding:
    """A problem at one line. It is `accepted` where a comment on that line waives its rule."""

    file: str
    line: int
    rule: str
    severity: Severity
    message: str
    fix: str | None = None
    accepted: bool = False


@dataclass(frozen=True, order=True)
class Skipped:
    """A file or a folder that was not analysed, and why."""

    file: str
    reason: str


@dataclass(frozen=True)
class Function:
    """A function's measures. `lines` leaves out blank lines, comments and docstrings."""

    file: str
    line: int
    name: str
    cognitive: int
    cyclomatic: int
    lines: int

    @property
    def complexity(self) -> int:
        """The higher of its two measures of complexity."""
        return max(self.cognitive, self.cyclomatic)


@dataclass(frozen=True)
class Quality:
    """A score from 0 to 100, or null when there was no code, and what lowered it."""

    score: int | None
    points_lost: dict[str, float]
    files: int
    lines: int
    functions: int
    hotspots: list[Function]
    findings: list[Finding]
    skipped: list[Skipped]

    @property
    def lint(self) -> list[Finding]:
        """The findings, except those that repeat the hotspots."""
        return [each for each in self.findings if each.rule not in (TOO_COMPLEX, TOO_LONG)]


@dataclass(frozen=True)
class Security:
    """Security findings, the most severe first."""

    files: int
    findings: list[Finding]
    skipped: list[Skipped]


@dataclass(frozen=True)
class Undocumented:
    """A public name with no docstring. It is `exported` by a package or by `__all__`."""

    file: str
    line: int
    name: str
    kind: str
    exported: bool
    rule: str = "undocumented"


@dataclass(frozen=True)
class Documentation:
    """The percentage of public names that have a docstring, the rest, and a Markdown reference."""

    coverage: int | None
    files: int
    public_names: int
    undocumented: list[Undocumented]
    skipped: list[Skipped]
    reference: str


@dataclass(frozen=True)
class Growth:
    """A function whose complexity rose from `before` to `after`."""

    file: str
    line: int
    name: str
    before: int
    after: int


@dataclass(frozen=True)
class Change:
    """What a change brings. `fixed` and `documented` have the places that they had before it."""

    base: str
    merge_base: str
    files: list[str]
    security: list[Finding]
    quality: list[Finding]
    more_complex: list[Growth]
    undocumented: list[Undocumented]
    fixed: list[Finding]
    documented: list[Undocumented]
    skipped: dict[Part, list[Skipped]]


@dataclass(frozen=True)
class ChangeAndDiffs:
    """A change, and if a reviewer is to read it, the diff of each of its files."""

    change: Change
    diffs: dict[str, str]


@dataclass(frozen=True)
class AgentReview:
    """A reviewer's findings. Those `outside_diff` name a line that the diff does not show."""

    agent: str
    findings: list[Finding]
    outside_diff: list[Finding]


@dataclass(frozen=True)
class Review:
    """The result of the `code-review` workflow."""

    quality: Quality
    security: Security
    documentation: Documentation
    change: Change | None = None
    reviewer: AgentReview | None = None
    failure: str | None = None

    @property
    def findings(self) -> list[Finding]:
        """The findings that count, the worst first. For a change, these are the new ones."""
        found = [*self.security_findings, *(self.reviewer.findings if self.reviewer else ())]
        found += self.change.quality if self.change else self.quality.findings
        counted = (each for each in found if not each.accepted)
        return sorted(counted, key=lambda each: SEVERITIES.index(each.severity))

    @property
    def security_findings(self) -> list[Finding]:
        """The security findings, or for a change the new ones."""
        return self.change.security if self.change else self.security.findings

    @property
    def undocumented(self) -> list[Undocumented]:
        """The undocumented public names, or for a change the new ones."""
        return (self.change or self.documentation).undocumented

    @property
    def skipped(self) -> dict[Part, list[Skipped]]:
        """What each part of the review did not analyse: of the change, if there is one."""
        if self.change:
            return self.change.skipped
        return {
            "quality": self.quality.skipped,
            "security": self.security.skipped,
            "documentation": self.documentation.skipped,
        }
