"""Selects the agent for a message: the best match or, for a follow-up, the previous one."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from callboard import Agent, Callboard, Choice, NotFoundError
from callboard_chat.store import Turn

_OPENERS = "now also and but then next ok okay yes no instead again continue actually why more"
_BACK_REFERENCES = "it its that this them these those same above too instead again"
_STOP_WORDS = f"""{_OPENERS} {_BACK_REFERENCES} a an the some any to for of in on at with as by from
    or not is are was be do does can could would will should i me my we our you your please what
    how about just have there here"""
_MAX_FOLLOW_UP_WORDS = 3
_CHAT = "chat"


class Selection(NamedTuple):
    """The agent that answers, and the reason."""

    agent: Agent
    reason: str
    fallback: bool = False


async def select_agent(
    board: Callboard,
    message: str,
    last: Turn | None,
    context: str | None,
    tags: Sequence[str],
    **options: Any,
) -> Selection:
    """Select among the agents that are visible in the context and have the tags.

    `options` are those of `Callboard.route`.
    """
    choice = board.select(message, context=context, tags=tags, limit=1, judge=False)
    if last and not last.fallback:
        seen = board.agents(context=context, tags=tags)
        before = next((agent for agent in seen if agent.id == last.agent), None)
        # A chat agent gets no follow-ups: "now write a parser" after "hello" is a new request.
        if (
            before
            and _CHAT not in before.capabilities
            and _follows_up(message, last, before, choice)
            and board.accepts(before, message, grant=options.get("grant"))
        ):
            return Selection(before, "the message follows up on its reply")
    choice = await board.route(choice, **options)
    if choice.best is None:
        fix = f"Name an agent, or add one with the capability '{_CHAT}'."
        why = "; ".join(filter(None, [*choice.notes, choice.judge_reason]))
        raise NotFoundError(f"No agent fits that message{why and f' ({why})'}.", fix=fix)
    reason = _why(board, choice, choice.best)
    return Selection(choice.best, "; ".join([reason, *choice.notes]), choice.fallback)


def _why(board: Callboard, choice: Choice, agent: Agent) -> str:
    """Return why an agent was picked, without the reasons that hold whatever the message says."""
    if choice.fallback or choice.judged:
        return choice.why(agent)
    query = choice.query
    filtered = board.select(
        context=query.context, tags=query.tags, among=lambda each: each is agent, judge=False
    )
    always = {reason for each in filtered.candidates for reason in each.reasons}
    reasons = (r for each in choice.candidates if each.agent is agent for r in each.reasons)
    return "; ".join(each for each in reasons if each not in always) or choice.why(agent)


def _follows_up(message: str, last: Turn, before: Agent, choice: Choice) -> bool:
    words = _words(message)
    own = {*words} - {*_STOP_WORDS.split()}
    refers_back = {*words[:1]} & {*_OPENERS.split()} or {*words} & {*_BACK_REFERENCES.split()}
    if choice.best is None or choice.fallback:
        return bool(refers_back or own & {*_words(last.message)})
    # "Now review it" names another capability, and a longer message is a request of its own.
    other_capability = own & {*choice.best.capabilities} - {*before.capabilities}
    return bool(refers_back) and len(own) <= _MAX_FOLLOW_UP_WORDS and not other_capability


def _words(text: str) -> list[str]:
    return re.findall(r"\w[\w#+]*", re.sub(r"['\u2019]\w+", "", text.casefold()))
