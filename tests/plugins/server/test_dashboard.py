"""How the dashboard's files are served. tests/services drives them in a browser."""

import re
from importlib.resources import files
from pathlib import Path

import pytest

STATIC = Path(files("callboard_server.dashboard") / "static")


def test_the_page_and_its_files_need_no_token_though_the_api_does(server, http):
    server.token("read")
    assert "<title>Callboard</title>" in http.get("/").text
    assert http.get("/static/main.js").headers["content-type"].startswith("text/javascript")
    assert http.get("/api/agents").status_code == 401


def test_the_policy_allows_only_our_own_files_and_no_parsing_of_html(http):
    policy = dict(
        e.split(" ", 1) for e in http.get("/").headers["content-security-policy"].split("; ")
    )
    assert policy.pop("require-trusted-types-for") == "'script'"
    assert policy["default-src"] == policy["frame-ancestors"] == "'none'"
    assert set(policy.values()) == {"'self'", "'none'"}


@pytest.mark.parametrize("path", ["nothing.js", "pages", "..%2F__init__.py", "%00"])
def test_nothing_else_is_served_as_a_file(http, path):
    assert http.get(f"/static/{path}").status_code == 404


def test_no_file_names_another_host():
    texts = (file.read_text("utf-8") for file in STATIC.rglob("*.*"))
    found = {address for text in texts for address in re.findall(r"https?://[^\s\"')]+", text)}
    assert found == {"http://www.w3.org/2000/svg"}  # A namespace, which is never fetched.


@pytest.mark.parametrize("name", ["coder", "no good"])
def test_a_refused_edit_names_its_field(http, name):
    problem = http.post("/agents", json={"name": name, "description": "Helps."}).json()
    assert problem["errors"] == [{"field": "name", "message": problem["detail"]}]
