"""Runs the analysers on both versions of a change, and keeps what differs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import get_args

from callboard_review.change.edits import Edit, squeeze
from callboard_review.change.files import NOT_CODE, ChangedFiles
from callboard_review.change.matching import Matcher, Matches, Placed, T
from callboard_review.codebase import Codebase
from callboard_review.documentation.reference import generate_documentation
from callboard_review.quality.complexity import measure
from callboard_review.quality.score import hotspot_findings, score_quality
from callboard_review.results import (
    TOO_COMPLEX,
    Change,
    Finding,
    Function,
    Growth,
    Part,
    Review,
    Skipped,
    Undocumented,
)
from callboard_review.ruff_runner import sort_by_severity
from callboard_review.security import scan
from callboard_review.source import Source, UnreadableError


def compare(files: ChangedFiles, base: str) -> Change:
    """Work out what a change brings to the reviewed path, and what it fixes there."""
    inside = [edit for edit in files.edits if files.covers(edit.file)]
    change = _Comparison(files, inside).change(base)
    # Code may have moved across the path's edge. Only the files that suggest so are analysed.
    new = _lines_at(
        [*change.security, *change.quality, *change.undocumented], (e.after for e in inside)
    )
    gone = _lines_at([*change.fixed, *change.documented], (e.before for e in inside))
    outside = [e for e in files.edits if not files.covers(e.file) and e.moves_any(new, gone)]
    return _Comparison(files, [*inside, *outside]).change(base) if outside else change


def _lines_at(
    items: Iterable[Finding | Undocumented], sources: Iterable[Source | None]
) -> set[str]:
    lines = {source.file: source.lines for source in sources if source}
    return {squeeze(lines[each.file][each.line - 1]) for each in items if each.file in lines}


class _Version:
    """The analysis of the changed files, as they are on one side of the change."""

    def __init__(
        self, folder: str, sources: Sequence[Source], neighbours: Sequence[Source]
    ) -> None:
        self._code = [source for source in sources if source.language != NOT_CODE]
        everything = sorted([*self._code, *neighbours], key=lambda source: source.file)
        self.review = Review(
            score_quality(Codebase(folder, [*self._code])),
            scan(Codebase(folder, [*self._code])),
            generate_documentation(Codebase(folder, everything)),
        )
        self.unread = {part: {s.file for s in found} for part, found in self.review.skipped.items()}

    def functions(self) -> Iterator[Function]:
        for source in self._code:
            if source.file not in self.unread["quality"]:
                with suppress(UnreadableError):
                    yield from measure(source)[1]


class _Comparison:
    """The analysis of some edits' old versions, set against that of their new ones."""

    def __init__(self, files: ChangedFiles, edits: Sequence[Edit]) -> None:
        self._files = files
        self._edits = {edit.file: edit for edit in edits}
        folder, neighbours = files.root.name, [*files.neighbours(edits)]
        self._before = _Version(folder, [e.before for e in edits if e.before], neighbours)
        self._after = _Version(folder, [e.after for e in edits if e.after], neighbours)
        self._matcher = Matcher(edits, neighbours)

    def change(self, base: str) -> Change:
        """Return the result, for the files in the reviewed path."""
        old, new, covers = self._before.review, self._after.review, self._files.covers
        security = self._matcher.findings(old.security.findings, new.security.findings)
        lint = self._matcher.findings(old.quality.lint, new.quality.lint)
        names = self._matcher.names(old.documentation.undocumented, new.documentation.undocumented)
        functions = self._matcher.functions(self._before.functions(), self._after.functions())
        hotspots = _match_hotspots(functions)
        growths = [
            Growth(b.file, b.item.line, b.item.name, a.item.complexity, b.item.complexity)
            for a, b in functions.kept
            if b.item.complexity > a.item.complexity and covers(b.file)
        ]
        fixed = [*self._fixed(security, "security"), *self._fixed(lint, "quality")]
        return Change(
            base=base,
            merge_base=self._files.merge_base,
            files=sorted([*filter(covers, self._edits), *(s.file for s in self._files.skipped)]),
            security=sort_by_severity(self._new(security, "security")),
            quality=sort_by_severity(
                [*self._new(lint, "quality"), *self._new(hotspots, "quality")]
            ),
            more_complex=sorted(growths, key=lambda each: (-each.after, each.file, each.line)),
            undocumented=self._new(names, "documentation"),
            fixed=sort_by_severity([*fixed, *self._fixed(hotspots, "quality")]),
            documented=[each.item for each in self._gone(names, "documentation")],
            skipped={part: self._skipped(part) for part in get_args(Part)},
        )

    def _new(self, matches: Matches[T], part: Part) -> list[T]:
        def was_hidden(each: Placed[T]) -> bool:
            """Return whether it is on an old line of a file that could not be analysed before."""
            edit = self._edits.get(each.file)
            if not (edit and edit.before and edit.before.file in self._before.unread[part]):
                return False
            return not edit.changed(each.item.line)

        return [x.item for x in matches.new if self._files.covers(x.file) and not was_hidden(x)]

    def _gone(self, matches: Matches[T], part: Part) -> list[Placed[T]]:
        """Return what is gone, but not what is only out of sight in a file that was skipped."""
        unread = self._after.unread[part]
        return [x for x in matches.gone if self._files.covers(x.file) and x.file not in unread]

    def _fixed(self, matches: Matches[Finding], part: Part) -> Iterator[Finding]:
        """Yield the findings that are gone, unless their line was rewritten with the same fault."""
        again = {(each.file, each.item.line, each.item.rule) for each in matches.new}
        for each in self._gone(matches, part):
            places = ((each.file, line, each.item.rule) for line in each.lines)
            if not each.item.accepted and again.isdisjoint(places):
                yield each.item

    def _skipped(self, part: Part) -> list[Skipped]:
        present = {file: e.after for file, e in self._edits.items() if e.after}
        skipped = [each for each in self._after.review.skipped[part] if each.file in present]
        skipped += [Skipped(f, "not code") for f, s in present.items() if s.language == NOT_CODE]
        return sorted([*self._files.skipped, *(s for s in skipped if self._files.covers(s.file))])


def _match_hotspots(functions: Matches[Function]) -> Matches[Finding]:
    """Match the findings about whole functions. One that got more complex is new again."""

    def findings(each: Placed[Function]) -> dict[str, Placed[Finding]]:
        found = hotspot_findings(each.item)
        return {f.rule: Placed(f, each.source, each.file, each.lines) for f in found}

    gone = [found for each in functions.gone for found in findings(each).values()]
    new = [found for each in functions.new for found in findings(each).values()]
    for before, after in functions.kept:
        was, now = findings(before), findings(after)
        grew = after.item.complexity > before.item.complexity
        gone += [was[rule] for rule in was if rule not in now]
        new += [now[rule] for rule in now if rule not in was or (grew and rule == TOO_COMPLEX)]
    return Matches([], gone, new)
