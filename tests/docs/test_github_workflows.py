"""The manual's workflows for GitHub Actions are ones that it would run."""

import subprocess

import pytest
import yaml

from docs.manual import PAGES, Block
from docs.reader import parse_commands

WORKFLOWS = [
    block
    for page in PAGES
    for block in page.blocks
    if block.text.startswith("# .github/workflows/")
]
each_workflow = pytest.mark.parametrize("workflow", WORKFLOWS, ids=lambda block: block.file)


def test_the_guides_workflows_are_found():
    assert ".github/workflows/review.yml" in [each.file for each in WORKFLOWS]


@each_workflow
def test_its_commands_have_the_flags_that_they_are_given(workflow):
    jobs = yaml.safe_load(workflow.text)["jobs"].values()
    scripts = "\n".join(step.get("run", "") for job in jobs for step in job["steps"])
    lines = [line.partition(" > ")[0] for line in scripts.splitlines()]

    assert any(line.startswith("callboard ") for line in lines)
    parse_commands(Block(workflow.place, "sh", "\n".join(lines), {}))


@pytest.mark.service
@each_workflow
def test_actionlint_accepts_it(workflow, write):
    file = write(workflow.file, workflow.text)

    done = subprocess.run(["actionlint", file], capture_output=True, text=True, check=False)

    assert done.returncode == 0, done.stdout + done.stderr
