"""Gets a page over HTTP, checking each address on the way."""

from __future__ import annotations

import asyncio
import ipaddress
import re
from collections.abc import Callable
from dataclasses import dataclass

import httpx

from callboard import OperationError, PermissionDeniedError, TimedOutError, ValidationError

_MOST_REDIRECTS = 10
_MOST_BYTES = 4 * 1024 * 1024
_HEADERS = {"User-Agent": "Mozilla/5.0 (compatible; Callboard)"}


@dataclass(frozen=True)
class Page:
    """What a server answered. `kind` is its media type."""

    url: str
    status: int
    kind: str
    text: str
    whole: bool


async def download(
    url: str,
    *,
    seconds: float,
    local: bool,
    check: Callable[[httpx.URL], None] = lambda url: None,
) -> Page:
    """Follow a URL to its page. With `local`, it may start on a private address."""
    shown = _shown(url)
    try:
        async with asyncio.timeout(seconds):
            return await _follow(httpx.URL(url), check, local=local)
    except TimeoutError as error:
        fix = "fetch_timeout under [tools] sets that limit."
        raise TimedOutError(f"{shown} did not answer within {seconds:g} s.", fix=fix) from error
    except (httpx.InvalidURL, UnicodeError, OverflowError) as error:
        raise ValidationError(f"{shown!r} is not a URL: {error}") from error
    except httpx.HTTPError as error:
        reason = str(error).rstrip(".") or type(error).__name__
        raise OperationError(f"{shown} cannot be fetched: {reason}.") from error


async def _follow(url: httpx.URL, check: Callable[[httpx.URL], None], *, local: bool) -> Page:
    for _ in range(_MOST_REDIRECTS + 1):
        if url.scheme not in ("http", "https") or not url.host:
            raise PermissionDeniedError(f"Only http and https URLs are fetched, and not {url}.")
        check(url)
        # Once out on the public web, no redirect leads back in.
        local = await _is_local(url, allowed=local)
        # The timeout is the caller's, and a proxy could not reach a local address.
        client = httpx.AsyncClient(headers=_HEADERS, timeout=None, trust_env=not local)  # noqa: S113
        async with client, client.stream("GET", url) as response:
            if response.next_request is None:
                return await _page(response)
            url = response.next_request.url
    raise OperationError(f"{_shown(url)} redirects more than {_MOST_REDIRECTS} times.")


async def _is_local(url: httpx.URL, *, allowed: bool) -> bool:
    try:
        found = await asyncio.get_running_loop().getaddrinfo(url.raw_host, None)
    except OSError:
        return False  # Perhaps only the proxy knows the name. If not, the request will say so.
    named = [ipaddress.ip_address(entry[4][0]) for entry in found]
    addresses = [getattr(address, "ipv4_mapped", None) or address for address in named]
    local = not all(address.is_global for address in addresses)
    # Cloud machines hand out their credentials on link-local addresses.
    if (local and not allowed) or any(address.is_link_local for address in addresses):
        raise PermissionDeniedError(f"{url.host} is a local address, which is out of reach.")
    return local


def _shown(url: httpx.URL | str) -> str:
    """Leave out the password and the query, where a search endpoint may have its key."""
    return re.sub(r"(?<=//)[^/]*@|\?.*", "", str(url))


async def _page(response: httpx.Response) -> Page:
    if response.is_error:
        raise OperationError(
            f"{_shown(response.url)} answered {response.status_code} {response.reason_phrase}."
        )
    content = bytearray()
    async for chunk in response.aiter_bytes():
        content += chunk
        if len(content) > _MOST_BYTES:
            break
    kind = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    text = content[:_MOST_BYTES].decode(response.encoding or "utf-8", "replace")
    return Page(str(response.url), response.status_code, kind, text, len(content) <= _MOST_BYTES)
