"""Named series of runs that remember their turns: MCP's sessions, and A2A's contexts."""

from __future__ import annotations

import json
from contextlib import suppress
from typing import Any, Unpack

from callboard import Agent, NotFoundError, Run, ValidationError
from callboard_server.caller import Caller
from callboard_server.errors import ConflictError
from callboard_server.ledger import Ledger, Turn
from callboard_server.runs import Runs, Starting


class Sessions:
    """Each turn is a durable run, so a session outlives the connection and the server."""

    def __init__(self, ledger: Ledger, runs: Runs) -> None:
        self._ledger = ledger
        self._runs = runs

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
        run = await self._take_turn(caller, name, agent, input, reason, task=prompt)
        return name or run.id, run

    async def resume(self, caller: Caller, session: str, prompt: str) -> Run:
        """Give a session's agent another prompt, with the turns so far."""
        caller.require("run")
        if not (turns := await self._turns(caller, session)):
            raise NotFoundError(f"There is no session '{session}'.", fix="Start one first.")
        turn, run = turns[-1]
        if run.status in ("running", "waiting"):
            fix = "Call get_agent_session_status until it has finished."
            raise ConflictError(f"The session '{session}' is {run.status}.", fix=fix)
        return await self.say(caller, session, turn.agent, task=prompt)

    async def say(
        self,
        caller: Caller,
        session: str,
        agent_name: str | None,
        input: Any = None,
        *,
        reason: str | None = None,
        **options: Unpack[Starting],
    ) -> Run:
        """Add a turn, which may be the first. With no agent, the last one or the best answers."""
        turns, task = self._ledger.turns(caller, session), options.get("task")
        name = agent_name or (turns[-1].agent if turns else None)
        if not (name or task):
            raise ValidationError(
                "The message does not say what to do.", fix="Describe the task, or name an agent."
            )
        agent, why = await self._runs.resolve(caller, name, task)
        return await self._take_turn(caller, session, agent, input, reason or why, **options)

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

    async def _take_turn(
        self,
        caller: Caller,
        session: str | None,
        agent: Agent,
        input: Any,
        reason: str | None,
        **options: Unpack[Starting],
    ) -> Run:
        schema, history = agent.input_schema, []
        for turn, run in await self._turns(caller, session) if session else ():
            if run.status == "succeeded":
                history += [
                    {"role": "user", "content": turn.prompt or as_text(_own(run.input))},
                    {"role": "assistant", "content": as_text(run.output)},
                ]
        remembers = schema is None or "history" in schema.get("properties", ())
        if history and remembers and isinstance(input, dict | None):
            input = {"history": history} | (input or {})
        run = await self._runs.start_agent(caller, agent.reference, input, reason=reason, **options)
        turn = Turn(agent.reference, options.get("task"), run.id)
        self._ledger.add_turn(caller, session or run.id, turn)
        return run

    async def _turns(self, caller: Caller, session: str) -> list[tuple[Turn, Run]]:
        """Return the turns whose runs have not been pruned."""
        kept = []
        for turn in self._ledger.turns(caller, session):
            with suppress(NotFoundError):
                kept.append((turn, await self._runs.get(caller, turn.run_id)))
        return kept


def _own(input: Any) -> Any:
    """Leave out the turns that came with an input, or each turn would double the history."""
    return {k: v for k, v in input.items() if k != "history"} if isinstance(input, dict) else input


def as_text(value: Any) -> str:
    """Return a text as it is, and anything else as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
