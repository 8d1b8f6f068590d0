import re
import subprocess
import sys
from pathlib import Path

import click
import pytest
from markdown_it import MarkdownIt

import callboard_review
from callboard.names import CAPABILITIES
from callboard.testing import check_plugin

REVIEW = ("workflow", "run", "code-review", "--engine", "memory")


def test_the_plugin_keeps_the_contracts():
    assert "workflows:code-review" in check_plugin(callboard_review, name="review")


def test_listing_the_agents_imports_no_analyser():
    code = "import sys, callboard_review as r; r.callboard_agents(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"lizard", "pathspec", "pydantic", "asyncio"}.intersection(modules)


def test_the_documented_capabilities_are_left_to_others(make_board):
    agents = make_board().agents(capabilities=["code-analysis"])
    assert len(agents) == 3
    assert not any(set(agent.capabilities).intersection(CAPABILITIES) for agent in agents)


def test_the_report_leads_with_the_summary_and_the_gravest_thing(cli, write, nested):
    write("src/a.py", "import os\n" + nested(8))
    write("src/b.py", "def run(text):\n    return eval(text)\n")
    write("src/c.rb", "a = 1")
    result = cli(*REVIEW, "--input", "path=src")
    assert result.status == 0
    in_order = [
        r"# Code review of `src`",
        r"Score: \d\d/100",
        r"Security: 1 high",
        r"1\. `b.py:2`: .*S307",
        r"2\. `a.py:2`: `tangle` has complexity 36",
        r"2 public names have no docstring",
        r"no rules for ruby, for security and documentation: `c.rb`",
        r"review:clean-code-scorer.*review:security-hardening.*review:documentation-generator",
    ]
    assert re.search(".*".join(in_order), result.out, re.DOTALL), result.out


def test_a_real_library_outside_the_project_gets_a_short_report(cli):
    result = cli(*REVIEW, "--input", f"path={Path(click.__file__).parent}")
    assert 60 < int(re.search(r"Score: (\d+)", result.out)[1]) < 100
    assert re.search(r"1\. `\w+\.py:\d+`", result.out)
    assert len(result.out.splitlines()) < 100
    for table in re.findall(r"(?:^\|.*\n)+", result.out, re.MULTILINE):
        assert len({len(row) for row in table.splitlines()}) == 1


def test_code_can_be_given_as_text(cli):
    result = cli(*REVIEW, "-i", "code=exec(x)", "-i", "language=python", "--format", "json")
    output = result.json["output"]
    assert output["score"] == output["quality"]["score"] < 100
    assert output["security"]["findings"][0]["rule"] == "S102"


def test_an_empty_folder_gets_no_score(cli):
    assert "no code here" in cli(*REVIEW, "-i", "path=.").out
    assert cli(*REVIEW, "-i", "path=.", "--format", "json").json["output"]["score"] is None


@pytest.mark.parametrize(("pairs", "said"), [([], "'path'"), (["-i", "code=x"], "'language'")])
def test_missing_input_is_refused_before_anything_runs(cli, pairs, said):
    result = cli(*REVIEW, *pairs)
    assert (result.status, result.out) == (2, "")
    assert said in result.err


def test_names_and_messages_from_the_code_stay_text(make_board, write, nested):
    name = "a|`<img src=x>\n# [b](c)\x1b[2J"
    write(f"{name}.py", "x: '` <img src=x> [b](c) ``'\n" + nested(8))
    write(f"{name}.js", "let a")
    board = make_board()
    report = board.render(board.run_workflow_sync("code-review", {"path": "."}), "review-report")
    html = MarkdownIt().enable("table").render(report)
    assert "F722" in html
    assert not re.search(r"<img|<a |\x1b", html)
    assert html.count("<h1>") == 1
    assert "<td><code>a|`&lt;img src=x&gt; # [b](c)\\x1b[2J.py:2</code></td>" in html


def test_the_headline_has_the_worst_finding_and_what_was_not_analysed(review, write):
    write("a.rb", "eval(a)\n")
    _, verdict, skipped, *_ = review().out.split("\n\n")
    assert verdict == "**No findings in what was analysed.**"
    assert (
        skipped == "**Not analysed:** `a.rb` (no rules for ruby, for security and documentation)."
    )
    write("b.py", "import os\neval(input())\n")
    assert review().out.split("\n\n")[1].startswith("**Worst finding (high):** `b.py:2`")


@pytest.mark.parametrize("base", [{}, {"base": "main"}])
@pytest.mark.parametrize("fault", ["complex", "long"])
def test_the_headline_has_the_function_furthest_over_a_limit(
    review, write, commit, nested, base, fault
):
    commit({})
    for file, size in {"a.py": 7, "b.py": 14, "c.py": 8, "tests/test_a.py": 15}.items():
        write(file, nested(size) if fault == "complex" else "def f():\n" + "    f()\n" * 10 * size)

    headline = review(**base).out.split("\n\n")[1]

    assert "`b.py:1`" in headline
    assert f"(too-{fault})" in headline


def test_a_full_score_does_not_vouch_for_what_it_leaves_out(review, write):
    write("a.ts", "eval(a);\n")
    report = review().out
    assert re.search(r"Score: 100/100 .* Security findings do not lower it", report)
    assert "Lint (Python only): not run" in report
    write("b.py", "x = 1\n")
    assert "Lint (Python only): nothing found" in review().out


def test_the_result_gains_a_key_only_for_a_new_input(review, write):
    write("a.py", "eval(input())\n")
    assert [*review("json").json["output"]] == ["score", "quality", "security", "documentation"]
    result = review("json", fail_on="high")
    assert (result.status, result.json["status"]) == (1, "succeeded")
    assert result.json["output"]["failure"] == "The review fails on 1 finding (fail_on=high)."


@pytest.mark.parametrize(
    ("input", "said"), [({"reviewer": "x"}, "'base'"), ({"fail_on": "x"}, "high")]
)
def test_a_wrong_input_is_refused_before_anything_runs(review, input, said):
    result = review(**input)
    assert (result.status, result.out) == (2, "")
    assert said in result.err
