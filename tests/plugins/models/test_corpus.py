"""Every real agent that is defined by a prompt reaches a model."""

WITH_PLACEHOLDERS = ("adk", "blueprints", "crewai", "sectioned")


async def test_each_prompt_agent_of_the_corpus_runs(make_board, shared, scripted_model, write):
    write("callboard.toml", "[plugins]\ndisable = ['tools']")
    board = make_board(sources=[shared / "corpus"], isolated=True, model="ollama:scripted")
    agents = [
        each
        for each in board.agents()
        if each.runner == "model" and not each.input_schema and not each.output_schema
    ]
    scripted_model.always("APPROVED")
    for agent in agents:
        scripted_model.requests.clear()
        assert await board.handoff(agent, task="Bees") == "APPROVED"
        instructions = scripted_model.requests[0].instructions
        if agent.format in WITH_PLACEHOLDERS:
            assert not any(mark in instructions for mark in ("{{context.", "{topic}", "${params."))
        else:
            assert instructions == (agent.instructions or "")
    assert len({each.format for each in agents}) >= 8
