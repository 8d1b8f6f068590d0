"""Times pieces of async work in turn, and prints their ratios beside the targets."""

from __future__ import annotations

import gc
import statistics
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, NamedTuple

Work = Callable[[], Awaitable[Any]]


class Ratio(NamedTuple):
    """Two times in seconds, and the most that the first may be of the second."""

    label: str
    one: float
    other: float
    most: float | None = None

    @property
    def is_met(self) -> bool:
        """Whether it is within its target, or has none."""
        return self.most is None or self.one / self.other <= self.most

    def __str__(self) -> str:
        times = f"{self.one * 1000:7.3f} / {self.other * 1000:6.3f} ms"
        target = f"  {'at most' if self.is_met else 'MISSES'} {self.most:g}" if self.most else ""
        return f"{self.label:38}{times} = {self.one / self.other:5.3f}{target}"


async def medians(
    works: dict[str, Work], rounds: int, clock: Callable[[], float] = time.perf_counter
) -> dict[str, float]:
    """Time each in turn, round after round, so that a slow spell of the machine hits all alike.

    Give three rounds or more, so that the median is not the first, which pays for imports.
    """
    seconds: dict[str, list[float]] = {name: [] for name in works}
    for _ in range(rounds):
        gc.collect()
        gc.freeze()  # Or each collection would go through every library that is loaded.
        for name, work in works.items():
            gc.collect()  # Nobody pays for the garbage of the one before.
            started = clock()
            await work()
            seconds[name].append(clock() - started)
    return {name: statistics.median(times) for name, times in seconds.items()}


def report(ratios: Sequence[Ratio]) -> bool:
    """Print the ratios, and say whether all of their targets are met."""
    print(*ratios, sep="\n")
    return all(each.is_met for each in ratios)
