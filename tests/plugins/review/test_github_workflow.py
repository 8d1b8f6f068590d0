"""The manual's workflow for pull requests is one that GitHub would run."""

import re
import subprocess

import pytest


@pytest.mark.service
def test_actionlint_accepts_the_workflow(pytestconfig, tmp_path):
    page = (pytestconfig.rootpath / "docs/code-review.md").read_text(encoding="utf-8")
    (workflow,) = re.findall(r"```yaml\n(# \.github/workflows/.*?)```", page, re.DOTALL)
    (file := tmp_path / "review.yml").write_text(workflow, encoding="utf-8")
    done = subprocess.run(["actionlint", file], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
