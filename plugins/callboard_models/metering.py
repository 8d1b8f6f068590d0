"""Stops a response that never ends, before it fills the memory."""

from __future__ import annotations

from collections.abc import AsyncIterator
from typing import Any

from callboard import Environment

_FRAMING = 8
"""A streamed answer takes many times its size, since each token comes in an object of its own."""


class Metered:
    """Wraps the byte stream of a response. Each HTTP library wants its own base mixed in."""

    def __init__(self, stream: Any, environment: Environment) -> None:
        self._stream = stream
        self._limits = environment.limits

    async def __aiter__(self) -> AsyncIterator[bytes]:
        left = _FRAMING * self._limits.output_bytes
        async for chunk in self._stream:
            if (left := left - len(chunk)) < 0:
                raise self._limits.exceeded("output_bytes", "The model server's answer")
            yield chunk

    async def aclose(self) -> None:
        """Close the stream."""
        await self._stream.aclose()
