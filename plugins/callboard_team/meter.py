"""`coverage-meter`: runs the tests under coverage.py, whose files stay out of the project."""

from __future__ import annotations

import asyncio
import json
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import coverage

from callboard import Context, Environment, OperationError, ValidationError
from callboard_team import programs
from callboard_team.files import project_files, relative
from callboard_team.python import NO_TESTS, Python, is_test
from callboard_team.records import Coverage, Gap
from callboard_team.rights import secure

_SCAFFOLDING = frozenset({"conftest.py", "noxfile.py", "setup.py", "test", "tests", "docs"})


async def coverage_meter(
    context: Context, path: str | None = None, seconds: float = 900
) -> Coverage:
    """Measure the Python code under `path`. What no test imports counts as not covered."""
    await secure(context, "coverage-meter runs the project's tests.", "exec")
    project = context.path(context.environment.project)
    place = context.path(path or project)
    files = await asyncio.to_thread(project_files, project)
    measured = [file for file in files if file.is_relative_to(place) and _is_product(file, project)]
    if not measured:
        fix = "Set path to a file or a folder of the project that holds some."
        raise ValidationError(f"There is no Python code to measure in {place}.", fix=fix)
    with tempfile.TemporaryDirectory(prefix="callboard-coverage-") as scratch:
        report = await _report(context.environment, files, measured, Path(scratch), seconds)
    lacking = [(name, each) for name, each in report["files"].items() if each["missing_lines"]]
    lacking.sort(key=lambda pair: -len(pair[1]["missing_lines"]))
    gaps = [
        Gap(relative(project / name, context.grant.base), _percent(each["summary"]), _ranges(each))
        for name, each in lacking
    ]
    totals = report["totals"]
    return Coverage(_percent(totals), totals["num_statements"], totals["missing_lines"], gaps)


def _is_product(file: Path, project: Path) -> bool:
    parts = file.relative_to(project).parts
    return file.suffix == ".py" and not is_test(file) and _SCAFFOLDING.isdisjoint(parts)


async def _report(
    environment: Environment,
    files: Sequence[Path],
    measured: Sequence[Path],
    scratch: Path,
    seconds: float,
) -> Any:
    """Return coverage.py's JSON report."""
    python, lent, report = Python(environment), scratch / "lent", scratch / "report.json"
    if not await python.has("coverage"):  # It runs as plain Python, so ours serves any interpreter.
        shutil.copytree(Path(coverage.__file__).parent, lent / "coverage")
    variables = python.variables(lent) | {"COVERAGE_FILE": str(scratch / "data")}

    async def cover(*arguments: str) -> programs.Outcome:
        command = [python.program, "-m", "coverage", *arguments]
        return await programs.run(command, environment, seconds, variables)

    runner = await python.runner(files)
    if "pytest" in runner and await python.has("pytest_cov"):
        # Its tracer would displace ours. It is named, as the project may not load it unasked.
        runner += ["-p", "pytest_cov", "--no-cov"]
    tested = await cover("run", "--parallel-mode", "--source=.", *runner)
    if tested.status not in (0, NO_TESTS):
        advice = "'callboard run --agent build-fixer --allow write,exec' tries to mend them."
        raise OperationError(f"The tests fail, so nothing was measured. {advice}\n{tested.tail()}")
    await cover("combine")
    options = ["--fail-under=0", "--ignore-errors", "-o", str(report), "--"]
    reported = await cover(
        "json", *options, *(relative(file, environment.project) for file in measured)
    )
    if reported.status:
        raise OperationError(f"coverage.py made no report.\n{reported.tail()}")
    return json.loads(report.read_bytes())


def _percent(summary: Mapping[str, int]) -> float:
    """Round down, so that 100 means every statement."""
    total = summary["num_statements"]
    return 1000 * summary["covered_lines"] // total / 10 if total else 100.0


def _ranges(file: Mapping[str, Any]) -> str:
    """Write the missing lines as ranges, each ended by a line that ran."""
    missing = set(file["missing_lines"])
    statements = sorted(missing.union(file["executed_lines"]))
    runs = [[*lines] for missed, lines in groupby(statements, missing.__contains__) if missed]
    return ", ".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)
