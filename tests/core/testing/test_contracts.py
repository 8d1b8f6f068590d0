import itertools
from importlib import resources
from importlib.metadata import distribution
from pathlib import Path

import pytest

from callboard import (
    Agent,
    CatalogProvider,
    Decision,
    ErrorPolicy,
    FileProvider,
    OutputRenderer,
    Runner,
    SelectionStrategy,
    Step,
    Workflow,
    agent,
    hookimpl,
    lazy_agent,
)
from callboard.testing import check_plugin

FIRST_PARTY = distribution("callboard").entry_points.select(group="callboard")
EXAMPLES = sorted(Path(__file__).parents[3].glob("example_plugins/*/src/callboard_*"))
counter = itertools.count()


@pytest.mark.parametrize("entry_point", FIRST_PARTY, ids=lambda each: each.name)
def test_each_of_our_own_plugins_keeps_the_contracts(entry_point):
    assert check_plugin(entry_point.load(), name=entry_point.name)


def test_every_import_package_says_that_it_is_typed():
    ours = ["callboard", *(each.module for each in FIRST_PARTY)]
    packages = [*map(resources.files, ours), *EXAMPLES]

    assert EXAMPLES
    assert [each for each in packages if not (each / "py.typed").is_file()] == []


@agent
def undescribed() -> None:
    pass


def changing(environment):
    return [Agent(name=f"a{next(counter)}", description="Changes.")]


def greedy(file):
    return [file.agent(name=file.name)]


def by_chance(ranking):
    ranking.drop(lambda agent: f"drew {next(counter)}")


BAD = {
    "no description": ("agents", undescribed),
    "cannot be loaded": ("agents", lazy_agent("nowhere:run", description="Runs.")),
    "which is missing": ("agents", Path("nowhere")),
    "no agent 'nobody'": ("workflows", Workflow(id="w", steps=[Step(id="a", agent="nobody")])),
    "in files that hold none": ("catalog_providers", FileProvider("p", [".x"], bool, greedy)),
    "lower case": ("catalog_providers", FileProvider("p", [".X"], bool, greedy)),
    "provider-failed": ("catalog_providers", FileProvider("p", [".x"], lambda f: 1 / 0, greedy)),
    "answered differently": ("catalog_providers", CatalogProvider("p", changing)),
    "A reload gave other agents": ("catalog_providers", CatalogProvider("p", changing)),
    "not repeatable": ("selection_strategies", SelectionStrategy("s", by_chance)),
    "IndexError": ("selection_strategies", SelectionStrategy("s", lambda r: r.agents[0])),
    "never gives up": ("error_policies", ErrorPolicy("p", lambda setback: Decision("retry"))),
    "returned 'stop'": ("error_policies", ErrorPolicy("p", lambda setback: "stop")),
    "escape code": ("output_renderers", OutputRenderer("r", lambda r: r.data["description"], ["agent"])),
    "KeyError": ("output_renderers", OutputRenderer("r", lambda report: report.data["run_id"])),
    "No module named 'nowhere'": ("runners", Runner("r", "nowhere:run")),
    "cannot be called": ("runners", Runner("r", "os:sep")),
    "plugin-type": ("services", "a text"),
}  # fmt: skip


def adding(hook, record):
    return type("Mine", (), {f"callboard_{hook}": hookimpl(lambda self: [record])})()


@pytest.mark.parametrize("words", BAD)
def test_a_bad_record_fails_the_suite_of_its_kind(words):
    with pytest.raises(AssertionError, match=words):
        check_plugin(adding(*BAD[words]))


def test_a_workflow_may_call_the_agents_of_another_plugin():
    class Other:
        @hookimpl
        def callboard_agents(self):
            return [Agent(name="nobody")]

    assert check_plugin(adding(*BAD["no agent 'nobody'"]), plugins=[Other()]) == ["workflows:w"]
