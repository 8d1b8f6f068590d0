"""With `base`, the review is of what a change brings."""

import os

import pytest

from callboard import CallboardError

OLD = '"""Old."""\nimport os\n\n\ndef _load(text):\n    return eval(text)\n\n\n_HOME = os.curdir\n'
SHELL = 'import os\n\n\ndef _run(command):\n    os.system("ls " + command)\n'


@pytest.fixture
def change(make_board):
    board = make_board()

    def change(**input):
        given = {"path": ".", "base": "main"} | input
        return board.handoff_sync("change-analyser", given)["change"]

    return change


def places(findings):
    return [(each["file"], each["line"], each["rule"]) for each in findings]


def test_a_change_runs_from_the_merge_base_to_the_working_tree(git, commit, write, change, project):
    commit({"old.py": OLD, "gone.py": "exec(input())\n", "same.py": OLD, ".gitignore": "out/\n"})
    commit({"gone.png": b"\0"})
    git("switch", "-c", "topic")
    commit({"committed.py": SHELL})
    git("switch", "main")
    commit({"later_on_main.py": "eval(input())\n"})
    git("switch", "topic")
    write("staged.py", SHELL)
    git("add", "staged.py")
    write("old.py", OLD + "os.system(_HOME)\n")
    write("-ü n\ttracked[1].py", SHELL)
    write("out/ignored.py", SHELL)
    write("node_modules/x/a.py", SHELL)
    write("logo.png", b"\x89PNG\0\1")
    (project / "link.py").symlink_to("old.py")
    (project / "gone.py").unlink()
    (project / "gone.png").unlink()
    os.utime(project / "same.py", (1, 1))
    index = (project / ".git/index").read_bytes()

    found = change()

    assert places(found["security"]) == [
        ("-ü n\ttracked[1].py", 5, "S605"),
        ("committed.py", 5, "S605"),
        ("old.py", 10, "S605"),
        ("staged.py", 5, "S605"),
    ]
    assert places(found["fixed"]) == [("gone.py", 1, "S102")]
    assert {each["file"]: each["reason"] for each in found["skipped"]["security"]} == {
        "gone.png": "deleted, and not readable as text",
        "link.py": "a symbolic link",
        "logo.png": "binary",
        "node_modules/": "installed packages",
    }
    assert "same.py" not in found["files"]
    assert (project / ".git/index").read_bytes() == index


def test_renamed_moved_and_reformatted_code_is_not_new(commit, write, change, project, nested):
    pickled = "def read(data):\n    return pickle.loads(data)\n"
    commit(
        {
            "renamed.py": OLD + nested(8),
            "from.py": f"import pickle\n{pickled}pickle.dumps(1)\n{nested(7, 'deep')}",
            "to.py": "import pickle\npickle.dumps(2)\n",
            "within.py": "exec(input('a'))\nprint(1)\nprint(2)\nprint(3)\n",
            "crlf.py": OLD,
            "name.py": nested(9, "before"),
        }
    )
    (project / "renamed.py").rename(project / "elsewhere.py")
    write("from.py", "import pickle\npickle.dumps(1)\n")
    write("to.py", f"import pickle\npickle.dumps(2)\n{nested(7, 'deep')}{pickled}")
    write(
        "within.py",
        'print(1)\nprint(2)\nprint(3)\nwith open("f"):\n    exec(\n        input("a"),\n    )\n',
    )
    write("crlf.py", OLD.replace("\n", "\r\n").encode())
    write("name.py", nested(9, "after"))

    found = change()

    assert found["files"] == ["elsewhere.py", "from.py", "name.py", "to.py", "within.py"]
    for key in ("security", "quality", "more_complex", "undocumented", "fixed", "documented"):
        assert found[key] == [], key
    assert change(path="to.py")["security"] == []


def test_a_second_copy_is_new_and_a_rewritten_fault_is_not_fixed(commit, write, change):
    line = "eval(input())\n"
    commit({"a.py": f"print(1)\nprint(2)\n{line}", "b.py": "exec(input(1))\n"})
    write("a.py", f"{line}print(1)\nprint(2)\n{line}")
    write("0.py", line)
    write("b.py", "exec(input(2))\n")
    found = change()
    assert places(found["security"]) == [
        ("0.py", 1, "S307"),
        ("a.py", 1, "S307"),
        ("b.py", 1, "S102"),
    ]
    assert found["fixed"] == []


def test_complexity_and_documentation_are_compared(commit, write, change, nested):
    exports = "from ._impl import old\n"
    hidden = "def old(): ...\ndef added(): ...\n"
    commit(
        {
            "a.py": nested(2, "_grows") + nested(8, "_shrinks") + "def told(): ...\n",
            "pkg/__init__.py": exports,
            "pkg/_impl.py": hidden,
        }
    )
    write("a.py", nested(6, "_grows") + nested(1, "_shrinks") + 'def told():\n    """Tell."""\n')
    write("pkg/__init__.py", exports + "from ._impl import added\n")
    found = change()
    assert [(f["name"], f["before"], f["after"]) for f in found["more_complex"]] == [
        ("_grows", 3, 21)
    ]
    assert places(found["quality"]) == [("a.py", 1, "too-complex")]
    assert places(found["fixed"]) == [("a.py", 5, "too-complex")]
    assert [each["name"] for each in found["undocumented"]] == ["pkg.added"]
    assert [each["name"] for each in found["documented"]] == ["a.told"]


def test_a_syntax_error_neither_fixes_nor_brings_what_it_hides(commit, write, change):
    commit({"breaks.py": OLD, "mended.py": OLD + "def (\n"})
    write("breaks.py", OLD + "def (\n")
    write("mended.py", OLD)
    found = change()
    assert places(found["security"] + found["quality"]) == [("breaks.py", 10, "invalid-syntax")]
    assert places(found["fixed"]) == [("mended.py", 10, "invalid-syntax")]


def test_the_code_around_an_old_syntax_error_is_compared(commit, write, change):
    error = "function broken( { ]]\n"
    commit({"a.ts": 'const code = "1";\neval(code);\nnew Function(a);\n' + error})
    write("a.ts", "const code = read();\neval(code);\n" + error)
    found = change()
    assert places(found["security"]) == [("a.ts", 2, "code-injection")]
    assert places(found["fixed"]) == [("a.ts", 3, "code-injection")]
    assert [each["file"] for each in found["skipped"]["security"]] == ["a.ts"]


def test_a_folder_or_a_file_of_a_worktree_narrows_the_review(git, commit, write, review, tmp_path):
    commit({"src/a.py": OLD})
    git("worktree", "add", "-b", "topic", tree := tmp_path / "tree")
    for name in ("src/b.py", "src/c.py", "src2/d.py"):
        write(tree / name, SHELL)
    for path, files in {"src": ["src/b.py", "src/c.py"], "src/c.py": ["src/c.py"]}.items():
        found = review("json", path=tree / path, base="main").json["output"]["change"]
        assert [each["file"] for each in found["security"]] == found["files"] == files


def test_a_base_may_exist_only_on_the_remote(git, commit, change):
    commit({"a.py": OLD})
    git("remote", "add", "origin", ".")
    git("update-ref", "refs/remotes/origin/trunk", "HEAD")
    commit({"b.py": SHELL})
    assert change(base="trunk")["files"] == ["b.py"]


def test_a_base_that_cannot_be_used_is_explained(git, commit, change, project):
    def refusal(**input):
        with pytest.raises(CallboardError) as raised:
            change(**input)
        assert raised.value.code == "VALIDATION_ERROR"
        return str(raised.value)

    assert "no commits yet" in refusal()
    commit({"a.py": OLD})
    assert "no revision 'mian'. Did you mean main?" in refusal(base="mian")
    assert "not a revision" in refusal(base="--output=x")
    assert "not a revision" in refusal(base="main...HEAD")
    git("switch", "-c", "topic")
    commit({"b.py": SHELL})
    for flag in ("--single-branch", "--no-single-branch"):
        git("clone", "--depth=1", flag, project.as_uri(), f"./{flag}")
        assert "fetch-depth: 0" in refusal(path=flag)
    git("switch", "--orphan", "unrelated")
    git("commit", "--allow-empty", "-m", "Start again")
    assert "no history in common" in refusal()


def test_a_folder_outside_git_is_refused(review):
    result = review(base="main")
    assert result.status == 1
    assert "'base' needs a git repository" in result.err


def test_fail_on_counts_only_new_findings_and_the_report_is_still_printed(commit, write, review):
    commit({"a.py": OLD})
    write("a.py", OLD + "import sys\nexec(_HOME)  # nosec\n")
    assert review(base="main", fail_on="medium").status == 0
    result = review(base="main", fail_on="low")
    assert result.status == 1
    assert "**Worst new finding (low):** `a.py:10`" in result.out
    assert "## New, and accepted by a comment\n\n- `a.py:11` (high)" in result.out
    assert "S307" not in result.out
    assert "error: The review fails on 1 new finding (fail_on=low)." in result.err


def test_a_mistyped_base_is_not_to_be_resumed(commit, cli):
    commit({"a.py": OLD})
    result = cli("workflow", "run", "code-review", "--input", "path=.", "--input", "base=mian")
    assert "no revision 'mian'" in result.err
    assert "runs resume" not in result.err
