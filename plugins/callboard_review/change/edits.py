"""The two versions of a changed file: which lines correspond, and their diff."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from collections.abc import Set as AbstractSet
from dataclasses import dataclass
from difflib import SequenceMatcher, unified_diff
from functools import cached_property

from callboard_review.source import Source


def squeeze(text: str) -> str:
    """Drop what a formatter may change: white space, the style of quotes and a last comma."""
    text = "".join(text.split()).replace("'", '"')
    return text.replace(",)", ")").replace(",]", "]").replace(",}", "}")


@dataclass(frozen=True)
class Edit:
    """A file that was added (no `before`), deleted (no `after`), modified or renamed."""

    before: Source | None
    after: Source | None

    @property
    def sources(self) -> list[Source]:
        """The versions that exist, the older first."""
        return [source for source in (self.before, self.after) if source]

    @property
    def file(self) -> str:
        """The file's latest name."""
        return self.sources[-1].file

    def lines_now(self, line: int) -> range:
        """Return the lines that stand where a line of `before` stood: itself, others or none."""
        for tag, old_start, old_end, start, end in self._opcodes:
            if old_start < line <= old_end:
                same = line - old_start + start
                return range(same, same + 1) if tag == "equal" else range(start + 1, end + 1)
        return range(0)

    def changed(self, line: int) -> bool:
        """Return whether a line of `after` was added or rewritten, and not only reformatted."""
        return not any(tag == "equal" and a < line <= b for tag, _, _, a, b in self._opcodes)

    def moves_any(self, out: AbstractSet[str], into: AbstractSet[str]) -> bool:
        """Return whether it removes one of the squeezed lines `out`, or adds one of `into`."""
        old, new = (Counter(map(squeeze, _lines(each))) for each in (self.before, self.after))
        return not (out.isdisjoint(old - new) and into.isdisjoint(new - old))

    def diff(self) -> str:
        """Return the unified diff."""
        old = f"a/{self.before.file}" if self.before else "/dev/null"
        new = f"b/{self.after.file}" if self.after else "/dev/null"
        hunks = [*unified_diff(_lines(self.before), _lines(self.after), lineterm="")][2:]
        return "\n".join([f"--- {old}", f"+++ {new}", *hunks, ""])

    @cached_property
    def _opcodes(self) -> list[tuple[str, int, int, int, int]]:
        old, new = ([*map(squeeze, _lines(source))] for source in (self.before, self.after))
        return [*SequenceMatcher(None, old, new).get_opcodes()]


def numbered(diff: str) -> Iterator[tuple[int | None, str]]:
    """Yield each line of one file's diff, with its number in the new version if it has one."""
    number = None
    for line in _split(diff):
        if line.startswith("@@"):
            number = int(line.split()[2].partition(",")[0])
            yield None, line
        elif number is None or line.startswith("-"):
            yield None, line
        else:
            yield number, line
            number += 1


def _lines(source: Source | None) -> list[str]:
    return _split(source.text) if source else []


def _split(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []
