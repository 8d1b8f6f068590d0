"""`--format sarif` keeps to what GitHub's code scanning asks for."""


def test_a_review_has_rules_severities_and_paths_from_the_repository(
    git, write, review, project, monkeypatch
):
    write("app/src/a b.py", "import os\neval(input())\neval(input())\n")
    monkeypatch.chdir(project / "app")
    result = review("sarif", path="src", fail_on="high")
    assert (result.status, result.json["version"]) == (1, "2.1.0")
    (run,) = result.json["runs"]
    rules = {rule["id"]: rule for rule in run["tool"]["driver"]["rules"]}
    assert rules["S307"]["properties"] == {"tags": ["security"], "security-severity": "8.0"}
    assert "security-severity" not in rules["F401"]["properties"]
    for rule in rules.values():
        assert all(rule[key]["text"] for key in ("shortDescription", "fullDescription", "help"))
    assert [(each["ruleId"], each["level"]) for each in run["results"]] == [
        *[("S307", "error")] * 2,
        ("F401", "note"),
    ]
    assert run["results"][0]["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "app/src/a%20b.py"},
        "region": {"startLine": 2},
    }


def test_a_change_has_its_new_findings_with_fingerprints_that_outlive_edits(commit, write, review):
    def results():
        return review("sarif", path="src", base="main").json["runs"][0]["results"]

    def fingerprints(found):
        return [each["partialFingerprints"]["primaryLocationLineHash"] for each in found]

    commit({"src/a.py": "exec(input())\n"})
    write("src/a.py", "exec(input())\n" + "eval(input())\n" * 2)
    first = results()
    assert [each["ruleId"] for each in first] == ["S307", "S307"]
    assert first[0]["locations"][0]["physicalLocation"]["artifactLocation"] == {"uri": "src/a.py"}
    assert len(set(fingerprints(first))) == 2
    write("src/a.py", "exec(input())\neval(input(0))\n" + "eval(input())\n" * 2)
    assert fingerprints(results())[1:] == fingerprints(first)
