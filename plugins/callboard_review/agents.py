"""Declares the three agents. Listing imports this module, so it imports no analyser."""

from __future__ import annotations

from typing import TYPE_CHECKING

from callboard import agent
from callboard_review.results import Documentation, Quality, Security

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
) -> Quality:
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
) -> Security:
    """Scan code for security vulnerabilities, each with its file, line, rule and fix."""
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
) -> Documentation:
    """Extract an API reference from source code, and list its undocumented public names."""
    from callboard_review.codebase import Codebase
    from callboard_review.documentation.reference import generate_documentation

    return generate_documentation(Codebase.from_input(path, code, language, context))
