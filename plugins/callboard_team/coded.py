"""The coded agents as the catalog sees them. Each imports its work only when it runs."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from callboard import Context, agent
from callboard_team import sdk
from callboard_team.records import Compiled, Coverage, GreenBuild, Turn

_READING = ["read_file", "list_files", "search_files"]


@agent(
    capabilities=["digestion"],
    priority=50,
    tools=_READING,
    read_only=True,
    temperature=0.2,
    examples=[
        "Digest this bug report",
        "Triage this ticket and find the code that it concerns",
        "A user reports that exports come out empty; investigate",
        "Research this issue and gather its context",
        "Make sense of this vague complaint from a customer",
    ],
)
async def issue_digester(issue: str, context: Context) -> str:
    """Turns a raw issue, ticket or bug report into a brief, with context from the project."""
    from callboard_team.digester import digest

    return await digest(issue, context)


@agent(
    capabilities=["coding"],
    languages=["csharp"],
    priority=30,
    tools=_READING,
    temperature=0.2,
    unavailable=sdk.why_unavailable,
    examples=[
        "Write a shopping cart in C#",
        "Create an ASP.NET controller for invoices",
        "Turn this loop into LINQ",
        "Implement an async repository with Entity Framework",
    ],
)
async def roslyn_agent(
    task: str, context: Context, max_attempts: int = 4, history: tuple[Turn, ...] = ()
) -> Compiled:
    """Produces C# for .NET, and repairs it until the Roslyn compiler accepts it."""
    from callboard_team.roslyn import write_csharp

    return await write_csharp(task, context, max_attempts, history)


@agent(
    capabilities=["fixing"],
    priority=50,
    tools=[*_READING, "write_file", "edit_file"],
    temperature=0.2,
    examples=[
        "The build is broken",
        "Make the failing tests pass",
        "CI went red after the merge; get it green",
        "The project no longer compiles",
        "Fix these compiler errors",
    ],
)
async def build_fixer(context: Context, max_repairs: int = 5, seconds: float = 900) -> GreenBuild:
    """Runs the project's build and tests, and fixes errors and failures until they pass."""
    from callboard_team.fixer import fix_build

    return await fix_build(context, max_repairs, seconds)


@agent(machinery=True, tools=[])
async def preflight(
    context: Context, language: str | None = None, *, builds: bool = False
) -> dict[str, str]:
    """Opens a built-in workflow: secures its rights, finds the build, and names the language."""
    from callboard_team.preflight import prepare

    return await prepare(context, language, builds=builds)


@agent(machinery=True, tools=[])
async def coverage_meter(
    context: Context, path: str | None = None, seconds: float = 900
) -> Coverage:
    """Measures which statements a Python project's tests run, with coverage.py."""
    from callboard_team.meter import measure

    return await measure(context, path, seconds)


@agent(machinery=True, tools=[])
def gatherer(parts: dict[str, Any]) -> dict[str, Any]:
    """Joins objects into one. A part that is no object stays under its own key."""
    objects = (part if isinstance(part, dict) else {key: part} for key, part in parts.items())
    return {key: value for each in objects for key, value in each.items()}


AGENTS: list[Callable[..., object]] = [
    issue_digester,
    roslyn_agent,
    build_fixer,
    preflight,
    coverage_meter,
    gatherer,
]
