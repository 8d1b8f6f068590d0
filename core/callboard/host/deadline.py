"""Gives up on blocking code that does not return in time."""

from __future__ import annotations

import contextvars
import signal
import sys
import threading
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

_RING_AGAIN_SECONDS = 0.25


class Overdue(BaseException):
    """The deadline has passed. It is no `Exception`, so that a retry loop lets it through."""


def within(seconds: float, work: Callable[[], T]) -> T:
    """Return what `work` does, or raise `Overdue`.

    Some libraries can be imported only on the main thread, so there an alarm interrupts the work
    where it stands. With no alarm to use, it gets a thread, which is left behind.
    """
    if sys.platform != "win32" and _alarm_is_free():
        return _under_alarm(seconds, work)
    return _in_thread(seconds, work)


def _alarm_is_free() -> bool:
    return (
        threading.current_thread() is threading.main_thread()
        and signal.getsignal(signal.SIGALRM) is signal.SIG_DFL
        and not any(signal.getitimer(signal.ITIMER_REAL))
    )


def _under_alarm(seconds: float, work: Callable[[], T]) -> T:
    working = True

    def ring(*arguments: object) -> None:
        if working:
            raise Overdue

    signal.signal(signal.SIGALRM, ring)
    try:
        # It rings on, in case the work catches it, or hangs again while it cleans up.
        signal.setitimer(signal.ITIMER_REAL, seconds, _RING_AGAIN_SECONDS)
        return work()
    finally:
        working = False
        signal.setitimer(signal.ITIMER_REAL, 0)
        if signal.getsignal(signal.SIGALRM) is ring:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)


def _in_thread(seconds: float, work: Callable[[], T]) -> T:
    from concurrent.futures import Future, wait

    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:  # noqa: BLE001 - raised again in the caller
            outcome.set_exception(error)

    # A daemon, so that the process can end without it.
    threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()
    if not wait([outcome], seconds).done:
        raise Overdue
    return outcome.result()
