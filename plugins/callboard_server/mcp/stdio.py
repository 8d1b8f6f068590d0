"""MCP over the process's own standard input and output."""

from __future__ import annotations

import asyncio
import signal
import sys

from callboard.commands import interruptible
from callboard_server.caller import Caller
from callboard_server.gateway import Gateway
from callboard_server.mcp.tools import create_server, from_environment


async def serve(gateway: Gateway) -> None:
    """Answer one client until its input ends, or a signal comes.

    Every editor starts a server of its own, so none of them resumes the project's runs unasked.
    """
    caller, loop = from_environment(Caller("run")), asyncio.get_running_loop()
    signalled: asyncio.Queue[int | None] = asyncio.Queue()
    with interruptible(lambda number: loop.call_soon_threadsafe(signalled.put_nowait, number)):
        async with gateway.open(resume=False):
            server = create_server(gateway, lambda _: caller)
            answering = asyncio.create_task(server.run_stdio_async())
            answering.add_done_callback(lambda _: signalled.put_nowait(None))
            received = await signalled.get()
        # A thread is blocked on the input, so only the signal itself ends the process.
        if received:
            signal.signal(received, signal.SIG_DFL)
            signal.raise_signal(received)
    try:
        await answering
    except* BrokenPipeError:
        # The SDK's writer still holds the answer, and would complain of that as it is collected.
        sys.unraisablehook = lambda _: None
        raise BrokenPipeError from None
