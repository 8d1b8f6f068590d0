"""Agents that measure a text, and a workflow that puts them together."""

import math
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from callboard import Context, ValidationError, agent, hookimpl


@dataclass
class ReadingTime:
    """A dataclass as a return annotation gives the agent an output schema."""

    words: int
    minutes: int


@agent(capabilities=["counting"], priority=40)
def word_count(text: str, context: Context) -> int:
    """Count the words in a text."""
    return len(text.split())


@agent(capabilities=["estimating"], examples=["How long does this article take to read?"])
async def reading_time(text: str, context: Context, words_per_minute: int = 230) -> ReadingTime:
    """Estimate how many minutes a text takes to read."""
    if words_per_minute < 1:
        raise ValidationError("Nobody reads that slowly.", fix="Set words_per_minute above 0.")
    words = await context.handoff("word-count", {"text": text}, reason="time depends on length")
    return ReadingTime(words, math.ceil(words / words_per_minute))


@agent(capabilities=["proofreading"], examples=["Which words do I overuse?"])
def repeated_words(text: str, limit: int = 5) -> dict[str, int]:
    """Find the long words that a text repeats most, with their counts."""
    counts = Counter(re.findall(r"[^\W\d_]{5,}", text.casefold()))
    return {word: count for word, count in counts.most_common(limit) if count > 1}


@agent(read_only=True)
def read_text(path: str, context: Context) -> str:
    """Read a UTF-8 text file."""
    file = context.path(path)  # Refuses a place that the run was not granted.
    try:
        return file.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise ValidationError(f"It cannot be read as text: {error}.", path=path) from error


@hookimpl
def callboard_agents() -> list[Callable[..., object]]:
    """Add the agents, as `textkit:word-count` and so on."""
    return [word_count, reading_time, repeated_words, read_text]


@hookimpl
def callboard_workflows() -> list[Path]:
    """Add the workflow `textkit:text-profile`."""
    return [Path(__file__).with_name("text-profile.yaml")]
