import os

import pytest

from callboard import PermissionDeniedError, ValidationError

MARK = "eval(input())\n"


def read(result):
    return sorted(each["file"] for each in result["findings"])


def skipped(result):
    return {each["file"]: each["reason"] for each in result["skipped"]}


def test_nested_gitignores_and_those_above_are_honoured(scan, write):
    write(".gitignore", "*_gen.py\n/src/build/\n/top.py\n!\n")
    write("src/deep/.gitignore", "!kept_gen.py\nlocal.py\n")
    kept = ["deep/build/a.py", "deep/kept_gen.py", "local.py", "top.py"]
    for path in [*kept, "a_gen.py", "build/a.py", "deep/local.py", "deep/b_gen.py"]:
        write(f"src/{path}", MARK)
    assert read(scan(path="src")) == kept


def test_a_folder_that_is_let_back_in_keeps_the_outer_rules(scan, write):
    write(".gitignore", "*_gen.py\nlib/\n")
    write("src/.gitignore", "!lib/\n")
    write("src/lib/a.py", MARK)
    write("src/lib/a_gen.py", MARK)
    assert read(scan()) == ["src/lib/a.py"]


def test_an_ignored_folder_or_file_is_read_when_it_is_named(scan, write):
    write(".venv/.gitignore", "*\n")
    write(".venv/lib/pkg/a.py", MARK)
    assert read(scan()) == []
    assert read(scan(path=".venv/lib/pkg")) == read(scan(path=".venv/lib/pkg/a.py")) == ["a.py"]


def test_installed_packages_are_named_and_left(scan, write):
    for path in ("env/pyvenv.cfg", "env/a.py", "node_modules/a.py", ".git/hooks/a.py"):
        write(path, MARK)
    result = scan()
    assert (read(result), list(skipped(result))) == ([], ["env/", "node_modules/"])


def test_links_cannot_leave_the_grant(scan, write, project, tmp_path):
    outside = write(tmp_path / "outside/secret.py", MARK)
    (project / "file.py").symlink_to(outside)
    (project / "folder").symlink_to(outside.parent)
    (project / ".gitignore").symlink_to(outside)
    result = scan()
    assert read(result) == []
    reason = "outside what this run may read"
    assert skipped(result) == dict.fromkeys([".gitignore", "file.py", "folder/"], reason)
    with pytest.raises(PermissionDeniedError):
        scan(path="folder")


def test_links_inside_the_folder_neither_repeat_nor_loop(scan, write, project):
    (project / "twin.py").symlink_to(write("a.py", MARK))
    (project / "loop").symlink_to(project)
    (project / "broken.py").symlink_to("nowhere.py")
    result = scan()
    assert (read(result), skipped(result)) == (["a.py"], {"broken.py": "a broken link"})


@pytest.mark.parametrize(
    "content",
    [
        "# é\nx = 1\neval(x)\n".encode("utf-8-sig"),
        "# é\r\nx = 1\r\neval(x)\r\n".encode("utf-16"),
        "# é\rx = 1\reval(x)\r".encode("cp1252"),
        "# coding: shift_jis\n表 = '表'\neval(表)\n".encode("shift_jis"),
        b"# coding: hex\nx = 1\neval(x)\n",
    ],
)
def test_other_encodings_keep_their_line_numbers(scan, document, write, content):
    write("a.py", content)
    assert [each["line"] for each in scan()["findings"]] == [3]
    assert document()["skipped"] == []


def test_what_cannot_be_read_is_named_with_why(score, write, project):
    write("binary.py", bytes(range(256)))
    write("huge.py", b"x = 1\n" * 200_000)
    write("bundle.js", "var a=1;" * 2000)
    write("run.sh", "ls")
    write("logo.png", b"\x89PNG\0")
    os.mkfifo(project / "pipe.py")
    assert skipped(score()) == {
        "binary.py": "binary",
        "bundle.js": "minified",
        "huge.py": "larger than 1 MB",
        "pipe.py": "not a regular file",
        "run.sh": "bash is not measured",
    }


def test_a_file_that_defeats_an_analyser_costs_only_itself(make_board, write):
    write("chain.py", f"x = {'1 + ' * 100_000}1\n")
    write("deep.js", "function f() {\n" * 3000)
    write(os.fsdecode(b"caf\xe9.py"), MARK)
    output = make_board().run_workflow_sync("code-review", {"path": "."}).result()
    assert list(skipped(output["quality"])) == ["chain.py", "deep.js"]
    assert read(output["security"]) == [r"caf\udce9.py"]


def test_language_picks_files_in_a_folder_and_names_a_lone_file(score, scan, write):
    write("a.py", MARK)
    write("a.go", "package a")
    write("script", MARK)
    assert (score()["files"], score(language="go")["files"]) == (2, 1)
    assert read(scan(path="script", language="py")) == ["script"]
    assert "give 'language'" in skipped(scan(path="script"))["script"]


def test_a_script_is_known_by_its_first_line(scan, write):
    write("bin/deploy", f"#!/usr/bin/env python3\n{MARK}")
    write("bin/build", "#!/bin/sh\nmake\n")
    write("LICENSE", MARK)
    result = scan()
    assert (read(result), skipped(result)) == (["bin/deploy"], {"bin/build": "no rules for bash"})


def test_nothing_is_run_obeyed_or_written(make_board, write, project, monkeypatch):
    write("ruff.toml", 'fix = true\nexclude = ["*.py"]\nlint.ignore = ["ALL"]\n')
    for name in ("ruff.py", "lizard.py", "pkg/__init__.py", "pkg/a.py"):
        write(name, "import os\nopen('ran', 'w')\n")
    monkeypatch.setenv("RUFF_OUTPUT_FILE", str(project / "out"))

    def files():
        return {path: path.is_file() and path.read_bytes() for path in project.rglob("*")}

    before = files()
    output = make_board().run_workflow_sync("code-review", {"path": "."}).result()
    assert read(output["quality"]) == ["lizard.py", "pkg/a.py", "ruff.py"]
    assert files() == before


@pytest.mark.parametrize(
    ("input", "said"),
    [
        ({}, "Give either"),
        ({"code": "x"}, "Give either"),
        ({"code": "x", "language": "python", "path": "."}, "Give either"),
        ({"code": "x", "language": "pyhton"}, "Did you mean python"),
        ({"path": "nowhere"}, "no file or folder 'nowhere'"),
    ],
)
def test_bad_input_says_what_to_give(make_board, input, said):
    with pytest.raises(ValidationError, match=said):
        make_board().handoff_sync("clean-code-scorer", input)
