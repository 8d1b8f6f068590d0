"""The recordings that users have committed still replay, with no model."""

import shutil

import pytest

from promises.stored import SAMPLES


@pytest.mark.parametrize("sample", sorted(SAMPLES.glob("eval-recording-*")), ids=lambda s: s.name)
def test_a_recording_replays(sample, project, cli):
    shutil.copytree(sample, project, dirs_exist_ok=True)

    (case,) = cli("eval", "--replay", "--format=json").json["cases"]

    assert case["failures"] == []
    assert case["output"] == "Line 1 has an SQL injection.\nUse a parameter."
    assert (case["cost"], case["judge_cost"], case["seconds"]) == (0.000066, 0.000133, 0.697)
