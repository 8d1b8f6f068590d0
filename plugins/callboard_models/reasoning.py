"""Removes the reasoning that a model writes into its text, when its server leaves it there."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from functools import cache

_TAGS = {
    "<think>": "</think>",
    "<seed:think>": "</seed:think>",
    "[THINK]": "[/THINK]",
    "◁think▷": "◁/think▷",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|channel|>analysis<|message|>": "<|channel|>final<|message|>",
}
_COMMON_TAGS = {f"<{name}>": f"</{name}>" for name in ("thinking", "thought", "reasoning")}
"""Prompts ask for these too, and then they are part of the answer."""
_CODE_OR_STRING = r'```(?s:.*?)```|`[^`\n]*`|"(?:[^"\\\n]|\\.)*+"'
_REASONING_ENDS = re.compile("|".join(map(re.escape, (_TAGS | _COMMON_TAGS).values())))
_IN_A_SENTENCE = re.compile(r" \S+ [a-z]")


@cache
def _pattern_for(*tags: str) -> re.Pattern[str]:
    return re.compile(f"(?P<tag>{'|'.join(map(re.escape, tags))})|{_CODE_OR_STRING}")


class Reasoning:
    """Tells reasoning from the answer, in the replies to some prompts."""

    def __init__(self, prompts: Iterable[str]) -> None:
        asked = "\n".join(prompts)
        self._tags = _TAGS | {tag: end for tag, end in _COMMON_TAGS.items() if tag not in asked}
        self._pattern = _pattern_for(*self._tags, *self._tags.values())

    def remove(self, text: str) -> str:
        """Return the answer alone. A tag that it quotes, in code or in a sentence, stays."""
        kept: list[str] = []
        start = position = 0
        mentioned = False
        while match := self._pattern.search(text, position):
            tag, position = match["tag"], match.end()
            if tag in self._tags:
                if text[start : match.start()].rpartition("\n")[2].strip():
                    mentioned = True
                    continue
                kept.append(text[start : match.start()])
                end = text.find(self._tags[tag], position)
                start = position = len(text) if end < 0 else end + len(self._tags[tag])
            elif tag and not mentioned and not _IN_A_SENTENCE.match(text, match.start() - 1):
                kept, start = [], position  # The chat template wrote the opening tag.
        return "".join([*kept, text[start:]]).strip() if start else text


class AnswerStream:
    """Passes on a reply's text as it arrives, unless it starts like reasoning or a tool call."""

    def __init__(self, emit: Callable[[str], None], reasoning: Reasoning, *, tools: bool) -> None:
        self._emit = emit
        self._reasoning = reasoning
        self._suspect = ("<", "[", "◁", *("{`" if tools else ""))
        self._held: list[str] = []
        self._flowing = False
        self._recheck = True

    def write(self, piece: str) -> None:
        """Take the next piece of text."""
        if self._flowing:
            self._emit(piece)
            return
        self._held.append(piece)
        if self._recheck or _REASONING_ENDS.search("".join(self._held[-8:])):
            answer = self._reasoning.remove(held := "".join(self._held))
            self._recheck = not held.strip()
            if answer.strip() and not answer.lstrip().startswith(self._suspect):
                self._flowing = True
                self._emit(answer.rstrip() + held[len(held.rstrip()) :])

    def finish(self, answer: str) -> None:
        """Pass on the answer, if it has been held back."""
        if answer.strip() and not self._flowing:
            self._emit(answer)
