"""Recognises a finding, a function or a name again after a change, wherever it has moved."""

from __future__ import annotations

import re
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Generic, TypeVar

from callboard_review.change.edits import Edit, squeeze
from callboard_review.results import Finding, Function, Undocumented
from callboard_review.ruff_runner import SYNTAX_ERROR
from callboard_review.source import Source

T = TypeVar("T", Finding, Function, Undocumented)
_MAX_STATEMENT_LINES = 30


@dataclass(frozen=True, eq=False)
class Placed(Generic[T]):
    """An item of either version, with the `file` and the `lines` where it would be now."""

    item: T
    source: Source
    file: str
    lines: range

    @property
    def position(self) -> tuple[str, range] | None:
        """Where it would be now, unless its line was deleted."""
        return (self.file, self.lines) if self.lines else None

    @property
    def statement(self) -> str:
        """Its line, and those that follow until its brackets close, however they are laid out."""
        text, start = "", self.item.line - 1
        for line in self.source.lines[start : start + _MAX_STATEMENT_LINES]:
            text += line
            if sum(map(text.count, "([")) <= sum(map(text.count, ")]")):
                break
        return squeeze(text)

    def following(self, count: int) -> tuple[str, ...]:
        """Return the next lines that are not blank."""
        lines = map(squeeze, islice(self.source.lines, self.item.line, None))
        return tuple(islice(filter(None, lines), max(count, 0)))


@dataclass
class Matches(Generic[T]):
    """The old items with their new selves, and those that only one version has."""

    kept: list[tuple[Placed[T], Placed[T]]]
    gone: list[Placed[T]]
    new: list[Placed[T]]


class Matcher:
    """Pairs old items with new ones. Each is used once, so a second copy of an old one is new."""

    def __init__(self, edits: Sequence[Edit], unchanged: Iterable[Source]) -> None:
        same = {source.file: source for source in unchanged}
        self._edits = {edit.before.file: edit for edit in edits if edit.before}
        self._before = same | {edit.before.file: edit.before for edit in edits if edit.before}
        self._after = same | {edit.after.file: edit.after for edit in edits if edit.after}

    def findings(self, before: Iterable[Finding], after: Iterable[Finding]) -> Matches[Finding]:
        """Match findings by their rule and their code: in place, in the file, then anywhere."""

        def fault(each: Placed[Finding]) -> Hashable:
            if each.item.rule == SYNTAX_ERROR:  # It is a fault of the whole file, so cannot move.
                return each.file, each.statement
            message = re.sub(r"\d+", "", each.item.message)  # It may quote a line's number.
            return each.item.rule, each.item.severity, each.item.accepted, message, each.statement

        return self._match(
            before,
            after,
            lambda each: each.position and (fault(each), each.position),
            lambda each: (fault(each), each.file),
            fault,
        )

    def functions(self, before: Iterable[Function], after: Iterable[Function]) -> Matches[Function]:
        """Match functions by their name, or by their body if they were renamed."""

        def body(each: Placed[Function]) -> Hashable:
            return each.following(each.item.lines - 1) or None

        def name(each: Placed[Function]) -> str | None:
            return None if each.item.name.startswith("(") else each.item.name

        return self._match(
            before,
            after,
            lambda each: (each.file, each.item.name, body(each)),
            lambda each: each.position and (each.item.name, each.position),
            lambda each: (each.file, each.item.name),
            body,
            name,
        )

    def names(
        self, before: Iterable[Undocumented], after: Iterable[Undocumented]
    ) -> Matches[Undocumented]:
        """Match public names by name, by their declaration, or by their place if renamed."""
        return self._match(
            before,
            after,
            lambda each: each.position and (each.statement, each.position),
            lambda each: (each.file, each.item.name),
            lambda each: (each.file, each.statement),
            lambda each: each.statement,
            lambda each: each.position and (each.item.kind, each.position, each.following(1)),
        )

    def _match(
        self, before: Iterable[T], after: Iterable[T], *keys: Callable[[Placed[T]], Hashable]
    ) -> Matches[T]:
        """Pair the items whose keys are equal, trying each key in turn. None matches nothing."""
        new = [Placed(x, self._after[x.file], x.file, range(x.line, x.line + 1)) for x in after]
        matches = Matches([], [self._place_old(item) for item in before], new)
        for key in keys:
            waiting: dict[Hashable, deque[Placed[T]]] = defaultdict(deque)
            for old in matches.gone:
                waiting[key(old)].append(old)
            waiting.pop(None, None)
            matches.kept += [(q.popleft(), x) for x in matches.new if (q := waiting.get(key(x)))]
            paired = {each for pair in matches.kept for each in pair}
            matches.gone = [each for each in matches.gone if each not in paired]
            matches.new = [each for each in matches.new if each not in paired]
        return matches

    def _place_old(self, item: T) -> Placed[T]:
        source = self._before[item.file]
        if edit := self._edits.get(item.file):
            return Placed(item, source, edit.file, edit.lines_now(item.line))
        return Placed(item, source, item.file, range(item.line, item.line + 1))
