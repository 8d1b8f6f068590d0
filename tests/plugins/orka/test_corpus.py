"""The 82 workflows of OrKa's own repository."""

import re

import pytest

UNSUPPORTED = {
    *("brain", "invariant_validator", "validate_and_structure", "anthropic", "openai-gpt-4"),
    *("streaming-executor", "satellite-state-writer"),
}
BROKEN = {
    # Its loop's sequence names four agents that the file never defines.
    "genius_minds_convergence_with_memory_proof.yml": {"unknown-agent"},
}


@pytest.fixture
def corpus(shared):
    """Give each file with the lines, if any, that name an unsupported type."""

    def unsupported(file):
        types = (
            re.match(r"\s*type:\s*\"?([\w-]+)", line) for line in file.read_text().splitlines()
        )
        return {n: each[1] for n, each in enumerate(types, 1) if each and each[1] in UNSUPPORTED}

    return {file: unsupported(file) for file in sorted((shared / "corpus/orka").rglob("*.y*ml"))}


def example_of(schema):
    if "enum" in schema:
        return schema["enum"][0]
    if schema.get("type") == "object":
        return {key: example_of(schema["properties"][key]) for key in schema["required"]}
    return {"boolean": True, "number": 0.9}.get(schema.get("type"), "A scripted answer.")


def agreeable(request):
    if schema := request.body.get("format"):
        return example_of(schema)
    return "True. Take the normal_path. SCORE: 0.95"


def test_the_22_with_other_types_are_refused_by_name_and_line(corpus, make_board):
    board, refused = make_board(), {file: lines for file, lines in corpus.items() if lines}
    assert len(refused) == 22
    for file, lines in refused.items():
        found = [d for d in board.check_workflow(file).diagnostics if d.code == "unsupported-type"]
        assert [each.line for each in found] == list(lines), file.name
        assert all(f"'{lines[each.line]}'" in each.message for each in found)


@pytest.mark.filterwarnings("ignore:invalid escape sequence")  # Jinja's, of the files' regexes.
def test_the_60_others_pass_the_check_and_run_to_the_end(corpus, make_board, model, searches):
    model.always(agreeable)
    board = make_board(model="ollama:scripted", allow=["net"], trust=True)
    supported, faults = [file for file, lines in corpus.items() if not lines], {}
    assert len(supported) == 60
    for file in supported:
        errors = [d for d in board.check_workflow(file).diagnostics if d.level == "error"]
        if errors:
            faults[file.name] = {each.code for each in errors}
            continue
        run = board.run_workflow_sync(file, {"input": "Why is Pluto no longer a planet?"})
        failed = [
            step for step in run.steps if step.error and "'failing'" not in step.error.message
        ]
        if failed or not run.output:
            faults[file.name] = [step.error for step in failed]
    assert faults == BROKEN
    assert searches
    assert not [each.prompt for each in model.requests if re.search(r"\{%|_node\b", each.prompt)]
