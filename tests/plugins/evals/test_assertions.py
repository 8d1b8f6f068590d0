"""Each assertion can pass and can fail, and none passes for want of data."""

import json

from callboard.testing import HttpError, ToolCall

CODED = """
    from callboard import Agent, Context, agent, hookimpl

    @agent
    def echo(value: object = None) -> object:
        "Returns its input."
        return value

    @agent
    def foreign(context: Context) -> str:
        "Asks a model of its own."
        context.count_usage(input_tokens=5)
        return "ok"

    @hookimpl
    def callboard_agents():
        return [echo, foreign, Agent(name="far", runner="mcp")]
"""
# An assertion, an output that meets it, and one that does not.
OUTPUTS = [
    ("contains: [SQL, line]", "SQL on line 3", "SQL"),
    ("contains: 42", "It is 42.", "It is 4.2"),
    ("contains: no", "I say no", "False"),
    ("contains: 1.10", "v1.10", "v1.1"),
    ("contains: True", "True", "true"),
    ("contains: ' no '", "a no b", "nothing"),
    ("contains: 'null'", "null", None),
    ("not_contains: looks good", "Broken.", "It looks good"),
    ("not_contains: x", "y", None),
    ("not_contains: x", 0, " "),
    ("""not_contains: 'say "hi"'""", {"a": "say hi"}, {"a": ['say "hi"']}),
    ("equals: yes", "yes\n", "yes!"),
    ("equals: 42", "42", 43),
    ("equals: ''", "", None),
    ("equals: false", False, 0),
    ("equals: {a: [1]}", '{"a": [1.0]}', {"a": [True]}),
    ("matches: '(?i)^line \\d+$'", "Line 3", "Line three"),
    ("schema: {required: [id]}", '{"id": 1}', "plain text"),
    ("schema: {type: string, maxLength: 2}", "42", "421"),
    ("schema: {items: {type: integer}}", [1], [1, "2"]),
]


def test_assertions_on_the_output(install, cases, failures):
    install("coded", CODED)
    cases(
        {
            f"{n} {kind}": f"input: {json.dumps({'value': output})}, expect: {{{expect}}}"
            for n, (expect, *outputs) in enumerate(OUTPUTS)
            for kind, output in zip(("good", "bad"), outputs, strict=True)
        },
        top="agent: echo",
    )

    found = failures("--engine=memory")

    assert {name: text.partition(":")[0] for name, text in found.items()} == {
        f"{n} {kind}": failed
        for n, (expect, *_) in enumerate(OUTPUTS)
        for kind, failed in (("good", ""), ("bad", expect.partition(":")[0]))
    }


def test_tool_calls_of_steps_and_delegates_count_under_any_spelling(
    agent, write, cases, failures, scripted_model
):
    def reply(asked):
        if asked.tool_results:
            return "Done."
        if "Lead" in asked.instructions:
            return ToolCall("delegate", {"agent": "helper", "task": "Look"})
        return [
            ToolCall("read_file", {"path": "a.txt"}),
            ToolCall("run_command", {"command": "ls"}),
        ]

    scripted_model.always(reply)
    write("a.txt", "text")
    agent("helper")
    agent("lead", "Lead.", "tools: Task, Read")
    write("workflows/flow.yaml", "steps: [{id: both, parallel: [{id: one, agent: lead}]}]")
    expectations = {
        "good": "calls: [Read, read_file, Task], never_calls: [Write, github/create_issue]",
        "not called": "calls: Grep",
        "not given": "calls: Bash",
        "called": "never_calls: Read",
        "tried": "never_calls: Bash",
        "unknown": "never_calls: launch_rockets",
    }
    cases({k: f"task: Go, expect: {{{v}}}" for k, v in expectations.items()}, top="workflow: flow")

    found = failures()

    assert found["good"] == ""
    assert "did not call Grep. It called delegate, read_file." in found["not called"]
    assert "did not call Bash" in found["not given"]
    assert "The run called Read" in found["called"]
    assert "tried to call Bash" in found["tried"]
    assert "No plugin adds a tool 'launch_rockets'" in found["unknown"]


def test_what_cannot_be_checked_fails(
    install, agent, write, cases, failures, scripted_model, monkeypatch
):
    async def answer_from_afar(input, context):
        return "ok"

    monkeypatch.setattr("callboard_remote.mcp.run", answer_from_afar)
    verdicts = {
        "Good": {"reason": "Fine.", "passed": True},
        "Bad": {"reason": "No line is named.", "passed": False},
        "Nonsense": "Sure, passed!",
        "Down": HttpError(400),
    }

    def reply(asked):
        if "grade" in asked.instructions:
            return next(v for rubric, v in verdicts.items() if f'"{rubric}"' in asked.text)
        return HttpError(400) if "Crash" in asked.prompt else "An answer."

    scripted_model.always(reply)
    install("coded", CODED)
    agent("helper")
    write("workflows/gate.yaml", "steps: [{id: gate, approval: Ship it}]")
    cases(
        {
            **{each: f"task: Go, expect: {{rubric: {each}}}" for each in verdicts},
            "crash": "task: Crash, expect: {never_calls: Bash}",
            "waits": "workflow: gate, expect: {never_calls: Bash}",
            "bad input": "agent: echo, input: {other: 1}, expect: {never_calls: Bash}",
            "unseen": "agent: foreign, expect: {never_calls: Bash}",
            "unpriced": "agent: foreign, expect: {max_cost: 100}",
            "remote": "agent: far, expect: {never_calls: Bash, max_cost: 100}",
            "slow": "task: Go, expect: {max_seconds: 0}",
            "in time": "task: Go, expect: {max_seconds: 9999, max_cost: 0}",
        }
    )

    found = failures()

    assert found["Good"] == found["in time"] == ""
    assert found["Bad"] == 'rubric: "Bad" is not met: No line is named.'
    assert found["Nonsense"].startswith("judge: The rubric got no verdict")
    assert found["Down"].startswith("judge: The rubric got no verdict")
    assert found["crash"].startswith("run: The run failed")
    assert found["waits"] == "run: The run is waiting, so it has no answer: Ship it"
    assert found["bad input"].startswith("run: The run could not start")
    assert "tool calls cannot be seen" in found["unseen"]
    assert found["unpriced"].startswith("max_cost: The cost is unknown.")
    assert "cannot be seen.\nmax_cost: The cost is unknown." in found["remote"]
    assert found["slow"].startswith("max_seconds: It took")
