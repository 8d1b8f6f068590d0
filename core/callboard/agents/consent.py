"""Asks the user, in mid-run, for a right or for trust that the run lacks.

Consent is asked for on the spot, and holds for the rest of the run. An approval is different: it
is for one action, and the run waits for it with no process. `waiting.py` has those.
"""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from callboard.agents.grants import VERBS, Grant
from callboard.agents.waiting import require_approval
from callboard.environment import Environment
from callboard.events import EventName
from callboard.journal.records import Record, RunHeader
from callboard.journal.signals import audit_entry
from callboard.threads import in_thread
from callboard.trust import TrustRequirement

if TYPE_CHECKING:
    from callboard.agents.invocation import Invocation

_HOW_COMMANDS_RUN = {True: " in a sandbox", False: " as you (--sandbox would confine them)"}


class Consent:
    """Asks the user one question at a time, and none twice. With no user, the answer is no."""

    def __init__(
        self, environment: Environment, grant: Grant, emit: Callable[[str, dict[str, str]], None]
    ) -> None:
        self.grant = replace(grant, sandbox=grant.sandbox or environment.sandbox)
        """The run's grant, with the rights that its user has since agreed to."""
        self._environment = environment
        self._emit = emit
        self._answers: dict[str, bool] = {}
        self._lock = asyncio.Lock()

    async def grant_right(self, right: str, doing: str) -> bool:
        """Say whether the user gives the run a right that it was started without."""
        how = _HOW_COMMANDS_RUN[self.grant.sandbox] if right == "exec" else ""
        question = f"{doing} Let the agents of this run {VERBS[right]}{how}?"
        if agreed := await self._ask(right, question):
            self.grant = replace(self.grant, rights=self.grant.rights | {right})
        return agreed

    async def grant_trust(self, need: TrustRequirement) -> bool:
        """Say whether the project is trusted with `need`, or the user now trusts it."""
        trust = self._environment.trust
        if trust.covers(need):
            return True
        if agreed := await self._ask(need.digest(), f"Trust this project to use {need.what}?"):
            trust.grant([need])
        return agreed

    async def _ask(self, subject: str, question: str) -> bool:
        if (ask := self._environment.ask) is None:
            return False
        async with self._lock:
            if subject not in self._answers:
                self._emit(EventName.RUN_ASK, {"question": question})
                try:
                    answer = await in_thread(partial(ask, question))
                    self._answers[subject] = await answer if inspect.isawaitable(answer) else answer
                finally:
                    self._emit(EventName.RUN_ANSWER, {"question": question})
            return self._answers[subject]


async def permit(invocation: Invocation, right: str, doing: str) -> None:
    """Return once the agent has a right: by its grant, an approval, or its user's consent."""
    grant, frame = invocation.grant, invocation.frame
    if right in grant.ask:
        if not (frame.call.data.get("type") == "tool" and right in frame.approved):
            await require_approval(invocation, doing, right)
        return
    askable = right in grant.ceiling - grant.rights
    if askable and await invocation.run.consent.grant_right(right, doing):
        invocation.grant = replace(invocation.grant, rights=invocation.grant.rights | {right})
        invocation.journal.log.add(_consent_record(right))
        await invocation.journal.commit()
    invocation.grant.require(right)


def _consent_record(right: str) -> Record:
    """Build the record of the user's consent to a right, which a resumed run keeps."""
    data = audit_entry("allow", None, None) | {"message": right}
    return Record(f":allow:{right}", "signal", data)


def with_consent(header: RunHeader, journal: Iterable[Record]) -> RunHeader:
    """Return the header with the rights that the run's user has since agreed to."""
    given = {
        r.data["message"] for r in journal if r.kind == "signal" and r.data["action"] == "allow"
    }
    return replace(
        header, grant=header.grant | {"rights": sorted({*header.grant["rights"], *given})}
    )
