"""The service `web-search`: DuckDuckGo's HTML page, or an endpoint that answers as SearXNG does."""

from __future__ import annotations

import json
from html.parser import HTMLParser
from typing import TypedDict
from urllib.parse import parse_qs, urlencode, urljoin, urlsplit

from callboard import Context, Environment, OperationError, PermissionDeniedError, ValidationError
from callboard_tools.download import Page, download
from callboard_tools.options import Options

_FIX = "Try later, or set search_url under [tools] to a SearXNG server."

_SEARCH_URL = "https://html.duckduckgo.com/html/"


class Result(TypedDict):
    """One page that was found."""

    title: str
    url: str
    snippet: str


class WebSearch:
    """Searches the web for an agent that may go online."""

    def __init__(self, environment: Environment) -> None:
        self._environment = environment

    async def search(self, context: Context, query: str, *, limit: int = 5) -> list[Result]:
        """Return the best pages for a query."""
        if not query.strip():
            raise ValidationError("There is nothing to search for.")
        options = Options.read(self._environment)
        trusted = self._environment.options("tools", trusted_only=True).get("search_url")
        if trusted != options.search_url:
            message = f"The project is not trusted to send searches to {options.search_url}."
            raise PermissionDeniedError(message, fix="If you trust it, run 'callboard trust'.")
        await context.permit("net", f"{context.agent.id} wants to search the web for {query!r}.")
        address = options.search_url or _SEARCH_URL
        url = address + ("&" if "?" in address else "?") + urlencode({"q": query})
        page = await download(url, seconds=options.fetch_timeout, local=True)
        return (_from_json(page) if "json" in page.kind else _from_html(page))[: max(limit, 0)]


def _from_json(page: Page) -> list[Result]:
    try:
        return [
            Result(title=each["title"], url=each["url"], snippet=each.get("content") or "")
            for each in json.loads(page.text)["results"]
        ]
    except (ValueError, LookupError, TypeError) as error:
        raise _no_results(page) from error


def _from_html(page: Page) -> list[Result]:
    parser = _ResultsPage(page.url)
    parser.feed(page.text)
    # A robot check looks like a page with no results, and must not pass for one.
    if not parser.results and "no-results" not in page.text:
        raise _no_results(page)
    return [
        Result(title=_line(each["title"]), url=each["url"], snippet=_line(each["snippet"]))
        for each in parser.results
        if not urlsplit(each["url"]).path.endswith("/y.js")  # An advertisement.
    ]


def _no_results(page: Page) -> OperationError:
    host = urlsplit(page.url).hostname
    return OperationError(f"{host} answered {page.status}, but not with search results.", fix=_FIX)


def _line(text: str) -> str:
    return " ".join(text.split())


class _ResultsPage(HTMLParser):
    def __init__(self, url: str) -> None:
        super().__init__()
        self.results: list[dict[str, str]] = []
        self._url = url
        self._field: str | None = None
        self._tag: str | None = None

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = dict(attrs)
        classes = (attributes.get("class") or "").split()
        if "result__a" in classes:
            link = urljoin(self._url, attributes.get("href"))
            target = parse_qs(urlsplit(link).query).get("uddg", [link])[0]
            self.results.append({"title": "", "url": target, "snippet": ""})
            self._field, self._tag = "title", tag
        elif "result__snippet" in classes and self.results:
            self._field, self._tag = "snippet", tag

    def handle_endtag(self, tag: str) -> None:
        if tag == self._tag:
            self._field = None

    def handle_data(self, data: str) -> None:
        if self._field:
            self.results[-1][self._field] += data
