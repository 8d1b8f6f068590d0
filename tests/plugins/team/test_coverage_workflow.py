import venv

import pytest

from callboard.testing import ToolCall

GRADES = """
def grade(score):
    if score < 0:
        raise ValueError(score)
    if score < 50:
        note = "fail"
        return note
    return "pass"
"""
PASSES = "from grades import grade\n\ndef test_pass():\n    assert grade(70) == 'pass'\n"
FAILS = "from grades import grade\n\ndef test_fail():\n    assert grade(10) == 'fail'\n"


@pytest.fixture
def improve(cli, scripted_model):
    run = ("workflow", "run", "test-coverage", "--allow", "write,exec", "--format", "json")
    return lambda *arguments: cli(*run, *arguments).json


@pytest.fixture
def measure(cli):
    run = ("run", "--agent", "coverage-meter", "--allow", "exec", "--format", "json")
    return lambda *arguments: cli(*run, *arguments).json


def test_it_raises_the_measured_coverage_and_leaves_only_tests(
    improve, scripted_model, write, tree
):
    write("grades.py", GRADES)
    write("tests/test_pass.py", PASSES)
    write("small.py", "X = 1\n")
    files = tree()
    tests = ToolCall("write_file", {"path": "tests/test_fail.py", "content": FAILS})
    cheat = ToolCall("write_file", {"path": "grades.py", "content": ""})
    scripted_model.reply([cheat, tests], "Covered a failing grade.", "Approve.")
    run = improve("--input", "files=1")
    assert run["output"] == {
        "before": 50.0,
        "after": 75.0,
        "gaps": [
            {"file": "grades.py", "percent": 85.7, "lines": "3"},
            {"file": "small.py", "percent": 0.0, "lines": "1"},
        ],
        "review": "Approve.",
    }, run["error"]
    assert "grades.py. No test runs these lines: 3, 5-6." in scripted_model.requests[0].prompt
    assert "ruled out" in scripted_model.requests[1].tool_results[0]
    assert "Covered a failing grade." in scripted_model.requests[-1].prompt
    assert tree() == files | {"tests/test_fail.py"}


def test_with_no_gap_no_model_is_asked(improve, scripted_model, write):
    write("grades.py", "def grade(score):\n    return 'pass'\n")
    write("untested.py", "X = 1\n")
    write("tests/test_pass.py", PASSES)
    output = improve("--input", "path=grades.py")["output"]
    assert output == {
        "before": 100.0,
        "after": 100.0,
        "gaps": [],
        "review": "Every statement was covered already.",
    }
    assert not scripted_model.requests


def test_tests_that_fail_already_stop_it_before_any_token(improve, scripted_model, shop):
    assert "The tests fail" in improve()["error"]["message"]
    assert not scripted_model.requests


def test_a_project_without_tests_measures_nothing_covered(measure, write):
    write("src/school/grades.py", GRADES)
    output = measure()["output"]
    assert output["gaps"] == [{"file": "src/school/grades.py", "percent": 0.0, "lines": "1-7"}]


def test_the_projects_own_interpreter_is_used_though_it_lacks_coverage(measure, write, project):
    venv.create(project / ".venv", symlinks=True)
    write("src/grades.py", GRADES)
    write("src/generated.py", "X = 1\n")
    write(".coveragerc", "[report]\nfail_under = 99\nomit = src/generated.py\n")
    write(
        "tests/test_grades.py",
        """
        import os, sys, unittest
        from grades import grade

        class Grades(unittest.TestCase):
            def test_pass(self):
                self.assertTrue(os.path.samefile(sys.prefix, ".venv"))
                self.assertEqual(grade(70), "pass")
        """,
    )
    run = measure()
    assert run["status"] == "succeeded", run["error"]
    assert (run["output"]["statements"], run["output"]["missing"]) == (7, 3)


def test_a_path_with_no_python_is_refused(measure, write):
    write("grades.py", GRADES)
    assert "no Python code to measure" in measure("--input", "path=nowhere")["error"]["message"]
