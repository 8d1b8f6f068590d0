"""The manual's table of limits agrees with the code."""

from dataclasses import asdict
from pathlib import Path
from pkgutil import resolve_name

from callboard.limits import Limits
from callboard_server.options import Options

UNITS = {"": 1, "KiB": 2**10, "Mi": 2**20, "MiB": 2**20}
FIXED = {
    "Repairs": "callboard.parsing.document:_MAX_REPARSED_CHARS",
    "range()": "jinja2.sandbox:MAX_RANGE",
    "Numbers": "callboard.templating.budget:_LARGEST_NUMBER_BITS",
    "regex_search": "callboard_orka.templates:_SEARCH_SECONDS",
    "Errors": "callboard.workflow.validation.validator:_MOST_ERRORS",
    "A task": "callboard_task.options:TASK_CHARACTERS",
    "An example": "callboard_examples.writer:EXAMPLE_CHARACTERS",
    "The judge": "callboard.selection.judging:SHORTLIST",
    "A search for runs": "callboard.runs.search:MAX_SEARCH_CHARACTERS",
    "Markdown in the dashboard": "callboard_server.markdown:MAX_CHARACTERS",
    "The model that would answer": "callboard_models.lookup:MAX_SECONDS",
    "An MCP result": "callboard_server.mcp.results:RESULT_CHARS",
    "An MCP wait": "callboard_server.mcp.tools:MAX_WAIT_SECONDS",
    "MCP questions": "callboard_server.mcp.following:MAX_QUESTIONS",
    "Streamed text on Temporal": "callboard.runs.backends.remote_text:_MAX_CHARS",
    "A fetched page": "callboard_tools.web.download:_MAX_BYTES",
    "The sandbox": "callboard_tools.sandbox.policy:_MAX_GUARDED_PATHS",
    "A search of files": "callboard_tools.builtin.files:_SEARCH_SECONDS",
    "Braces": "callboard_tools.restrictions.paths:_MAX_EXPANSIONS",
    "A diff": "callboard_tools.builtin.diffs:_MAX_LINES",
    "Tool calls as text": "callboard_models.text_tool_calls:_MAX_CANDIDATES",
    "A wait's input": "callboard_renderers.views.waits:_MAX_LINES",
    "Repeats": "callboard_evals.cli:MAX_REPEATS",
    "A git source": "callboard_git.repository:MAX_BYTES",
    "A skill's files": "callboard_export.copies:MAX_SKILL_FILES",
    "A reviewed file": "callboard_review.source:MAX_BYTES",
    "A reviewed line": "callboard_review.syntax:MAX_LINE",
    "Nested declarations": "callboard_review.documentation.visibility:MAX_DEPTH",
    "A reviewer's diff": "callboard_review.change.reviewer:MAX_DIFF_CHARS",
    "A review's report": "callboard_review.report.renderer:MAX_CHARS",
    "A review as SARIF": "callboard_review.report.sarif:MAX_RESULTS",
}


def test_the_table_has_every_limit_with_its_default():
    page = (Path(__file__).parents[2] / "docs/reference/limits.md").read_text()
    table = {}
    for row in [line for line in page.splitlines() if line.startswith("| ")][1:]:
        name, default, _, place = (cell.strip(" `") for cell in row.strip("|").split("|"))
        number, _, unit = default.partition(" ")
        table.setdefault(place, {})[name] = int(number.replace(",", "")) * UNITS[unit]

    fixed = {name: resolve_name(constant) for name, constant in FIXED.items()}
    passes = resolve_name("callboard.parsing.lenient_json:_PASSES_OF_JSON5")
    assert table == {
        "[limits]": asdict(Limits()),
        "[server]": {k: v for k, v in asdict(Options()).items() if k.startswith("max_")},
        "fixed": fixed | {"Lenient JSON": fixed["Repairs"] // passes},
    }
