"""The agents of the workflows' steps. They are unlisted, so they take no task from other agents."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from callboard import Agent, lazy_agent
from callboard_support.builtin_tools import READ, WRITE

if TYPE_CHECKING:
    from callboard import Context

_TEXT = {"type": "string"}
_TEXTS = {"type": "array", "items": _TEXT}
_TEST_FILES = ("test_*.py", "*_test.py", "tests/")

_DESIGN = """\
You turn a loose idea into a design brief. Say who has which problem, what success would
look like, and what is left out on purpose. Choose no technology. Where the idea is silent
on something that matters, ask it as an open question rather than inventing the answer.
"""
_ARCHITECTURE = """\
You choose the simplest architecture that meets a design brief. State it as one decision,
name its components with the one thing that each answers for, and give the alternatives
that you weighed with why each lost. Consequences include the unwelcome ones.
"""
_REQUIREMENTS = """\
You write the requirements for a design. Each is one sentence on behaviour that can be
observed, in plain words that name no product or technology. Acceptance criteria are checks
that pass or fail. Tasks are the pieces of work, in order, each small enough for one pull
request. Add nothing that the design does not call for.
"""
_TESTS = """\
You write Python tests for lines that no test runs yet. Read the file, and the tests that
the project has, then add yours in their place and their style; where there are none, write
pytest functions in tests/test_<module>.py.

Reach each line as a caller would, and assert what a caller would see. A test that runs a
line and checks nothing is worse than the gap. Use no network, clock or chance. Keep every
test that is there, and leave the code under test alone: if it looks wrong, say so instead.

Finish with the files that you wrote, and a line on what each covers.
"""


def _object(**properties: Any) -> dict[str, Any]:
    return {"type": "object", "required": [*properties], "properties": properties}


async def _review(input: Any, context: Context) -> Any:
    return await context.handoff("team:code-review-agent", input, task=context.task)


STEP_AGENTS = [
    Agent(
        name="design-assistant",
        description="Finds the problem and the goals in an idea.",
        unlisted=True,
        temperature=0.4,
        tools=[],
        instructions=_DESIGN,
        output_schema=_object(
            title=_TEXT, summary=_TEXT, goals=_TEXTS, non_goals=_TEXTS, open_questions=_TEXTS
        ),
    ),
    Agent(
        name="architecture-design",
        description="Chooses an architecture for a design brief.",
        unlisted=True,
        temperature=0.3,
        tools=[],
        instructions=_ARCHITECTURE,
        output_schema=_object(
            decision=_TEXT,
            components={"type": "array", "items": _object(name=_TEXT, responsibility=_TEXT)},
            alternatives=_TEXTS,
            consequences=_TEXTS,
        ),
    ),
    Agent(
        name="domain-neutral-prompt",
        description="Writes a design's requirements, in words that name no product or technology.",
        unlisted=True,
        temperature=0.2,
        tools=[],
        instructions=_REQUIREMENTS,
        output_schema=_object(requirements=_TEXTS, acceptance_criteria=_TEXTS, tasks=_TEXTS),
    ),
    lazy_agent(
        "callboard_team.python_agents.measure_coverage:coverage_meter",
        name="iterative-coverage-enhancer",
        description="Finds the lines of a Python project that its tests do not run yet.",
        unlisted=True,
        tools=[],
    ),
    Agent(
        name="tdd-workflow",
        description="Writes tests for lines that no test runs.",
        unlisted=True,
        temperature=0.2,
        tools=[
            *READ,
            *(f"{tool}({files})" for tool in WRITE for files in _TEST_FILES),
        ],
        instructions=_TESTS,
    ),
    Agent(
        name="code-reviewer",
        description="Has code-review-agent review the work of the step before.",
        unlisted=True,
        # Otherwise a token for external agents could reach a reviewer that was made internal.
        tags=["internal"],
        read_only=True,
        runner=_review,
    ),
]
