DESIGN = {
    "title": "Tool library",
    "summary": "Neighbours lend each other tools.",
    "goals": ["Find a drill within a day"],
    "non_goals": ["Payments"],
    "open_questions": ["Who pays for damage?"],
}
ARCHITECTURE = {
    "decision": "One service with one database.",
    "components": [{"name": "Ledger", "responsibility": "Records loans"}],
    "alternatives": ["A group chat, which keeps no record"],
    "consequences": ["Somebody must host it"],
}
SPECIFICATION = {
    "requirements": ["A member can reserve a tool."],
    "acceptance_criteria": ["A reserved tool cannot be reserved again."],
    "tasks": ["Store loans"],
}


def test_an_idea_becomes_a_specification(cli, scripted_model):
    scripted_model.reply(DESIGN, ARCHITECTURE, SPECIFICATION)
    idea = "idea=A way to borrow tools"
    result = cli("workflow", "run", "design-to-spec", "--input", idea, "--format", "markdown")
    assert result.out.startswith("# Specification: Tool library\n"), result.err
    for part in (
        "## Non-goals\n\n- Payments",
        "- **R1**: A member can reserve a tool.",
        "| Ledger | Records loans |",
        "## Diagram\n\n```mermaid",
        "## Issues\n\n- [ ] Store loans",
    ):
        assert part in result.out
    design, architecture, specification = (request.prompt for request in scripted_model.requests)
    assert "A way to borrow tools" in design
    assert DESIGN["summary"] in architecture
    assert ARCHITECTURE["decision"] in specification


def test_a_model_that_writes_only_prose_still_gives_a_specification(cli, scripted_model):
    scripted_model.always(lambda request: f"On this: {request.prompt.splitlines()[0]}")
    result = cli("workflow", "run", "design-to-spec", "--input", "idea=Tools", "--format", "spec")
    assert result.status == 0, result.err
    assert "## Overview\n\nOn this: State the problem" in result.out
    assert "## Architecture\n\nOn this: Choose the architecture" in result.out
    assert "## Requirements\n\nOn this: Write the requirements" in result.out
