"""Declares the Python agents for the catalog. Each module is imported on first use."""

from __future__ import annotations

from callboard import lazy_agent
from callboard_support.builtin_tools import READ
from callboard_team.csharp import sdk

AGENTS = [
    lazy_agent(
        "callboard_team.python_agents.issue_triage:issue_digester",
        description=(
            "Turns a raw issue, ticket or bug report into a brief, with context from the project."
        ),
        capabilities=["digestion"],
        workflows=["fix-issue"],
        priority=50,
        tools=READ,
        read_only=True,
        temperature=0.2,
        examples=[
            "Digest this bug report",
            "Triage this ticket and find the code that it concerns",
            "A user reports that exports come out empty; investigate",
            "Research this issue and gather its context",
            "Make sense of this vague complaint from a customer",
        ],
    ),
    lazy_agent(
        "callboard_team.python_agents.roslyn_agent:roslyn_agent",
        description="Produces C# for .NET, and repairs it until the Roslyn compiler accepts it.",
        capabilities=["csharp-coding", "csharp-validation", "refactoring"],
        languages=["csharp"],
        priority=30,
        tools=READ,
        temperature=0.2,
        unavailable=sdk.why_unavailable,
        examples=[
            "Write a shopping cart in C#",
            "Create an ASP.NET controller for invoices",
            "Turn this loop into LINQ",
            "Implement an async repository with Entity Framework",
        ],
    ),
    lazy_agent(
        "callboard_team.python_agents.build_fixer:build_fixer",
        description="Runs the project's build and tests, and repairs what fails until they pass.",
        capabilities=["fixing"],
        priority=50,
        tools=[*READ, "write_file", "edit_file"],
        temperature=0.2,
        examples=[
            "The build is broken",
            "Make the failing tests pass",
            "CI went red after the merge; get it green",
            "The project no longer compiles",
            "Get the build past these compiler errors",
        ],
    ),
    lazy_agent(
        "callboard_team.python_agents.preflight:preflight",
        description=(
            "Opens a built-in workflow: secures its rights, finds the build, and "
            "names the language."
        ),
        machinery=True,
        tools=[],
    ),
    lazy_agent(
        "callboard_team.python_agents.measure_coverage:coverage_meter",
        description="Measures which statements a Python project's tests run, with coverage.py.",
        machinery=True,
        tools=[],
    ),
    lazy_agent(
        "callboard_team.python_agents.merge_outputs:gatherer",
        description="Joins objects into one.",
        machinery=True,
        tools=[],
    ),
]
