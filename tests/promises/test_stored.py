"""What a release stored opens, whole, in every later one."""

import json
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from promises.stored import SAMPLES, STAND_IN, relocate


@pytest.fixture(params=sorted(SAMPLES.glob("format-*")), ids=lambda sample: sample.name)
def sample(request, project):
    home = Path(os.environ["CALLBOARD_HOME"])
    shutil.copytree(request.param / "home", home)
    shutil.copy(request.param / "callboardfile.py.txt", project / "callboardfile.py")
    relocate(home, STAND_IN, project)
    return request.param


def only_keys_of(old, new):
    """A later release may say more."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: only_keys_of(old[key], new[key]) for key in old if key in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [*map(only_keys_of, old, new)]
    return new


def test_everything_reads_as_it_did(sample, cli, project):
    seen = json.loads((sample / "seen.json").read_text().replace(str(STAND_IN), str(project)))
    for words, then in seen.items():
        assert only_keys_of(then, cli(*words.split(), "--format", "json").json) == then, words


@pytest.mark.parametrize(
    ("run", "left"),
    [("waiting", ""), ("failed", "théière tray"), ("interrupted", "théière tray")],
)
def test_a_run_goes_on_under_the_stored_trust_and_repeats_no_step(sample, cli, project, run, left):
    assert cli("runs", "resume", run).status == 3
    ended = cli("runs", "approve", run, "--format", "json").json
    assert ended["output"] == {"boxes": ["[cup]", "[théière]", "[tray]"], "label": "[label]"}
    assert (project / "packed.log").read_text().split() == [*left.split(), "label"]


def only(*names):
    return pytest.mark.parametrize("sample", [SAMPLES / n for n in names], ids=names, indirect=True)


def packed(project):
    return (project / "packed.log").read_text().split()


@only("format-1", "format-1-rollout")
def test_format_1_is_migrated_and_made_private(sample, cli):
    home = Path(os.environ["CALLBOARD_HOME"])

    waiting = cli("runs", "list", "--status", "waiting", "--format", "json").json["runs"]
    pruned = cli("runs", "prune", "--older-than", "0")

    assert (waiting[-1]["run_id"], "Deleted" in pruned.out) == ("waiting", True)
    assert cli("runs", "show", "succeeded").status != 0
    with closing(sqlite3.connect(home / "runs.db")) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (3,)
    assert [each for each in (home, *home.rglob("*")) if each.stat().st_mode & 0o077] == []


@only("format-1-rollout")
def test_a_run_stored_with_several_items_waiting_goes_on_in_any_order(sample, cli, project):
    staging, prod = cli("runs", "show", "rollout", "--format", "json").json["waiting"]

    assert cli("runs", "approve", "rollout", "--step", prod["key"]).status == 3
    assert cli("runs", "approve", "rollout", "--step", staging["key"]).status == 0
    assert packed(project) == ["finish-prod", "finish-staging"]


@only("format-2")
def test_a_stored_waiting_item_keeps_its_slot(sample, cli, project):
    assert [cli("runs", "approve", "rollout").status for _ in range(2)] == [3, 0]
    assert packed(project) == ["finish-staging", "deploy-prod", "finish-prod"]


@only("format-2")
@pytest.mark.parametrize(
    ("run", "commands", "left"),
    [
        ("mid-step", ["resume", "send payment --data 10", "approve"], ["jug", "refund-2"]),
        ("unpaid", ["send payment --data 10", "approve"], ["refund-2"]),
        ("unapproved", ["approve"], ["refund-2"]),
    ],
)
def test_a_step_goes_on_and_repeats_no_recorded_call(sample, cli, project, run, commands, left):
    for verb, *words in map(str.split, commands):
        ended = cli("runs", verb, run, *words, "--format", "json").json

    assert ended["output"] == ["[receipt]", "[saucer]", "[jug]", "[refund-2]"]
    assert packed(project) == left


@only("format-1", "format-2")
def test_runs_stored_before_the_search_are_found_by_it(sample, cli):
    listed = {run["run_id"]: run for run in cli("runs", "list", "--format", "json").json["runs"]}
    steps = cli("runs", "show", "succeeded", "--format", "json").json["steps"]

    assert set(listed["succeeded"]["agents"]) == {step["agent"] for step in steps} - {None}
