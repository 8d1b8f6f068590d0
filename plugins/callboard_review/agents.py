"""The agents' descriptions and signatures, which listing the catalog reads."""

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
    path: str | None = None,
    code: str | None = None,
    language: str | None = None,
    *,
    context: Context,
) -> Quality:
    """Score code quality from 0 to 100 by measured complexity, function length and lint."""
    from callboard_review.codebase import Codebase
    from callboard_review.quality import assess

    return assess(Codebase.of(path, code, language, context))


@agent(
    capabilities=["code-analysis", "security"],
    languages=["python"],
    read_only=True,
    examples=[
        "Scan this code for security vulnerabilities",
        "Look for SQL injection, shell injection and unsafe deserialization",
        "Are there hard-coded passwords or weak hashes in the source?",
    ],
)
def security_hardening(
    path: str | None = None,
    code: str | None = None,
    language: str | None = None,
    *,
    context: Context,
) -> Security:
    """Scan Python code for security vulnerabilities, each with its file, line, rule and fix."""
    from callboard_review.codebase import Codebase
    from callboard_review.security import scan

    return scan(Codebase.of(path, code, language, context))


@agent(
    capabilities=["code-analysis", "api-reference"],
    languages=["python"],
    read_only=True,
    examples=[
        "Generate the API reference of this package",
        "Which public functions and classes have no docstring?",
        "Measure docstring coverage",
    ],
)
def documentation_generator(
    path: str | None = None,
    code: str | None = None,
    language: str | None = None,
    *,
    context: Context,
) -> Documentation:
    """Extract an API reference from Python source, and list its undocumented public names."""
    from callboard_review.codebase import Codebase
    from callboard_review.documentation import document

    return document(Codebase.of(path, code, language, context))
