import textwrap

import pytest


@pytest.fixture
def catalog(make_board):
    """Read the project's and the user's usual places, or else only `sources`."""

    def catalog(*sources, **options):
        return make_board(sources=sources, isolated=bool(sources), user=True, **options).catalog

    return catalog


@pytest.fixture
def ids(catalog):
    def ids(*sources):
        return sorted(each.id for each in catalog(*sources).entries if each.path and _own(each))

    return ids


@pytest.fixture
def problems(catalog):
    """Each diagnostic as (level, code, line)."""
    return lambda *sources: [(d.level, d.code, d.line) for d in catalog(*sources).diagnostics]


@pytest.fixture
def agent(write, catalog):
    """Write one Markdown agent with these header lines, and read it back. None if refused."""

    def agent(lines, file="a.md"):
        header = textwrap.dedent(lines).strip()
        path = write(f"team/{file}", f"---\nname: a\ndescription: A.\n{header}\n---\nWork.\n")
        return next(iter(catalog(path).entries), None)

    return agent


def _own(agent):
    return agent.tier in ("project", "user")
