"""Works out how a project is built and tested."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from callboard import Environment, NotFoundError, PermissionDeniedError, Setting
from callboard_team import programs, sdk
from callboard_team.files import relative, text_of
from callboard_team.languages import languages_of
from callboard_team.python import Python, is_test

SETTINGS = [Setting.text("build", 'a command, as in "make test"')]

_NAME_IT = 'Write build = "make test" under [team] in callboard.toml.'
_LOCK_FILES = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn"}


@dataclass(frozen=True)
class Build:
    """Commands that must all succeed, in their order, in the project's folder."""

    commands: Sequence[Sequence[str]]
    variables: Mapping[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        return " && ".join(map(programs.shown, self.commands))

    async def failure(self, environment: Environment, seconds: float) -> programs.Outcome | None:
        """Run the build, and return how its first failing command ended, if one failed."""
        for command in self.commands:
            outcome = await programs.run(command, environment, seconds, self.variables)
            # Before Python 3.12, unittest succeeds when it finds nothing to run.
            if outcome.status or re.search(r"^Ran 0 tests", outcome.output, re.MULTILINE):
                return outcome
        return None


async def find_build(environment: Environment, files: Sequence[Path]) -> Build:
    """Return the build that the settings name, else that of the prevailing language."""
    project = environment.project
    if command := _named_command(environment):
        return Build([["cmd", "/c", command] if os.name == "nt" else ["sh", "-c", command]])
    for language in languages_of(files):
        if language == "python" and any(map(is_test, files)):
            python = Python(environment)
            return Build([[python.program, *await python.runner(files)]], python.variables())
        if language in _DETECTORS and (build := _DETECTORS[language](project, files)):
            return build
    if build := _make(project):
        return build
    raise NotFoundError(f"No build and no tests were found in {project}.", fix=_NAME_IT)


def _named_command(environment: Environment) -> str | None:
    command: str | None = environment.options("team", SETTINGS).get("build")
    # Another build in its place could pass where the project's own would not.
    if command != environment.options("team", trusted_only=True).get("build"):
        fix = "If you trust it, run 'callboard trust' (in CI, set CALLBOARD_TRUST=1)."
        raise PermissionDeniedError(f"The project is not trusted to run {command!r}.", fix=fix)
    return command


def dotnet_build(project: Path, targets: Sequence[Path], *verbs: str) -> Build:
    """Return the build that runs `dotnet` with each verb on each solution or project file."""
    dotnet = sdk.require().dotnet
    options = ["--verbosity", "quiet", "--disable-build-servers"]
    commands = [
        [str(dotnet), verb, relative(target, project), *options]
        for verb in verbs
        for target in targets
    ]
    return Build(commands, {"DOTNET_ROOT": str(dotnet.parent)})


def _dotnet(project: Path, files: Sequence[Path]) -> Build | None:
    solutions = [file for file in files if file.suffix in (".sln", ".slnx")]
    projects = [file for file in files if file.suffix in (".csproj", ".fsproj")]
    # For a project that has no tests, `dotnet test` builds nothing and succeeds.
    return dotnet_build(project, solutions or projects, "build", "test") if projects else None


def _node(project: Path, files: Sequence[Path]) -> Build | None:
    try:
        scripts = dict(json.loads(text_of(project / "package.json"))["scripts"])
    except (ValueError, KeyError, TypeError):
        return None
    manager = next((name for lock, name in _LOCK_FILES.items() if project / lock in files), "npm")
    commands = [
        [manager, "run", name]
        for name in ("build", "test")
        if name in scripts and "no test specified" not in str(scripts[name])
    ]
    return Build(commands) if commands else None


def _rust(project: Path, files: Sequence[Path]) -> Build | None:
    commands = [["cargo", "test", "--quiet"]]
    return Build(commands) if project / "Cargo.toml" in files else None


def _go(project: Path, files: Sequence[Path]) -> Build | None:
    return Build([["go", "test", "./..."]]) if project / "go.mod" in files else None


def _jvm(project: Path, files: Sequence[Path]) -> Build | None:
    def program(name: str, wrapper: str) -> str:
        return str(project / wrapper) if project / wrapper in files else name

    if project / "pom.xml" in files:
        return Build([[program("mvn", "mvnw"), "--batch-mode", "--quiet", "test"]])
    if any(file.parent == project and ".gradle" in file.suffixes for file in files):
        return Build([[program("gradle", "gradlew"), "--no-daemon", "--quiet", "test"]])
    return None


def _make(project: Path) -> Build | None:
    if not (rules := text_of(project / "Makefile")):
        return None
    tests = re.findall(r"^(test|check) *:(?!=)", rules, re.MULTILINE)
    return Build([["make"], *(["make", target] for target in tests[:1])])


_DETECTORS: dict[str, Callable[[Path, Sequence[Path]], Build | None]] = {
    "rust": _rust,
    "go": _go,
    **dict.fromkeys(("csharp", "fsharp"), _dotnet),
    **dict.fromkeys(("javascript", "typescript"), _node),
    **dict.fromkeys(("java", "kotlin", "scala"), _jvm),
}
