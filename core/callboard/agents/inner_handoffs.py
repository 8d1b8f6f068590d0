"""A handoff from one agent to another, which is an inner call of the caller's step."""

from __future__ import annotations

import asyncio
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, cast

from callboard.agents.step_journal import CallFrame, digest_of
from callboard.errors import Failure, NotFoundError, ValidationError
from callboard.journal.calls import InnerCall
from callboard.journal.records import CallRecord
from callboard.journal.values import storable

if TYPE_CHECKING:
    from callboard.agents.handoff import Handoff
    from callboard.agents.invocation import Invocation
    from callboard.catalog.agent import Agent

_TOTALS = ("usage", "cost", "models", "handoffs")


class HandoffNumbers:
    """Numbers one agent's handoffs, so that a key does not depend on which came first.

    The number is part of a handoff's key, and the key decides which `once` results it finds. So a
    handoff takes the number of the same request in an earlier attempt. Failing that, it takes the
    number of one with the same agent and input, and otherwise a number that was never used.
    """

    def __init__(self, earlier: Sequence[InnerCall], current: Iterable[InnerCall]) -> None:
        self._taken = {call.data["index"] for call in current}
        self._earlier: dict[str, list[int]] = defaultdict(list)
        for call in earlier:
            for name in ("digest", "subject"):
                self._earlier[call.data[name]].append(call.data["index"])
        used = {call.data["index"] for call in earlier}
        self._unused = (number for number in itertools.count() if number not in used)

    def take(self, digest: str, subject: str) -> int:
        """Return the number for a request, given its digest and that of its agent and input."""
        options = itertools.chain(self._earlier[digest], self._earlier[subject], self._unused)
        number = next(each for each in options if each not in self._taken)
        self._taken.add(number)
        return number


async def hand_off(caller: Invocation, agent: str | Agent, handoff: Handoff) -> Any:
    """Run another agent, or replay its call, and return its output or raise its error."""
    if isinstance(agent, str):
        try:
            agent = caller.lookup.find(agent, caller.agent)
        except NotFoundError as error:
            raise ValidationError(error.message, fix=error.fix) from error
    input = storable(handoff.input, f"The input for {agent.id}", caller.run.limits)

    def invocation(number: int) -> Invocation:
        own = handoff._replace(key=f"{handoff.key}>{number}", input=input)
        return type(caller)(caller.run, agent, own, caller.lookup, caller.expander, is_step=False)

    subject = caller.lasting_digest("handoff", agent.id, input)
    record = await recorded_handoff(caller, subject, handoff.task, invocation)
    if "error" in record:
        raise Failure(**record["error"]).to_error()
    caller.outputs[agent.slug] = record["output"]
    return storable(record["output"], "The output")


async def recorded_handoff(
    caller: Invocation, subject: str, task: str | None, invocation: Callable[[int], Invocation]
) -> CallRecord:
    """Return the record of an agent's call inside `caller`, running it only if there is none.

    Args:
        caller: The agent that waits for it.
        subject: The digest of the agent and its input.
        task: What it is asked to do.
        invocation: Builds the call, given its number among the caller's handoffs.
    """
    caller.require_running()
    journal, frame, digest = caller.journal, caller.frame, digest_of(subject, task)
    call = journal.find(frame, digest)
    if call and call.finished:
        return cast("CallRecord", call.data["record"] | call.totals())
    number = call.data["index"] if call else caller.handoff_numbers.take(digest, subject)
    callee = invocation(number)
    # Without the task, which middleware may yet remove.
    unstarted = {key: value for key, value in callee.record.items() if key != "task"}
    fields = {"agent": caller.agent.id, "index": number, "slug": callee.agent.slug}
    fields |= {"subject": subject, "caller": caller.lasting_digest()}
    call = call or journal.begin(frame, "handoff", digest, record=unstarted, **fields)

    async def work(inner: CallFrame) -> dict[str, Any]:
        # Its number is part of its idempotency key, so it must be safe before anything is done.
        journal.store_enclosing(inner)
        await journal.commit()
        inner.approved = frozenset()

        def started(record: CallRecord) -> None:
            journal.write(inner.call, record=_without_totals(record))

        running = asyncio.create_task(callee.execute(journal, inner, started))
        caller.tasks.add(running)
        running.add_done_callback(caller.tasks.discard)
        try:
            record = await running
        finally:
            inner.call.data["record"] = _without_totals(callee.record)
        if record["status"] == "waiting":  # It caught its cancellation.
            raise asyncio.CancelledError
        return {"status": "failed" if "error" in record else "succeeded"}

    await journal.perform(frame, call, work)
    return callee.record


def _without_totals(record: CallRecord) -> dict[str, Any]:
    """Leave out the totals, which are added up from the inner calls when they are needed."""
    return {key: value for key, value in record.items() if key not in _TOTALS}
