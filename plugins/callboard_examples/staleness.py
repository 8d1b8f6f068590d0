"""Tells which agents have changed since a model wrote their examples."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator
from contextlib import suppress
from typing import TypedDict

from callboard import Agent, CallboardError, Catalog, Diagnostic, Environment
from callboard.names import did_you_mean
from callboard.reading import Fields, read_data

FILE_NAME = "callboard.examples.yaml"
_PROFILE_CHARACTERS = 3000
_MAX_SUGGESTIONS = 20


class Profile(TypedDict):
    """All that the model is told of an agent. Its examples are stale once this changes."""

    name: str
    description: str
    capabilities: list[str]
    languages: list[str]
    instructions: str


def profile_of(agent: Agent) -> Profile:
    """Return an agent's profile, which loads its instructions."""
    return {
        "name": agent.name,
        "description": (agent.description or "")[:_PROFILE_CHARACTERS],
        "capabilities": [*agent.capabilities],
        "languages": [*agent.languages],
        "instructions": (agent.instructions or "").strip()[:_PROFILE_CHARACTERS],
    }


def digest_of(value: Profile | str) -> str:
    """Return a short digest of a profile or an example."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:8]


def read_entries(environment: Environment) -> dict[str, Fields]:
    """Return the file's entries by agent id. There are none if there is no file."""
    path = environment.project / FILE_NAME
    if not path.exists():
        return {}
    document = read_data(path, environment.limits)
    return dict(Fields(document, document.data or {}).table("agents").entries())


def generated_for(entry: Fields | None) -> str | None:
    """Return the digest of the profile that an entry's examples were generated for."""
    return entry.table("generated").text("digest") if entry else None


def stale_examples(environment: Environment, catalog: Catalog) -> Iterator[Diagnostic]:
    """Yield a note for each entry whose agent has changed or is gone."""
    agents, path = {a.id: a for a in catalog.agents}, str(environment.project / FILE_NAME)
    with suppress(CallboardError):  # The catalog reports a file that cannot be read.
        for number, (id, entry) in enumerate(read_entries(environment).items()):
            if id not in agents:
                message = f"There is no agent with the id {id}, so its examples are not used."
                similar = agents if number < _MAX_SUGGESTIONS else ()
                fix = did_you_mean(id, similar, "Correct the id, or remove the entry.")
            elif generated_for(entry) not in (None, digest_of(profile_of(agents[id]))):
                message = f"{id} has changed since its examples were generated."
                fix = f"Run 'callboard examples generate {id}'."
            else:
                continue
            yield Diagnostic("note", "stale-examples", message, fix, path, entry.line())
