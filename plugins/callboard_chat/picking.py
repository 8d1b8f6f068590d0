"""Picks who answers a message: the best agent for it, or for a follow-up the one before."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from callboard import Agent, Callboard, Choice, NotFoundError
from callboard_chat.store import Turn

_OPENERS = "now also and but then next ok okay yes no instead again continue actually why more"
_BACK_REFERENCES = "it its that this them these those same above too instead again"
_FILLERS = f"""{_OPENERS} {_BACK_REFERENCES} a an the some any to for of in on at with as by from
    or not is are was be do does can could would will should i me my we our you your please what
    how about just have there here"""
_MOST_WORDS_OF_A_FOLLOW_UP = 3
_CANDIDATES_TRIED = 10
_CHAT = "chat"


class Pick(NamedTuple):
    """Who answers, and why."""

    agent: Agent
    reason: str
    fallback: bool = False


def pick(
    board: Callboard, message: str, last: Turn | None, context: str | None, tags: Sequence[str]
) -> Pick:
    """Choose among the agents that the context and the tags leave."""
    choice = board.select(message, context=context, tags=tags, limit=_CANDIDATES_TRIED)
    if last and not last.fallback:
        seen = board.agents(context=context, tags=tags)
        before = next((agent for agent in seen if agent.id == last.agent), None)
        # Small talk holds nobody: "now write a parser" after "hello" is a first request.
        if (
            before
            and _CHAT not in before.capabilities
            and _follows_up(message, last, before, choice)
        ):
            return Pick(before, "the message follows up on its reply")
    passed_over: list[str] = []
    if choice.best and not choice.fallback:
        for agent in (candidate.agent for candidate in choice.candidates):
            if not (obstacle := _obstacle(agent)):
                return Pick(agent, "; ".join(["the best match", *passed_over]))
            passed_over.append(f"{agent.id} was passed over: {obstacle}")
        choice = board.select(capabilities=[_CHAT], context=context, tags=tags)
    if choice.best is None:
        fix = f"Name an agent, or add one with the capability '{_CHAT}'."
        raise NotFoundError("No agent fits that message.", fix=fix)
    reason = "; ".join(["nothing fits, so the fallback answers", *passed_over])
    return Pick(choice.best, reason, fallback=True)


def _obstacle(agent: Agent) -> str | None:
    """Say why an agent cannot answer a message here."""
    schema = agent.input_schema or {}
    required = [schema.get("properties", {}).get(key) for key in schema.get("required", ())]
    types = [each.get("type") if isinstance(each, dict) else None for each in required]
    if types not in ([], ["string"], [None]):
        return "it needs more input than a message"
    return agent.unavailable() if agent.unavailable else None


def _follows_up(message: str, last: Turn, before: Agent, choice: Choice) -> bool:
    words = _words(message)
    own = {*words} - {*_FILLERS.split()}
    leans_back = {*words[:1]} & {*_OPENERS.split()} or {*words} & {*_BACK_REFERENCES.split()}
    if choice.best is None or choice.fallback:
        return bool(leans_back or own & {*_words(last.message)})
    # "Now review it" asks for another trade by its name, and a longer message stands by itself.
    other_trade = own & {*choice.best.capabilities} - {*before.capabilities}
    return bool(leans_back) and len(own) <= _MOST_WORDS_OF_A_FOLLOW_UP and not other_trade


def _words(text: str) -> list[str]:
    return re.findall(r"\w[\w#+]*", re.sub(r"['\u2019]\w+", "", text.casefold()))
