"""What holds for any reference, and for any text that passes through a workflow."""

from functools import reduce
from operator import getitem

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from callboard import Agent, Step, Workflow

PROPERTY = settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
KEYS = st.sampled_from(["a", "items", "keys", "0", "-1", "a-b", "é", "$a", "input", "__class__"])
PIECES = [
    "$",
    "$$",
    "$input",
    ".a",
    "[0]",
    "{{",
    "}}",
    " input ",
    "{%",
    "%}",
    "{#",
    "\n",
    "\r",
    "'",
]
TEXTS = st.lists(st.sampled_from([*PIECES, "{{ 6 * 7 }}", "$steps.a"]), max_size=5).map("".join)
VALUES = st.recursive(
    TEXTS | st.none() | st.booleans() | st.integers(-9, 9),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)


async def echo(input, context):
    return input


@pytest.fixture
def result_of(make_board):
    """Give what a value becomes once it has been through two steps and the workflow's result."""
    board = make_board(Agent(name="echo", runner=echo), isolated=True)

    def result_of(value, input):
        first = Step(id="a", agent="echo", input={"given": "$input.given"})
        second = Step(id="b", agent="echo", input={"value": value})
        workflow = Workflow(id="w", steps=[first, second], result="$steps.b.value")
        run = board.run_workflow_sync(workflow, {"given": input})
        assert run.status == "succeeded", run.error
        return run.output

    return result_of


def paths_in(value, path=()):
    yield path
    if isinstance(value, dict):
        parts = [*value]
    else:
        parts = range(-len(value), len(value)) if isinstance(value, list) else ()
    for part in parts:
        yield from paths_in(value[part], (*path, part))


@PROPERTY
@given(VALUES, st.sampled_from(["$input", "$steps.a"]), st.sampled_from(["[{}]", ".{}"]))
def test_a_reference_gives_what_a_plain_walk_gives(result_of, value, root, index):
    paths = [*paths_in(value)][:12]
    spelt = ("".join((index if isinstance(p, int) else ".{}").format(p) for p in x) for x in paths)
    found = result_of([f"{root}.given{each}" for each in spelt], value)
    assert repr(found) == repr([reduce(getitem, path, value) for path in paths])


@PROPERTY
@given(TEXTS)
def test_two_dollars_give_one_and_keep_the_rest(result_of, text):
    assert result_of(f"$${text}", None) == f"${text}"


@PROPERTY
@given(TEXTS)
@example("{{ 6 * 7 }}")
def test_a_value_is_never_rendered_twice(result_of, text):
    templates = ["<{{ input.given }}>", "{{ steps.a.given }}", {"in": ["$steps.a.given"]}]
    assert result_of(templates, text) == [f"<{text}>", text, {"in": [text]}]


@pytest.mark.parametrize("index", ["[" + "9" * 5000 + "]", ".0_0", ".+0"])
def test_what_is_no_index_finds_nothing_in_a_list(result_of, index):
    assert result_of([f"$input.given{index}"], ["first"]) == [None]
