"""Runs an A2A agent: one of a source, a card file, or a file that gives a card's address."""

from __future__ import annotations

import re
from base64 import b64encode
from importlib.util import find_spec
from typing import Any

from callboard import Agent, Context, OperationError, PermissionDeniedError, ValidationError
from callboard.names import fold, install_advice
from callboard_remote import web
from callboard_remote.a2a.cards import Card, addresses, named_by_file
from callboard_remote.a2a.listing import download
from callboard_remote.entry import Entry, keep_to_limits, origin
from callboard_remote.needs import require_trust
from callboard_remote.secrecy import Secrets, bare


async def run(input: Any, context: Context) -> Any:
    """Send the task and the input as one message, and return what its task produces."""
    if not find_spec("a2a"):
        fix = install_advice("server")
        error = OperationError("Running an A2A agent needs the 'server' extra.", fix=fix)
        error.retryable = False
        raise error
    from callboard_remote.a2a.exchange import Exchange

    keep_to_limits(context, "net")
    await require_trust(context)
    agent, named = context.agent, named_by_file(context.agent.extra)
    entry = await Entry.of(context) if named is None else _entry_of_file(agent, named)
    async with web.connect(entry, context) as http:
        if named is None or "card_url" in agent.extra:
            card = await download(http, context.environment, entry.url, exact=bool(named))
            urls = _trusted_addresses(card, entry)
        else:
            card, urls = agent.extra["card"], {url: url for url in named}
        return await Exchange(http, card, urls, entry, context).result(input)


def _trusted_addresses(card: Card, entry: Entry) -> dict[str, str]:
    """Map the card's addresses to those to call. A server cannot send us, or our secrets, away."""
    named = addresses(card)
    if entry.endpoint:
        return dict.fromkeys(named, entry.endpoint)
    urls = {url: url for url in named if origin(url) == origin(entry.url)}
    if named and not urls:
        raise PermissionDeniedError(
            f"The card of {entry.place} points at another server, {bare(named[0])}.",
            fix="To call that, or the right one, name it as 'endpoint' in a [[sources]] table.",
        )
    return urls


def _entry_of_file(agent: Agent, urls: list[str]) -> Entry:
    if not urls:
        fix = "Add 'supportedInterfaces' or 'url' to it."
        raise ValidationError(f"The card of {agent.id} gives no address.", fix=fix, path=agent.path)
    url, secrets = urls[0], Secrets()
    secrets.note("url", url)
    headers = _credentials(agent, secrets) if agent.extra.get("auth") else {}
    return Entry(bare(url), secrets, url=url, headers=headers)


def _credentials(agent: Agent, secrets: Secrets) -> dict[str, str]:
    """Return the header for Gemini's `auth`, in which a value may be `$NAME`."""
    auth = agent.extra["auth"] if isinstance(agent.extra["auth"], dict) else {}

    def value(key: str) -> str:
        text = str(auth.get(key) or "")
        if not text or text.startswith("!"):
            fix = "Write it as $VARIABLE. No command is run for it."
            raise ValidationError(f"The agent's auth needs a '{key}'.", fix=fix, path=agent.path)
        return secrets.fill(re.sub(r"^\$(\w+)$", r"${\1}", text), key)

    match fold(str(auth.get("type"))), fold(str(auth.get("scheme"))):
        case "apikey", _:
            return {str(auth.get("name") or "X-API-Key"): value("key")}
        case "http", "bearer":
            return {"Authorization": f"Bearer {value('token')}"}
        case "http", "basic":
            pair = b64encode(f"{value('username')}:{value('password')}".encode()).decode()
            return {"Authorization": secrets.fill(f"Basic {pair}", "Authorization")}
    fix = "Use the type apiKey, or http with the scheme Bearer or Basic."
    raise ValidationError("The agent's kind of auth is not supported.", fix=fix, path=agent.path)
