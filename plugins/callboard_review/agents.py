"""Declares the agents. Listing imports this module, so it imports no analyser.

The result types are named through the package, which imports them when a schema is first built.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import callboard_review
from callboard import agent

if TYPE_CHECKING:
    from callboard import Context


@agent(
    capabilities=["code-analysis", "quality-scoring", "metrics"],
    read_only=True,
    examples=[
        "Score the code quality of this folder",
        "Which functions are too complex or too long?",
        "Measure cyclomatic complexity and maintainability",
        "Lint this module for unused imports and undefined names",
    ],
)
def clean_code_scorer(
    context: Context, path: str | None = None, code: str | None = None, language: str | None = None
) -> callboard_review.results.Quality:
    """Score code quality from 0 to 100 by measured complexity, function length and lint."""
    from callboard_review.codebase import Codebase
    from callboard_review.quality.score import score_quality

    return score_quality(Codebase.from_input(path, code, language, context))


@agent(
    capabilities=["code-analysis", "security"],
    languages=["python", "javascript", "typescript", "csharp", "go", "java", "rust"],
    read_only=True,
    examples=[
        "Scan this code for security vulnerabilities",
        "Look for SQL injection, shell injection and unsafe deserialization",
        "Are there hard-coded passwords or weak hashes in the source?",
    ],
)
def security_hardening(
    context: Context, path: str | None = None, code: str | None = None, language: str | None = None
) -> callboard_review.results.Security:
    """Scan code for security vulnerabilities, each with its file, line, rule and remedy."""
    from callboard_review.codebase import Codebase
    from callboard_review.security import scan

    return scan(Codebase.from_input(path, code, language, context))


@agent(
    capabilities=["code-analysis", "api-reference"],
    languages=["python", "javascript", "typescript", "csharp", "go", "java", "rust"],
    read_only=True,
    examples=[
        "Generate the API reference of this package",
        "Which public functions and classes have no docstring?",
        "Measure docstring coverage",
    ],
)
def documentation_generator(
    context: Context, path: str | None = None, code: str | None = None, language: str | None = None
) -> callboard_review.results.Documentation:
    """Extract an API reference from source code, and list its undocumented public names."""
    from callboard_review.codebase import Codebase
    from callboard_review.documentation.reference import generate_documentation

    return generate_documentation(Codebase.from_input(path, code, language, context))


@agent(machinery=True, read_only=True)
def change_analyser(
    context: Context, path: str, base: str, language: str | None = None, reviewer: str | None = None
) -> callboard_review.results.ChangeAndDiffs:
    """Compare the working tree with its merge base, and report what the change brings."""
    from callboard_review.change.comparison import compare
    from callboard_review.change.files import ChangedFiles
    from callboard_review.change.reviewer import diffs_of
    from callboard_review.languages import parse_language

    files = ChangedFiles(context, path, base, parse_language(language) if language else None)
    diffs = diffs_of(files) if reviewer else {}
    return callboard_review.results.ChangeAndDiffs(compare(files, base), diffs)


@agent(machinery=True)
async def diff_reviewer(
    context: Context, reviewer: str, diffs: dict[str, str]
) -> callboard_review.results.AgentReview:
    """Hand a diff to another agent, and check its findings against the diff."""
    from callboard_review.change.reviewer import review_diffs

    return await review_diffs(context, reviewer, diffs)


@agent(machinery=True, read_only=True)
def review_verdict(
    context: Context,
    base: str | None = None,
    reviewer: str | None = None,
    fail_on: callboard_review.results.Severity | None = None,
) -> dict[str, Any]:
    """Gather the steps of `code-review` into its result, and apply `fail_on`."""
    from callboard_review.verdict import failure

    steps = context.results
    result = {
        "score": steps["score"]["score"],
        "quality": steps["score"],
        "security": steps["security"],
        "documentation": steps["docs"],
    }
    if base:
        result["change"] = steps["change"]["change"]
    if reviewer:
        result["reviewer"] = steps["reviewer"]
    if fail_on:
        result["failure"] = failure(result, fail_on)
    return result
