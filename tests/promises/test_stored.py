"""What a release stored opens, whole, in every later one."""

import json
import os
import shutil
from pathlib import Path

import pytest

from promises.stored import SAMPLES, STAND_IN, relocate


@pytest.fixture(params=sorted(SAMPLES.iterdir()), ids=lambda sample: sample.name)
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
