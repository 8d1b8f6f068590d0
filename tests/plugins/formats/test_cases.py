"""Awkward files, each with its right reading in cases/expected.json."""

import json
from pathlib import Path

import pytest

CASES = Path(__file__).parent / "cases"
EXPECTED = json.loads((CASES / "expected.json").read_bytes())


@pytest.mark.parametrize("name", EXPECTED)
def test_an_awkward_file_gets_its_right_reading(name, cli):
    expected, path = EXPECTED[name], str(CASES / "agents" / name)
    options = "--isolated", "--source", CASES / "agents", "--format", "json"
    listing = cli("list", "--all", *options).json

    agents = [agent for agent in listing["agents"] if agent["path"] == path]
    levels = {each["level"] for each in listing["diagnostics"] if each.get("path") == path}
    assert len(agents) == (0 if expected.get("absent") else 1)
    assert levels - {"note"} == {expected.get("diagnostic")} - {None}
    for key, value in expected.get("agent", {}).items():
        assert agents[0][key] == value
    for key, text in expected.get("contains", {}).items():
        assert text in cli("show", agents[0]["id"], *options).json[key]


def test_the_copies_are_the_shared_cases_byte_for_byte(shared):
    for name in ["expected.json", *(f"agents/{each}" for each in EXPECTED)]:
        assert (CASES / name).read_bytes() == (shared / "cases" / name).read_bytes()
