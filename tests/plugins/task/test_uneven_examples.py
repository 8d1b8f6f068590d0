import json

from callboard import Agent


def test_examples_do_not_draw_the_tasks_of_agents_that_have_none(board_of, shared):
    def rows(name):
        lines = (shared / "routing/toole" / f"{name}.jsonl").read_text("utf-8").splitlines()
        return [*map(json.loads, lines)]

    examples = {row["name"]: row["examples"] for row in rows("examples")[::2]}
    board = board_of(
        Agent(**row | {"examples": examples.get(row["name"], ())}) for row in rows("agents")
    )
    queries = rows("queries")[1::4]

    owed = sum(not examples.keys().isdisjoint(row["expected"]) for row in queries)
    picks = (board.select(row["task"], limit=1).candidates[0].agent for row in queries)
    assert abs(sum(agent.name in examples for agent in picks) - owed) < 0.05 * len(queries)
