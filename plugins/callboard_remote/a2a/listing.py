"""The agents of an A2A server."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Any

import httpx

from callboard import Agent, Environment, NotFoundError, RemoteSource
from callboard_remote import web
from callboard_remote.a2a.cards import Card, skill_details, tables, texts
from callboard_remote.entry import Entry

_AUDIENCES = ("external", "internal")


async def fetch(source: RemoteSource, environment: Environment) -> list[Agent]:
    """Return an agent for each skill where a message can name one, and else one for the card."""
    entry = Entry.read(source)
    async with web.connect(entry) as http:
        card = entry.secrets.hidden(await download(http, environment, entry.url))
    if (details := skill_details(card)) is None:
        return [_whole(card, source)]
    return [*_by_skill(card, details, source, built_ins=entry.built_ins)]


async def download(
    http: httpx.AsyncClient, environment: Environment, url: str, *, exact: bool = False
) -> Card:
    """Return the card at an address or, unless that is `exact`, at the usual places under it."""
    path = httpx.URL(url).path
    if path.endswith(".json") or (exact and path != "/"):
        card = await web.ask(http, environment, httpx.URL(url))
    else:
        try:
            card = await web.ask(http, environment, web.below(url, "/.well-known/agent-card.json"))
        except NotFoundError:  # It had this name before protocol 0.3.
            card = await web.ask(http, environment, web.below(url, "/.well-known/agent.json"))
    if not (isinstance(card, dict) and isinstance(card.get("name"), str)):
        raise web.unexpected("an agent card")
    return card


def _whole(card: Card, source: RemoteSource) -> Agent:
    skills = tables(card, "skills")
    return Agent(
        name=card["name"],
        description=card.get("description"),
        capabilities=[str(skill["id"]) for skill in skills if skill.get("id")],
        tags=[tag for skill in skills for tag in _tags(skill)],
        examples=[example for skill in skills for example in texts(skill, "examples")],
        format="a2a",
        runner="a2a",
        extra={"entry": source.identity},
    )


def _by_skill(
    card: Card, details: dict[str, Any], source: RemoteSource, *, built_ins: bool
) -> Iterator[Agent]:
    def is_wanted(own: dict[str, Any]) -> bool:
        # Two boards that list each other would pass the same agents to and fro without end,
        # and the other's built-in agents would take the short names of ours.
        return own.get("format") != "a2a" and (built_ins or own.get("tier") != "built-in")

    skills = [each for each in tables(card, "skills") if is_wanted(details.get(each["id"], {}))]
    uses = Counter(skill["id"].rpartition(":")[2] for skill in skills)
    for skill in skills:
        own, short = details.get(skill["id"], {}), skill["id"].rpartition(":")[2]
        yield Agent(
            name=skill.get("name") or short,
            slug=short if uses[short] == 1 else skill["id"].replace(":", "-"),
            description=skill.get("description"),
            capabilities=texts(own, "capabilities"),
            languages=texts(own, "languages"),
            tags=_tags(own),
            examples=texts(skill, "examples"),
            **{
                key: own[key] for key in ("priority", "input_schema", "output_schema") if key in own
            },
            format="a2a",
            runner="a2a",
            extra={"entry": source.identity, "skill": skill["id"]},
        )


def _tags(skill: dict[str, Any]) -> list[str]:
    """Leave out who may see it there, which says nothing of who may see it here."""
    return [tag for tag in texts(skill, "tags") if tag.lower() not in _AUDIENCES]
