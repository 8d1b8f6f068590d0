"""Records each call inside a step as it finishes, and replays it when the step runs again.

After a crash or a wait, an agent's code runs from the top. Each call that it makes is looked up by
a digest of its request, so concurrent calls need not come in the same order twice.
"""

from __future__ import annotations

import asyncio
import hashlib
import os
import time
from collections import Counter, defaultdict, deque
from collections.abc import Awaitable, Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Protocol

from pydantic_core import to_json

from callboard.agents.suspension import Suspension
from callboard.errors import Failure, RunLimitError
from callboard.journal.calls import CallType, InnerCall, call_trees
from callboard.journal.charges import Charge, cost_in, shares_in, total_cost
from callboard.journal.records import CallRecord, Record

_STORED_IF_EMPTY = ("index", "result", "arguments", "cost")


class StepLog(Protocol):
    """The run's journal, as one attempt at a step sees it. Each backend has its own."""

    key: str
    records: Sequence[Record]
    """The step's `inner` records so far, those of earlier attempts included."""
    must_pause: bool
    """Whether the engine wants the step to stop before its next call, to run it again later."""

    def started(self, record: CallRecord) -> None:
        """Note that the agent is running, with the record of its call so far."""

    def add(self, record: Record) -> None:
        """Queue a record for the next commit."""

    async def commit(self) -> None:
        """Return once the queued records are safe."""


@dataclass(eq=False, slots=True)
class CallFrame:
    """A call in progress. The calls made inside it are matched against its recorded children."""

    call: InnerCall
    parent: CallFrame | None = None
    owner: object = None
    """A token that the frames of one invocation share, to tell them from its caller's."""
    approved: frozenset[str] = frozenset()
    """The rights that a person has approved for it alone."""
    is_stored: bool = True
    waits: dict[str, int] = field(default_factory=dict)
    """How often each event has been waited for."""
    _unmatched: dict[str, deque[InnerCall]] | None = None
    _callers: set[asyncio.Task[Any] | None] = field(default_factory=set)

    def match(self, digest: str) -> InnerCall | None:
        """Take the first recorded call with this digest that has not been matched yet."""
        if self._unmatched is None:
            self._unmatched = defaultdict(deque)
            # Equal requests that ran at once may have been stored in another order.
            for child in sorted(self.call.children, key=lambda each: each.data["started"]):
                if "digest" in child.data and not child.data.get("discarded"):
                    self._unmatched[child.data["digest"]].append(child)
        if not (calls := self._unmatched.get(digest)):
            return None
        if len(calls) == 1:
            del self._unmatched[digest]
        return calls.popleft()

    def is_concurrent(self) -> bool:
        """Say whether another task that has made calls here is still alive."""
        own = asyncio.current_task()
        self._callers.add(own)
        if any(task and task is not own and not task.done() for task in self._callers):
            return True
        self._callers = {own}
        return False

    def diverge(self) -> list[InnerCall]:
        """Give up the unmatched records, because the agent has made a call that has none.

        They are kept if any call was concurrent. The new call may then have been in flight when
        the step stopped, and so it does not show that the agent has changed.
        """
        calls = [call for each in (self._unmatched or {}).values() for call in each]
        if any(call.data.get("concurrent") for call in calls):
            return []
        self._unmatched = {}
        return calls


_CURRENT: ContextVar[CallFrame | None] = ContextVar("frame", default=None)


def current_frame(root: CallFrame) -> CallFrame:
    """Return the innermost call that an invocation has in progress here, or else its `root`."""
    frame = _CURRENT.get()
    return frame if frame and frame.owner is root.owner else root


def digest_of(*request: Any) -> str:
    """Return what identifies a request among a step's calls.

    Digests are stored. A change to what goes into one stops older runs from being replayed.
    """
    return hashlib.sha256(to_json(request, inf_nan_mode="null", fallback=repr)).hexdigest()[:24]


class StepJournal:
    """Finds and records the inner calls of one attempt at a step, and writes them to its `log`."""

    def __init__(self, log: StepLog, note: Callable[[str], None]) -> None:
        self.log = log
        trees = call_trees(log.records) if log.records else {}
        self.root = trees.get(log.key) or InnerCall()
        self.suspension = Suspension(asyncio.current_task())
        self.store_error: Exception | None = None
        """A commit that failed. It interrupts the run, even if the agent catches it."""
        self.run_limit: RunLimitError | None = None
        """A run's limit that was reached. It fails the step, even if the agent catches it."""
        self._note = note
        self._history: dict[str, list[InnerCall]] = {}
        self._handoffs: dict[str, list[InnerCall]] = {}
        for tree in trees.values():
            for call in tree.walk():
                self._history.setdefault(call.data.get("digest", ""), []).append(call)
                if "caller" in call.data:
                    self._handoffs.setdefault(call.data["caller"], []).append(call)

    def earlier_handoffs(self, caller: str) -> list[InnerCall]:
        """Return the handoffs that an agent made before this execution, in any attempt."""
        return self._handoffs.get(caller, [])

    def find(self, frame: CallFrame, digest: str, *, lasting: bool = False) -> InnerCall | None:
        """Return a call's record, or None if it must be made afresh.

        Args:
            frame: Where it is made.
            digest: Its request.
            lasting: Accept a success from anywhere in the step, and from any earlier attempt.
        """
        concurrent = frame.is_concurrent()
        call = frame.match(digest)
        if lasting and not (call and call.finished):
            earlier = self._history.get(digest, ())
            call = next((each for each in earlier if each.data["status"] == "succeeded"), call)
        if call is None and not concurrent and (stale := frame.diverge()):
            for each in stale:
                self.write(each, discarded=True)
            self._note(
                "The prompt or the code has changed since this step began, so "
                f"{len(stale):,} of its recorded calls are not replayed."
            )
        return call

    def begin(self, frame: CallFrame, kind: CallType, digest: str, **fields: Any) -> InnerCall:
        """Add a call that has no record. Nothing is stored until it, or a call inside it, ends."""
        call = _child_of(frame, type=kind, digest=digest, status="running", **fields)
        self._history.setdefault(digest, []).append(call)
        return call

    async def perform(
        self,
        frame: CallFrame,
        call: InnerCall,
        work: Callable[[CallFrame], Awaitable[dict[str, Any]]],
    ) -> None:
        """Do a call's work, and return once its outcome is safe.

        Args:
            frame: Where it is made.
            call: What `find` or `begin` returned.
            work: Takes the call's own frame, and returns the fields to record. If it raises, the
                failure is recorded and raised again.
        """
        if self.log.must_pause or self.suspension.begun:
            self.store_enclosing(frame)
            await self.suspension.park(frame, None)
        inherited = frozenset[str]() if call.data["type"] == "tool" else frame.approved
        inner = CallFrame(call, frame, frame.owner, inherited, is_stored=False)
        token, clock = _CURRENT.set(inner), time.perf_counter()
        outcome: dict[str, Any] = {"status": "cancelled"}
        call.data["concurrent"] = call.data.get("concurrent") or frame.is_concurrent()
        try:
            with self.suspension.working(inner):
                outcome = {"status": "succeeded", **await work(inner)}
        except Exception as error:
            self.notice(error)
            outcome = {"status": "failed", "error": Failure.of(error).to_json()}
            raise
        finally:
            _CURRENT.reset(token)
            if self.suspension.begun and outcome["status"] == "cancelled":
                if "usage" in call.data:  # Middleware waits, with a reply that was paid for.
                    self.store(frame, call)
            elif not self.store_error:
                call.data["concurrent"] = call.data["concurrent"] or frame.is_concurrent()
                call.data.update(outcome, seconds=round(time.perf_counter() - clock, 6))
                self.store(frame, call)
                if outcome["status"] != "cancelled":
                    with self.suspension.working(inner):  # A slow commit is not idleness.
                        await self.commit()

    def notice(self, error: BaseException) -> None:
        """Keep an error as `run_limit`, if it is the first to end the run."""
        if isinstance(error, RunLimitError):
            self.run_limit = self.run_limit or error

    def count_usage(self, frame: CallFrame, charge: Charge) -> None:
        """Record tokens: with the model's reply if they paid for one, and otherwise alone."""
        data, fields = frame.call.data, charge._asdict()
        if charge.cost is None:
            del fields["cost"]
        if data.get("type") != "model":
            self.store(frame, _child_of(frame, type="usage", **fields))
            return
        # Middleware may ask several models for one reply, and each keeps its own share.
        shares = [*shares_in(data), fields]
        data |= {
            "model": charge.model or data.get("model"),
            "usage": dict(Counter(data.get("usage")) + Counter(charge.usage)),
            "cost": total_cost(map(cost_in, shares)),
        }
        if len(shares) > 1:
            data["shares"] = shares

    def store(self, frame: CallFrame, call: InnerCall) -> None:
        """Queue all that is known of a call, after the calls that it is inside."""
        self.store_enclosing(frame)
        self.write(call, **{k: v for k, v in call.data.items() if v or k in _STORED_IF_EMPTY})

    def store_enclosing(self, frame: CallFrame) -> None:
        """Queue the start of each call in progress around `frame` that has no record yet."""
        if not frame.is_stored and frame.parent:
            frame.is_stored = True
            self.store(frame.parent, frame.call)

    def write(self, call: InnerCall, **fields: Any) -> None:
        """Queue a record that adds `fields` to a stored call."""
        call.data.update(fields)
        self.log.add(Record(f"{self.log.key}:{call.data['id']}", "inner", fields))

    async def commit(self) -> None:
        """Return once the queued records are safe."""
        try:
            await self.log.commit()
        except Exception as error:
            self.store_error = error
            raise


def _child_of(frame: CallFrame, **data: Any) -> InnerCall:
    # Random, since a worker that is thought lost may still be adding calls to the same step.
    identity = {"id": os.urandom(6).hex(), "parent": frame.call.data.get("id")}
    frame.call.children.append(call := InnerCall({**identity, "started": time.time(), **data}))
    return call
