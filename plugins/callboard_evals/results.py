"""What became of each case, and the report that `--format json` prints."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from callboard import Agent, Callboard
from callboard_evals.assertions import Failed
from callboard_evals.cases import Case


@dataclass
class Trial:
    """One run of a case. It has no `run_id` if it could not start, and None is an unknown cost."""

    run_id: str | None = None
    output: Any = None
    cost: float | None = 0.0
    judge_cost: float | None = 0.0
    seconds: float = 0.0
    judge_run_ids: list[str] = field(default_factory=list)
    failures: list[Failed] = field(default_factory=list)

    @property
    def is_complete(self) -> bool:
        """Whether the run and its judges all came to an answer, be it right or wrong."""
        return not any(each.assertion in ("run", "judge", "replay") for each in self.failures)


def total_cost(costs: Iterable[float | None]) -> float | None:
    """Add costs up. The total is unknown if any of them is."""
    given = [*costs]
    return None if None in given else round(sum(filter(None, given), 0.0), 12)


def summary(
    results: Sequence[tuple[Case, list[Trial]]], board: Callboard, *, unchanged: int, replayed: bool
) -> dict[str, Any]:
    """Return the report. A case has passed only if each of its trials has."""
    cases = [_case_json(case, trials, board) for case, trials in results]
    passed = sum(case["passed"] for case in cases)
    return {
        "total": len(cases),
        "passed": passed,
        "failed": len(cases) - passed,
        "unchanged": unchanged,
        "replayed": replayed,
        "cost": total_cost(case[key] for case in cases for key in ("cost", "judge_cost")),
        "cases": cases,
    }


def _case_json(case: Case, trials: list[Trial], board: Callboard) -> dict[str, Any]:
    runs = [{"passed": not trial.failures, **asdict(trial)} for trial in trials]
    shown = next((run for run in runs if not run["passed"]), runs[0])
    target = case.target
    return {
        "name": case.name,
        "file": case.file_in(board.environment.project),
        "line": case.line,
        "agent": target.id if isinstance(target, Agent) else None,
        "workflow": None if isinstance(target, Agent) else target.qualified_id,
        "passed": shown["passed"],
        "pass_rate": sum(run["passed"] for run in runs) / len(runs),
        "cost": total_cost(trial.cost for trial in trials),
        "judge_cost": total_cost(trial.judge_cost for trial in trials),
        "seconds": round(sum(trial.seconds for trial in trials), 3),
        **{key: shown[key] for key in ("run_id", "output", "failures")},
        "transcript": _show_command(shown["run_id"], board),
        "runs": runs,
    }


def _show_command(run_id: str | None, board: Callboard) -> str | None:
    if run_id is None or board.engine == "memory":
        return None
    is_default = board.engine == (board.environment.engine or "sqlite")
    engine = () if is_default else ("--engine", board.engine)
    return shlex.join(["callboard", "runs", "show", run_id, *engine])
