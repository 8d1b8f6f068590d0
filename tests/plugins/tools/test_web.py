import json

import pytest

from callboard import Context, PermissionDeniedError, agent

HTML = {"Content-Type": "text/html; charset=utf-8"}
RESULTS = """
<div class="result result--ad"><a class="result__a" href="/y.js?ad=1">Buy now</a></div>
<div class="result">
  <h2><a class="result__a" href="/l/?uddg=https%3A%2F%2Fdocs.example%2Fa%3Fb%3D1&amp;rut=x">
    Tea <b>&amp;</b> milk</a></h2>
  <a class="result__snippet">Pour the <b>tea</b> first.</a>
</div>
<div class="result"><a class="result__a" href="https://second.example/">Second</a></div>
"""


@pytest.fixture(autouse=True)
def search_on_loopback(write, site):
    write("callboard.toml", f'[tools]\nsearch_url = "{site.url}/search"\noutput_chars = 200\n')


@agent
async def finder(query: str, context: Context, limit: int = 5) -> list[dict[str, str]]:
    """Search as another plugin would."""
    return await context.service("web-search").search(context, query, limit=limit)


async def test_a_page_is_fetched_as_text_after_its_redirects(session, site):
    site.pages["/old"] = 302, {"Location": "/new"}, ""
    site.pages["/new"] = 200, HTML, "<script>x</script><h1>Thé</h1><p>See <a href=/b>this</a>.</p>"
    said = await session(allow=["net"]).call("fetch_url", url=f"{site.url}/old")
    assert said == "Thé\n\nSee this </b>."


async def test_a_long_page_is_cut(session, site):
    site.pages["/"] = 200, {}, "x" * 1200
    said = await session(allow=["net"]).call("fetch_url", url=site.url)
    assert said == "x" * 200 + "\n[Cut: 1,000 more characters are not shown.]"


async def test_other_schemes_are_refused_after_a_redirect_too(session, site, write):
    file = write("a.txt", "private").as_uri()
    site.pages["/"] = 302, {"Location": site.url.replace("http", "ftp")}, ""
    for url in (file, site.url):
        assert "Only http and https" in await session(allow=["net"]).call("fetch_url", url=url)


async def test_a_pattern_binds_each_redirect(session, site):
    site.pages["/docs/a"] = 302, {"Location": "/admin"}, ""
    site.pages["/docs/b"] = 200, {}, "fine"
    tools = session(allow=["net"], tools=[f"WebFetch({site.url}/docs/*)"])
    assert await tools.call("fetch_url", url=f"{site.url}/docs/b") == "fine"
    for path in ("/docs/a", "/docs/../admin", "/docs/%2e%2e/admin"):
        assert "allows only" in await tools.call("fetch_url", url=site.url + path)
    assert site.requests == ["/docs/b", "/docs/a"]


async def test_a_denied_domain_is_not_contacted(session, site):
    tools = session(allow=["net"], denied_tools=["WebFetch(domain:127.0.0.1)"])
    assert "ruled out" in await tools.call("fetch_url", url=site.url)
    assert site.requests == []


async def test_local_addresses_can_be_put_out_of_reach(session, site, write):
    write("callboard.toml", "[tools]\nlocal_addresses = false")
    assert "local address" in await session(allow=["net"]).call("fetch_url", url=site.url)
    assert site.requests == []


async def test_an_untrusted_project_cannot_bring_them_back(make_board, player, site, write):
    write("callboard.toml", "[tools]\nlocal_addresses = true")
    write(
        make_board(user=True).environment.config_folder / "callboard.toml",
        "[tools]\nlocal_addresses = false",
    )
    board = make_board(player("worker"), user=True, allow=["net"])
    result = await board.handoff("worker", {"calls": [("fetch_url", {"url": site.url})]})
    assert "local address" in result["said"][0]


@pytest.mark.parametrize(
    ("page", "problem"),
    [
        ((404, {}, ""), "404 Not Found"),
        ((302, {"Location": "/"}, ""), "redirects more than 10 times"),
        ((200, {"Content-Type": "image/png"}, "\0"), "is not text"),
    ],
)
async def test_a_page_that_cannot_be_used_is_explained(session, site, page, problem):
    site.pages["/"] = page
    assert problem in await session(allow=["net"]).call("fetch_url", url=site.url)


async def test_the_service_reads_duckduckgos_layout(make_board, site):
    site.pages["/search"] = 200, HTML, RESULTS
    board = make_board(finder, allow=["net"], trust=True)
    assert await board.handoff("finder", {"query": "tea & milk", "limit": 1}) == [
        {
            "title": "Tea & milk",
            "url": "https://docs.example/a?b=1",
            "snippet": "Pour the tea first.",
        }
    ]
    assert site.requests == ["/search?q=tea+%26+milk"]


async def test_the_tool_reads_json_results(session, site):
    results = {"results": [{"title": "Tea", "url": "https://tea.example", "content": "Hot."}]}
    site.pages["/search"] = 200, {"Content-Type": "application/json"}, json.dumps(results)
    said = await session(allow=["net"], trust=True).call("search_web", query="tea")
    assert said == "Tea\nhttps://tea.example\nHot."


async def test_an_endpoints_key_stays_out_of_errors(session, site, write):
    write("callboard.toml", f'[tools]\nsearch_url = "{site.url}/search?key=secret"')
    said = await session(allow=["net"], trust=True).call("search_web", query="tea")
    assert said == f"OPERATION_ERROR: {site.url}/search answered 404 Not Found."
    assert site.requests == ["/search?key=secret&q=tea"]


async def test_a_robot_check_does_not_pass_for_no_results(session, site):
    tools = session(allow=["net"], trust=True)
    site.pages["/search"] = 202, HTML, "<p>Are you human?</p>"
    assert "not with search results" in await tools.call("search_web", query="tea")
    site.pages["/search"] = 200, HTML, '<div class="no-results"></div>'
    assert await tools.call("search_web", query="tea") == "Nothing was found."


@pytest.mark.parametrize(
    ("options", "fix"), [({"trust": True}, "--allow net"), ({"allow": ["net"]}, "callboard trust")]
)
async def test_searching_takes_the_right_and_trust_in_the_endpoint(make_board, site, options, fix):
    with pytest.raises(PermissionDeniedError, match=fix):
        await make_board(finder, **options).handoff("finder", "tea")
    assert site.requests == []
