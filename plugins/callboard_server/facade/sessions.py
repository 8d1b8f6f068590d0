"""Sessions: named series of runs with a shared history, for MCP sessions and A2A contexts."""

from __future__ import annotations

import json
from collections.abc import AsyncIterator, Mapping, Sequence
from typing import Any, Unpack

from callboard import Agent, Callboard, NotFoundError, Run, ValidationError
from callboard.services import CONVERSATIONS
from callboard_server.auth.caller import Caller
from callboard_server.errors import StateError
from callboard_server.facade.runs import CallerRuns, StartOptions
from callboard_server.facade.store import ServerStore, Turn


class Sessions:
    """Sessions, by caller. Each turn is a durable run, so a session survives a restart."""

    def __init__(self, board: Callboard, store: ServerStore, runs: CallerRuns) -> None:
        self._board = board
        self._store = store
        self._runs = runs

    async def start(
        self,
        caller: Caller,
        name: str | None,
        agent_name: str | None,
        prompt: str | None,
        input: Any,
        metadata: Mapping[str, Any] | None,
        *,
        judge: bool | None = None,
    ) -> tuple[str, Run]:
        """Start a session, and return its id and its run. With no agent, the best one answers."""
        caller.require("run")
        if prompt is None and (agent_name is None or input is None):
            fix = "Give a prompt, or an agent_name with its parameters."
            raise ValidationError("There is nothing to do.", fix=fix)
        if name and await self._last_turn(caller, name):
            fix = "Call resume_agent_session, or use another name."
            raise StateError(f"The session '{name}' exists.", fix=fix)
        agent, reason = await self._runs.resolve(
            caller, agent_name, input, judge=judge, task=prompt, metadata=metadata
        )
        run = await self._run_turn(
            caller, name, agent, input, reason=reason, task=prompt, metadata=metadata
        )
        return name or run.id, run

    async def resume(
        self, caller: Caller, session: str, prompt: str, metadata: Mapping[str, Any] | None
    ) -> Run:
        """Give a session's agent another prompt, with the turns so far."""
        caller.require("run")
        if not (last := await self._last_turn(caller, session)):
            raise NotFoundError(f"There is no session '{session}'.", fix="Start one first.")
        turn, run = last
        if run.status in ("running", "waiting"):
            fix = "Call get_agent_session_status until it has finished."
            raise StateError(f"The session '{session}' is {run.status}.", fix=fix)
        return await self.send(caller, session, turn.agent, task=prompt, metadata=metadata)

    async def send(
        self,
        caller: Caller,
        session: str,
        agent_name: str | None,
        input: Any = None,
        **options: Unpack[StartOptions],
    ) -> Run:
        """Add a turn to a new or existing session. By default the last or best agent answers."""
        turns, task = await self._store.turns(caller, session), options.get("task")
        name = agent_name or (turns[0].agent if turns else None)
        last = self._board.catalog.get(name) if name and not agent_name else None
        if last and task and input is None and not self._board.accepts(last, task):
            name = None
        if not (name or task):
            raise ValidationError(
                "The message does not say what to do.", fix="Describe the task, or name an agent."
            )
        agent, why = await self._runs.resolve(caller, name, input, **options)
        options["reason"] = options.get("reason") or why
        return await self._run_turn(caller, session, agent, input, **options)

    async def latest(self, caller: Caller, session: str) -> Run:
        """Return a session's last run. A run id works too."""
        run = await self._last_run(caller, session)
        # A client may kill its stdio server at any time. The next one resumes on request.
        if run.interrupted and caller.has_role("run") and await self._store.turns(caller, session):
            return await self._runs.resume(caller, run.id)
        return run

    async def stop(self, caller: Caller, session: str) -> Run:
        """Cancel a session's last run, unless it has ended. A run id works too."""
        return await self._runs.cancel(caller, (await self._last_run(caller, session)).id)

    async def page(
        self, caller: Caller, limit: int, offset: int
    ) -> tuple[int, Sequence[tuple[str, Run]]]:
        """Return how many sessions there are, and a page of them with their last runs."""
        total, page = await self._store.sessions(caller, limit, offset)
        found = [(session, await self._runs.find(caller, run_id)) for session, run_id in page]
        return total, [(session, run) for session, run in found if run]

    async def session_of(self, caller: Caller, run_id: str) -> str | None:
        """Return the session that a run is a turn of."""
        return await self._store.session_of(caller, run_id)

    async def _last_run(self, caller: Caller, session: str) -> Run:
        turns = await self._store.turns(caller, session)
        if run := await self._runs.find(caller, turns[0].run_id if turns else session):
            return run
        raise NotFoundError(f"There is no session '{session}'.")

    async def _run_turn(
        self,
        caller: Caller,
        session: str | None,
        agent: Agent,
        input: Any,
        **options: Unpack[StartOptions],
    ) -> Run:
        if session and isinstance(input, dict | None):
            history = await self._history_input(caller, session, agent)
            input = history | (input or {}) if history else input
        run = await self._runs.start_agent(caller, agent.reference, input, **options)
        await self._store.add_turn(caller, session or run.id, Turn(agent.reference, run.id))
        return run

    async def _history_input(
        self, caller: Caller, session: str, agent: Agent
    ) -> dict[str, Any] | None:
        """Return the input that gives an agent the session's latest turns."""
        if not await self._store.turns(caller, session):
            return None
        conversations, exchanges = self._board.service(CONVERSATIONS), list[tuple[str, str]]()
        async for _, run in self._turns(caller, session):
            if run.status == "succeeded":
                asked = run.steps[0].to_json()["task"] or as_text(_without_history(run.input))
                exchanges.append((asked, as_text(run.output)))
            if len(exchanges) >= conversations.history_turns:
                break
        return conversations.recall(agent, exchanges[::-1])

    async def _last_turn(self, caller: Caller, session: str) -> tuple[Turn, Run] | None:
        return await anext(self._turns(caller, session), None)

    async def _turns(self, caller: Caller, session: str) -> AsyncIterator[tuple[Turn, Run]]:
        """Yield the turns whose runs have not been pruned, newest first."""
        for turn in await self._store.turns(caller, session):
            if run := await self._runs.find(caller, turn.run_id):
                yield turn, run


def _without_history(input: Any) -> Any:
    """Remove `history` from an input, or each turn would double the history."""
    return {k: v for k, v in input.items() if k != "history"} if isinstance(input, dict) else input


def as_text(value: Any) -> str:
    """Return a text as it is, and anything else as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
