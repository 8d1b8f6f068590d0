"""`reviewer` runs one of the team's agents on the diff."""

import json
import re

import pytest
from markdown_it import MarkdownIt

from callboard import agent
from callboard.testing import HttpError
from callboard_review.change.reviewer import MAX_DIFF_CHARS
from callboard_review.report.renderer import MAX_CHARS

LINES = "".join(f"key{n}: {n}\n" for n in range(1, 21))
INPUT = {"path": ".", "base": "main", "reviewer": "critic"}


@pytest.fixture(autouse=True)
def _changed(commit, write):
    critic = "---\nname: critic\ndescription: Finds fault.\ntools: []\n---\nBe strict."
    commit({"app.yaml": LINES, ".claude/agents/critic.md": critic})
    write("app.yaml", LINES + "debug: true\n")


def remark(**fields):
    return {"file": "app.yaml", "line": 21, "severity": "high", "message": "Debug is on"} | fields


def test_findings_are_checked_against_the_diff(review, scripted_model):
    found = [remark(file="b/app.yaml", severity="Critical"), remark(line=2), remark(file="x.py")]
    found.append(remark(line=None))
    scripted_model.reply(f"Here:\n```json\n{json.dumps({'findings': found})}\n```")
    result = review("json", **INPUT, fail_on="high")
    reviewer = result.json["output"]["reviewer"]
    assert [(f["file"], f["line"], f["rule"]) for f in reviewer["findings"]] == [
        ("app.yaml", 21, "critic")
    ]
    assert len(reviewer["outside_diff"]) == 3
    assert (result.status, result.json["output"]["failure"]) == (
        1,
        "The review fails on 1 new finding (fail_on=high).",
    )
    assert "Be strict." in scripted_model.requests[0].instructions
    assert "   21 +debug: true" in scripted_model.requests[0].prompt


def test_a_list_in_the_default_teams_form_is_read(review, scripted_model):
    scripted_model.reply("**Request changes**\n\n- [ ] `app.yaml:21` Debug is on.")
    result = review(**INPUT | {"reviewer": "code-review-agent"})
    assert "**Worst new finding (medium):** `app.yaml:21`: Debug is on" in result.out


@pytest.mark.parametrize(
    "reply", ["I cannot help.", '{"findings": [{"file": "app.y', '{"findings": [{"line": 1}]}']
)
def test_an_unreadable_reply_is_no_clean_review(review, scripted_model, reply):
    scripted_model.always(reply)
    result = review("sarif", **INPUT)
    (run,) = result.json["runs"]
    assert (result.status, run["invocations"][0]["executionSuccessful"]) == (1, False)
    assert "results" not in run
    assert "gave no findings that can be read" in result.err


def test_a_failed_reviewer_is_resumed_without_analysing_again(review, cli, scripted_model):
    scripted_model.reply(HttpError(400, "No such model"), '{"findings": []}')
    failed = review("json", "sqlite", **INPUT)
    assert (failed.status, failed.json["output"]) == (1, None)
    comment = cli("runs", "show", failed.json["run_id"], "--format", "review-report").out
    assert "**The review did not finish.**" in comment
    resumed = cli("runs", "resume", failed.json["run_id"], "--format", "json")
    assert resumed.json["output"]["reviewer"]["findings"] == []
    attempts = {step["id"]: step["attempts"] for step in resumed.json["steps"]}
    assert (attempts["change"], attempts["reviewer"]) == (1, 2)


def test_a_diff_over_the_limit_is_refused_whole(review, write, scripted_model):
    write("data.txt", "0123456789\n" * (MAX_DIFF_CHARS // 10))
    result = review(**INPUT)
    assert (result.status, scripted_model.requests) == (1, [])
    assert re.search("LIMIT_EXCEEDED.*at most 200,000.*data.txt", result.err)


def test_a_coded_reviewers_words_stay_text_in_a_comment_that_fits(make_board):
    words = "@octocat `a`@org/team #12 https://example.com/x <img src=x> [a](b)\n# Title ` @last "

    @agent
    def ranter(diff: str) -> list[dict]:
        assert diff.startswith("--- a/app.yaml\n+++ b/app.yaml\n@@ -18,3 +18,4 @@\n")
        return [remark(message=words + "<" * 900, fix="<" * 900)] * 40

    board = make_board(ranter)
    run = board.run_workflow_sync("code-review", INPUT | {"reviewer": "ranter"})
    comment = board.render(run, "markdown")
    assert MAX_CHARS * 0.9 < len(comment) < 65_536
    assert "The report is cut here" in comment
    html = MarkdownIt().render(comment)
    assert "<code>@octocat</code>" in html
    assert html.count("<h1>") == 1
    assert not re.search(r"@|#12|https:|<img|<a ", re.sub(r"(?s)<code.*?</code>", "", html))
