"""The sessions of the blueprints' clients: named series of runs of one agent."""

from __future__ import annotations

import json
from contextlib import suppress
from typing import Any

from callboard import NotFoundError, Run, ValidationError
from callboard_server.caller import Caller
from callboard_server.errors import ConflictError
from callboard_server.gateway import Gateway
from callboard_server.ledger import Turn


class Sessions:
    """Each turn is a durable run, so a session outlives the connection and the server."""

    def __init__(self, gateway: Gateway) -> None:
        self._directory = gateway.directory
        self._ledger = gateway.ledger
        self._runs = gateway.runs

    async def start(
        self,
        caller: Caller,
        name: str | None,
        agent_name: str | None,
        prompt: str | None,
        input: Any,
    ) -> tuple[str, Run]:
        """Start a session, and return its id and its run. With no agent, the best one answers."""
        caller.require("run")
        if prompt is None and (agent_name is None or input is None):
            fix = "Give a prompt, or an agent_name with its parameters."
            raise ValidationError("There is nothing to do.", fix=fix)
        agent, reason = await self._runs.resolve(caller, agent_name, prompt)
        if name and await self._turns(caller, name):
            fix = "Call resume_agent_session, or use another name."
            raise ConflictError(f"The session '{name}' exists.", fix=fix)
        run = await self._runs.start_agent(
            caller, agent.reference, input, task=prompt, reason=reason
        )
        self._ledger.add_turn(caller, name or run.id, Turn(agent.reference, prompt, run.id))
        return name or run.id, run

    async def resume(self, caller: Caller, session: str, prompt: str) -> Run:
        """Give a session's agent another prompt, with the turns so far."""
        caller.require("run")
        if not (turns := await self._turns(caller, session)):
            raise NotFoundError(f"There is no session '{session}'.", fix="Start one first.")
        history = []
        for turn, run in turns:
            if run.status in ("running", "waiting"):
                fix = "Call get_agent_session_status until it has finished."
                raise ConflictError(f"The session '{session}' is {run.status}.", fix=fix)
            if run.status == "succeeded":
                history += [
                    {"role": "user", "content": turn.prompt or as_text(run.input)},
                    {"role": "assistant", "content": as_text(run.output)},
                ]
        agent = self._directory.agent(caller, turn.agent)
        schema = agent.input_schema
        remembers = schema is None or "history" in schema.get("properties", ())
        input = {"history": history} if remembers and history else None
        run = await self._runs.start_agent(caller, agent.reference, input, task=prompt)
        self._ledger.add_turn(caller, session, Turn(agent.reference, prompt, run.id))
        return run

    async def latest(self, caller: Caller, session: str, seconds: float = 0) -> Run:
        """Return a session's last run, after waiting up to `seconds` for it. A run id works too."""
        turns = self._ledger.turns(caller, session)
        try:
            run = await self._runs.get(caller, turns[-1].run_id if turns else session)
        except NotFoundError:
            raise NotFoundError(f"There is no session '{session}'.") from None
        # A client ends its stdio server at will, and the next one goes on when it is asked.
        if turns and caller.may("run") and self._runs.is_interrupted(run):
            await self._runs.resume(caller, run.id)
        return await self._runs.wait(caller, run.id, seconds)

    async def _turns(self, caller: Caller, session: str) -> list[tuple[Turn, Run]]:
        """Return the turns whose runs have not been pruned."""
        kept = []
        for turn in self._ledger.turns(caller, session):
            with suppress(NotFoundError):
                kept.append((turn, await self._runs.get(caller, turn.run_id)))
        return kept


def as_text(value: Any) -> str:
    """Return a text as it is, and anything else as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
