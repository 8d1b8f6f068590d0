"""How a Python project's tests are run: by which interpreter, and with which runner."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from callboard import Environment, OperationError
from callboard_team import programs
from callboard_team.files import relative, text_of

NO_TESTS = 5
"""The exit status of pytest, and of unittest since Python 3.12, when they find no test."""


def is_test(file: Path) -> bool:
    """Say whether a file is a module of tests."""
    return any(map(file.match, ("test_*.py", "*_test.py", "tests.py")))


class Python:
    """The interpreter of the project's virtual environment, else the active one's, else ours."""

    def __init__(self, environment: Environment) -> None:
        self._environment = environment
        self._project = project = environment.project
        homes = [project / name for name in (".venv", "venv", "env")]
        homes += [Path(active)] if (active := os.environ.get("VIRTUAL_ENV")) else []
        found = (home / name for home in homes for name in ("bin/python", "Scripts/python.exe"))
        self.program = str(next(filter(Path.is_file, found), sys.executable))

    def variables(self, *lent: Path) -> dict[str, str]:
        """Return the variables that make `src/`, and folders that are lent, importable."""
        source = self._project / "src"
        own = [source] if source.is_dir() and not (source / "__init__.py").exists() else []
        folders = [*map(str, [*own, *lent]), os.environ.get("PYTHONPATH")]
        return {"PYTHONPATH": os.pathsep.join(filter(None, folders))}

    async def has(self, module: str) -> bool:
        """Say whether a module is installed."""
        probe = f"import importlib.util as u; raise SystemExit(u.find_spec({module!r}) is None)"
        return (await programs.run([self.program, "-c", probe], self._environment, 60)).status == 0

    async def runner(self, files: Sequence[Path]) -> list[str]:
        """Return the arguments that run the tests among the project's files."""
        if await self.has("pytest"):
            return ["-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider"]
        tests = [file for file in files if is_test(file)]
        # unittest would pass over tests that are plain functions, and call that a success.
        if not tests or not all("TestCase" in text_of(file) for file in tests):
            fix = "Install it there, or give the project a .venv that has it."
            raise OperationError(f"pytest is not installed for {self.program}.", fix=fix)
        start = Path(os.path.commonpath([file.parent for file in tests]))
        top = self._project if (start / "__init__.py").exists() else start
        places = ["-s", relative(start, self._project), "-t", relative(top, self._project)]
        return ["-m", "unittest", "discover", "-p", "*test*.py", *places]
