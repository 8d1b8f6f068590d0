"""Shortens the tool results of a request that does not fit its model's context."""

from __future__ import annotations

from dataclasses import replace

from callboard_models.messages import Request

_MIN_CHARS = 200
_NOTE = (
    "\n[Shortened to fit the context: {:,} characters are left out. If you still need them, call "
    "the tool again, for a smaller part.]"
)


def shorten(request: Request, tokens: int) -> Request:
    """Return the request cut to about so many estimated tokens, or as near as it can be.

    The results that the model has seen go first, the oldest first. Those of its latest calls then
    share the room that is left. Nothing but tool results is ever cut.
    """
    whole = request.messages
    results = [index for index, each in enumerate(whole) if each["role"] == "tool"]
    last_reply = max((i for i, each in enumerate(whole) if each["role"] == "assistant"), default=0)
    latest = [index for index in results if index > last_reply]

    def cut(indexes: list[int], chars: int) -> Request:
        messages = [*request.messages]
        for index in indexes:
            messages[index] = {**whole[index], "content": _head(whole[index]["content"], chars)}
        return replace(request, messages=messages)

    for index in (index for index in results if index < last_reply):
        if request.tokens <= tokens:
            return request
        request = cut([index], _MIN_CHARS)
    chars = max((len(whole[index]["content"]) for index in latest), default=0)
    while chars > _MIN_CHARS and request.tokens > tokens:
        chars = max(chars * 7 // 8, _MIN_CHARS)
        request = cut(latest, chars)
    return request


def _head(text: str, chars: int) -> str:
    return min(text, text[:chars] + _NOTE.format(len(text) - chars), key=len)
