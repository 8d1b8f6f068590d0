"""Copies that an earlier release exported are still known as ours, and as unedited."""

import shutil
from pathlib import Path


def test_copies_of_format_1_are_removed_with_their_origin(cli, project):
    shutil.copytree(Path(__file__).parent / "samples/export-1/dot-agents", project / ".agents")

    outcome = cli("export", "--format", "json").json

    assert [each["agent"] for each in outcome["removed"]] == ["skills:notes"]
    assert [*(project / ".agents/skills").iterdir()] == []
