RISKY = """\
import hashlib, pickle, subprocess
password = "hunter2"
def handle(db, name, blob):
    db.execute(f"SELECT * FROM users WHERE name = '{name}'")
    subprocess.run("ls " + name, shell=True)
    hashlib.md5(blob)
    return pickle.loads(blob)
"""


def found(result):
    return [(each["file"], each["line"], each["rule"]) for each in result["findings"]]


def test_findings_have_a_place_a_rule_and_a_fix_and_the_worst_come_first(scan, write):
    write("app/views.py", RISKY)
    result = scan()
    lines_and_rules = [(4, "S608"), (5, "S602"), (7, "S301"), (2, "S105"), (6, "S324")]
    assert found(result) == [("app/views.py", *each) for each in lines_and_rules]
    assert all(each["fix"] for each in result["findings"])


def test_a_secret_is_not_repeated(scan):
    assert "hunter2" not in str(scan(RISKY))


def test_what_is_ordinary_in_a_test_is_not_reported_there(scan, write):
    code = 'password = "x"\nassert password\neval(password)\n'
    write("tests/helpers.py", code)
    write("app.py", code)
    rules = [(file, rule) for file, _, rule in found(scan())]
    assert [rule for file, rule in rules if file == "app.py"] == ["S307", "S105", "S101"]
    assert [rule for file, rule in rules if file != "app.py"] == ["S307"]
    assert found(scan(path="tests")) == [("helpers.py", 3, "S307")]


def test_an_assert_for_the_type_checker_is_not_reported(scan):
    result = scan("assert user is not None\nassert user.is_admin\n")
    assert found(result) == [("code.py", 2, "S101")]


def test_a_fixed_shell_command_is_a_small_matter(scan):
    result = scan('import os\nos.system("/bin/ls")\nos.system(input())\n')
    assert [(f["line"], f["severity"]) for f in result["findings"]] == [(3, "high"), (2, "low")]


def test_a_waived_finding_is_still_reported(scan):
    result = scan("eval(input())  # nosec\neval(input())\n")
    assert [each["accepted"] for each in result["findings"]] == [True, False]


def test_files_that_were_not_scanned_are_named(scan, write):
    write("app.rb", "eval(x)")
    write("old.py", "print 'hello'")
    write("README.md", "Not code.")
    result = scan()
    assert (result["files"], result["findings"]) == (0, [])
    assert result["skipped"] == [
        {"file": "app.rb", "reason": "no rules for ruby"},
        {"file": "old.py", "reason": "a syntax error at line 1"},
    ]


def test_a_parser_s_token_is_less_suspect_than_a_credential(scan):
    result = scan('token = "lparen"\ntoken = "a1b2c3d4e5f6"\n')
    assert [(f["line"], f["severity"]) for f in result["findings"]] == [(2, "medium"), (1, "low")]
