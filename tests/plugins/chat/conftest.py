import pytest

TEAM = {
    "coder": "description: Writes Rust parsers and libraries.\ncapabilities: [coding]",
    "tester": "description: Adds unit tests and test suites.\ncapabilities: [testing]",
    "critic": "description: Gives a review of changes.\ncapabilities: [review]\ntags: [qa]",
    "baker": "description: Knows sourdough bread recipes and ovens.",
    "spy": "description: Deciphers encrypted telegrams.\nvisibility: internal",
    "host": "description: Greets people.\ncapabilities: [chat]",
}


@pytest.fixture(autouse=True)
def team(write, scripted_model):
    """A folder of agents, each of which answers with its name and the message."""
    for name, header in TEAM.items():
        file = write(f"team/{name}.md", f"---\nname: {name}\n{header}\n---\n{name}")
    scripted_model.always(lambda request: f"{request.instructions} heard {request.prompt}")
    return file.parent
