"""Templates, prompts and runs that would never end, or would fill the memory."""

import json

import pytest

CHARS, WORK = "template_chars = 8,388,608", "template_work = 1,000,000"
OUTPUT = "output_bytes = 33,554,432"
LONG = "{% set s = 'x' * 4000000 %}"


def doubling(expression, start="'x'"):
    head = f"{{% set n = namespace(v={start}) %}}{{% for i in range(99) %}}"
    return f"{head}{{% set n.v = {expression} %}}{{% endfor %}}"


TEMPLATES = {
    "{{ 'x' * 10**12 }}": CHARS,
    "{{ 10**(10**10) }}": "16,384 bits",
    "{{ 1 | round(-8000000) }}": "16,384 bits",
    "{{ range(10**9) }}": "larger than MAX_RANGE (100000)",
    "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}": WORK,
    "{% for a in range(99999) %}{% for b in range(99999) if 0 %}{% endfor %}{% endfor %}": WORK,
    "{% macro f(n, s) %}{{ n and f(n-1, s) ~ f(n-1, s) or '' }}{% endmacro %}{{ f(60, 'x' * 99999) }}": WORK,
    "{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}": "calls itself without end",
    doubling("n.v ~ n.v"): CHARS,
    doubling("n.v + n.v"): CHARS,
    doubling("n.v * n.v", "3"): "16,384 bits",
    doubling("[n.v, n.v]"): CHARS,
    doubling("{'a': n.v, 'b': n.v}"): CHARS,
    doubling("[n.v]"): "nesting = 64",
    doubling("n.v | replace('x', 'xx')"): CHARS,
    doubling("n.v | tojson"): CHARS,
    doubling("'%s%s' | format(n.v, n.v)"): CHARS,
    doubling("'{0}{0}'.format(n.v)"): CHARS,
    "{{ 'x' | center(10**10) }}": CHARS,
    "{{ 'x'.zfill(10**10) }}": CHARS,
    "{{ ('a\n' * 99999) | indent(99999) }}": CHARS,
    "{{ [1] | batch(10**10, 0) | list }}": CHARS,
    "{{ range(9999) | list | tojson(indent=999999) }}": CHARS,
    "{{ '%(a)9999999999d' % {'a': 1} }}": CHARS,
    "{{ ('%8000000d' * 999) % ((1,) * 999) }}": CHARS,
    "{{ '%*d' % (10**10, 1) }}": "a width must be written",
    "{{ '{:{}}'.format(1, 10**10) }}": "a width must be written",
    "{{ (1).to_bytes(10**10, 'big') }}": "unsafe",
    "{{ ([[0] * 9] * 99999) | sum(start=[]) }}": WORK,
    "{{ ('<a>' * 2000000) | striptags }}": WORK,
    LONG + "{{ s | wordwrap(1) }}": WORK,
    LONG + "{{ [s] * 99999 }}": CHARS,
    LONG + "{{ s | replace(old='x', new=s) }}": CHARS,
    LONG + "{{ s.join(range(9999) | map('string')) }}": CHARS,
    LONG + "{{ range(9999) | map('string') | join(s) }}": CHARS,
    LONG + "{{ ('{0}' * 9999).format(s) }}": CHARS,
    LONG + "{% for i in range(99999) %}{{ 'y' in s }}{% endfor %}": WORK,
    LONG + "{% set t %}{% for i in range(99999) %}{{ s }}{% endfor %}{% endset %}": WORK,
    "{{ range(99999) | map('center', 4000000) | list }}": CHARS,
}
PLUGIN = """
    import json
    from callboard import Context, agent, hookimpl

    @agent
    async def text(length: int) -> str:
        return "x" * length

    @agent
    async def twice(text: str) -> str:
        return text * 2

    @agent
    async def restless(context: Context) -> None:
        await context.handoff("restless")

    @agent
    async def nest(depth: int) -> list:
        return json.loads("[" * depth + "]" * depth)

    @hookimpl
    def callboard_agents():
        return [text, twice, restless, nest]
"""


@pytest.fixture
def play(capped, write, install):
    """Run steps, and return the run as JSON."""
    install("big", PLUGIN)

    def play(*steps, **keys):
        file = write("big.json", json.dumps({"steps": steps, **keys}).encode())
        done = capped("workflow", "run", file, "--quiet", "--engine", "memory", "--format", "json")
        assert done.out, done.err
        return json.loads(done.out)

    return play


def test_no_template_fills_the_memory_or_runs_for_ever(play):
    steps = [
        {"id": f"s{n}", "agent": "text", "input": 1, "task": template}
        for n, template in enumerate(TEMPLATES)
    ]

    run = play(*steps, error_handling={"policy": "continue"})

    said = {t: str(step["error"]) for t, step in zip(TEMPLATES, run["steps"], strict=True)}
    assert {t: message for t, message in said.items() if TEMPLATES[t] not in message} == {}


def test_a_template_too_long_to_compile_is_refused_by_the_check(capped, write):
    steps = [{"id": "a", "approval": "{{ 1 }}" * 500_000}]

    assert WORK in capped("workflow", "check", write("long.json", json.dumps({"steps": steps}))).out


def test_a_template_over_ten_thousand_items_is_within_the_limits(play):
    result = """{% set all = range(10000) | map('string') | list %}
        {%- for each in all if each in all[:3] %}{{ each }}{% endfor %}
        {%- for each in all %}{{ '{}/{}'.format(each, all | length) if loop.last else '' }}{% endfor %}"""

    assert (
        play({"id": "a", "agent": "text", "input": 1}, result=result)["output"] == "0129999/10000"
    )


def passing(name, **keys):
    return {"id": name, "agent": "twice", "when": False, **keys}


@pytest.mark.parametrize(
    "body",
    [
        {"id": "again", "agent": "twice"},
        {"id": "again", "parallel": [passing("left"), passing("right")]},
        passing("again", agent="restless", input=["$steps.first"] * 9999),
        passing("again", agent="restless", input=["{{ steps.first }}"] * 9999),
    ],
    ids=["an agent", "branches", "references", "templates"],
)
def test_a_value_that_keeps_growing_stops_the_run(capped, write, install, body):
    install("big", PLUGIN)
    steps = [
        {"id": "first", "agent": "text", "input": 5_000_000},
        {"id": "rounds", "loop": {"max": 99}, "steps": [body]},
    ]
    file = write("grow.json", json.dumps({"steps": steps}))

    assert OUTPUT in capped("workflow", "run", file, "--quiet", "--engine", "memory").err


def test_a_value_that_keeps_deepening_stops_the_run(play):
    body = {"id": "wrap", "parallel": [passing("only")]}

    run = play({"id": "rounds", "loop": {"max": 999}, "input": "x", "steps": [body]})

    assert "nesting = 64" in run["error"]["message"]


def test_the_deepest_output_that_an_agent_may_give_can_be_read_back(capped, install):
    install("big", PLUGIN)

    assert capped("run", "--agent", "nest", "--input", "depth=201", "--run-id", "r").status == 0
    assert capped("runs", "show", "r").status == 0
    assert "cannot be stored" in capped("run", "--agent", "nest", "--input", "depth=202").err


def test_agents_that_hand_off_for_ever_are_stopped(play):
    assert "handoff_depth = 16" in play({"id": "a", "agent": "restless"})["error"]["message"]


@pytest.mark.parametrize("limit", ["steps_per_run", "calls_per_run"])
def test_a_run_that_goes_on_for_ever_is_stopped(play, write, limit):
    write("callboard.toml", f"[limits]\n{limit} = 200")
    body = {"id": "a", "agent": "text", "input": 1}

    run = play({"id": "rounds", "loop": {"max": 10**9}, "steps": [body]})

    assert f"{limit} = 200" in run["error"]["message"]


@pytest.mark.parametrize(
    ("prompt", "limit"),
    [
        ("{{#each @root.items}}" * 9 + "{{/each}}" * 9, "template_work = 100,000"),
        ("{{#each items}}{{@root.text}}{{/each}}", CHARS),
    ],
    ids=["loops", "text"],
)
def test_a_handlebars_prompt_is_bounded(capped, write, prompt, limit):
    write("callboard.toml", "[limits]\ntemplate_work = 100_000" * ("work" in limit))
    write("agents/wordy.md", f"# Wordy\n\n## System Prompt\n\n{prompt}\n")
    file = write("input.json", json.dumps({"items": [0] * 20, "text": "x" * 500_000}))

    assert limit in capped("run", "Go", "--agent", "wordy", "--input-file", file).err


def test_a_placeholder_repeated_over_a_large_input_is_bounded(capped, write):
    write(
        "config/agents.yaml", f"wordy: {{role: Talker, goal: Talk, backstory: '{'{text}' * 9999}'}}"
    )
    file = write("input.json", json.dumps({"text": "x" * 500_000}))

    assert (
        CHARS in capped("run", "--source", "config", "--agent", "wordy", "--input-file", file).err
    )


def test_an_orka_template_is_bounded(capped, write):
    node = {"id": "a", "type": "local_llm", "prompt": doubling("[n.v, n.v]")}
    file = write("flow.yml", json.dumps({"orchestrator": {"agents": ["a"]}, "agents": [node]}))

    assert CHARS in capped("workflow", "run", file, "--input", "input=x").err
