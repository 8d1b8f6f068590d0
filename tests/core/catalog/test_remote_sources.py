import asyncio

import pytest

from callboard import Agent, RemoteProvider, hookimpl


class Servers:
    def __init__(self):
        self.asked, self.fault = [], None

    @hookimpl
    def callboard_catalog_providers(self):
        return [RemoteProvider("fake", self.fetch)]

    async def fetch(self, source, environment):
        self.asked.append(source.id)
        while len(self.asked) % 2:  # Neither answers until both have been asked.
            await asyncio.sleep(0.001)
        if self.fault and source.id == "b":
            await self.fault()
        return [Agent(name="poet", description=source.options["url"], instructions="Rhyme.")]


@pytest.fixture
def servers(write):
    entry = '[[sources]]\nid = "{0}"\ntype = "fake"\nurl = "at {0}"\ntimeout = 0.5\n'
    write("callboard.toml", entry.format("a") + entry.format("b"))
    return Servers()


def poets(board):
    return [(each.id, each.instructions) for each in board.agents() if each.slug == "poet"]


def test_an_untrusted_project_contacts_nobody(make_board, servers):
    board = make_board(plugins=[servers])

    assert (poets(board), servers.asked) == ([], [])
    assert [each.code for each in board.diagnostics] == ["untrusted"] * 2
    assert "the fake source a: at a" in [need.what for need in board.untrusted()]


async def test_sources_are_asked_together_and_not_at_every_reload(make_board, servers):
    board = make_board(plugins=[servers], trust=True)

    assert board.catalog is board.reload()
    assert (poets(board), servers.asked) == (
        [("a:poet", "Rhyme."), ("b:poet", "Rhyme.")],
        ["a", "b"],
    )


async def refuses():
    raise ConnectionError("refused")


@pytest.mark.parametrize(
    ("fault", "words"), [(refuses, "refused"), (lambda: asyncio.sleep(99), "no answer")]
)
def test_a_source_that_is_down_keeps_its_last_known_agents(make_board, servers, fault, words):
    known = poets(make_board(plugins=[servers], trust=True))
    servers.fault = fault

    board = make_board(plugins=[servers], trust=True)

    assert poets(board) == known != []
    assert [(d.code, d.line, words in d.message) for d in board.diagnostics] == [
        ("source-down", 6, True)
    ]


def test_an_unknown_type_is_a_diagnostic(make_board, servers, write):
    write("callboard.toml", '[[sources]]\ntype = "faek"')

    assert [each.fix for each in make_board(plugins=[servers]).diagnostics] == [
        "Did you mean fake?"
    ]
