"""Parses JavaScript, TypeScript, C#, Go, Java and Rust with ast-grep."""

from __future__ import annotations

from collections.abc import Iterator

from ast_grep_py import SgNode, SgRoot

from callboard_review.codebase import Codebase
from callboard_review.results import Skipped
from callboard_review.source import Source

MAX_LINE = 20_000
"""ast-grep reads a node's whole line to find its position, so longer lines cost quadratic time."""
COMMENTS = ("comment", "line_comment", "block_comment")
_GRAMMARS = {
    "csharp": ["csharp"],
    "go": ["go"],
    "java": ["java"],
    "javascript": ["javascript", "tsx"],  # TSX also reads most of Flow's annotations.
    "rust": ["rust"],
    "typescript": ["typescript", "tsx"],  # `<T>x` is a cast in one and an element in the other.
}


def skip_reason(source: Source) -> str | None:
    """Return why neither ast-grep nor Python's own tools should read a file, if so."""
    if source.language == "python":
        return None
    if source.language not in _GRAMMARS:
        return f"no rules for {source.language}"
    if max(map(len, source.lines)) > MAX_LINE:
        return f"minified, or has a line of over {MAX_LINE:,} characters"
    return None


def trees(codebase: Codebase) -> Iterator[tuple[Source, SgNode]]:
    """Parse the files that are not Python, one at a time.

    The parser recovers from a syntax error, so such a file is yielded, and is also listed in
    `codebase.skipped` for the part that the error may hide.
    """
    for source in codebase.sources:
        if source.language in _GRAMMARS:
            root, errors = _parse(source)
            if errors:
                reason = f"the code around a syntax error at line {line_of(errors[0])}"
                codebase.skipped.append(Skipped(source.file, reason))
            yield source, root


def _parse(source: Source) -> tuple[SgNode, list[SgNode]]:
    attempts = []
    for grammar in _GRAMMARS[source.language]:
        root = SgRoot(source.text, grammar).root()
        if not (errors := root.find_all(kind="ERROR")):
            return root, []
        attempts.append((root, errors))
    return max(attempts, key=lambda attempt: line_of(attempt[1][0]))


def line_of(node: SgNode) -> int:
    """Return the line on which a node starts, counting from 1."""
    return node.range().start.line + 1


def parts(node: SgNode | None) -> list[SgNode]:
    """Return a node's children, without punctuation and comments."""
    return [each for each in node.named_children() if each.kind() not in COMMENTS] if node else []


def field_text(node: SgNode, name: str) -> str:
    """Return the text of one of a node's fields, or "" if it has no such field."""
    child = node.field(name)
    return child.text() if child else ""
