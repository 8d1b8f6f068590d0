"""A provider or a strategy that hangs, dies or answers nonsense."""

import pytest

PLUGIN = """
    import sys, time
    from callboard import *

    def misbehave(*arguments):
        with open("calls", "a") as calls:
            calls.write("x")
        {body}

    async def fetch(*arguments):
        return misbehave()

    @hookimpl
    def {hook}():
        yield {record}
"""
RECORDS = {
    "catalog": 'CatalogProvider("odd", misbehave)',
    "claim": 'FileProvider("odd", [".odd"], misbehave, lambda file: [])',
    "read": 'FileProvider("odd", [".odd"], lambda file: 100, misbehave)',
    "remote": 'RemoteProvider("odd", fetch)',
    "strategy": 'SelectionStrategy("odd", misbehave)',
}


@pytest.fixture
def listing(install, write, cli, monkeypatch):
    def listing(kind, body):
        hook = "selection_strategies" if kind == "strategy" else "catalog_providers"
        install("odd", PLUGIN.format(body=body, hook=f"callboard_{hook}", record=RECORDS[kind]))
        source = '[[sources]]\ntype = "odd"\ntimeout = 0.1' * (kind == "remote")
        write("callboard.toml", f"[plugins]\ntimeout = 0.3\n{source}")
        write("agents/one.odd")
        write("agents/two.odd")
        write("agents/sound.md", "---\nname: sound\ndescription: Is sound\n---\nBe sound.")
        monkeypatch.setenv("CALLBOARD_TRUST", "1")
        result = cli("list")
        assert (result.status, "sound" in result.out) == (0, True)
        return result.err

    return listing


@pytest.mark.parametrize("kind", RECORDS)
def test_a_hang_is_waited_for_once(listing, project, kind):
    said = listing(kind, "time.sleep(60)")

    assert ("within 0.1 s" if kind == "remote" else "more than 0.3 s") in said
    assert ("timeout" in said, (project / "calls").read_text()) == (True, "x")


@pytest.mark.parametrize("kind", RECORDS)
def test_an_exit_is_a_diagnostic(listing, kind):
    assert "it called sys.exit(3)" in listing(kind, "sys.exit(3)")


@pytest.mark.parametrize("kind", ["catalog", "read", "remote"])
def test_what_is_no_agent_is_named(listing, kind):
    assert "it gave a str, not an Agent" in listing(kind, "return ['an agent']")
