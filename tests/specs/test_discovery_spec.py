def test_agents_are_listed_in_order_with_stable_ids_and_duplicates_are_errors(api, write):
    for file in ("a", "b"):
        write(f"agents/{file}.md", f"---\nname: poet\n---\nRhyme {file}.\n")
    with api() as client:
        listing = client.get("/api/v1/ai/agents").json()
        problems = client.get("/api/diagnostics").json()["diagnostics"]
    assert "error" in {each["level"] for each in problems}
    names = [each["name"] for each in listing["agents"]]
    assert names == sorted({*names}, key=str.casefold)
    poet = {"agentId": "project:poet", "graphId": "project:poet", "name": "poet"}
    assert poet | {"description": None} in listing["agents"]
    assert listing["defaultAgentId"] == "team:chat-agent"
