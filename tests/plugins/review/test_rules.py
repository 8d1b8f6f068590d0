from pathlib import Path

import pytest

from callboard_review.codebase import Codebase
from callboard_review.languages import suffix_of
from callboard_review.rules import matching
from callboard_review.security import scan as scan_codebase
from callboard_review.source import Source

WRAPPERS = {
    "csharp": "%s\nclass A { async void F() { %s } }",
    "go": "package a\n%s\nfunc f() { %s }\n",
    "java": "%s\nclass A { void f() { %s } }",
    "javascript": "%s\n%s",
    "rust": "%s\nfn f() { %s }",
}


def read_cases():
    cases = {}
    for line in Path(__file__).with_name("rule_cases.txt").read_text("utf-8").splitlines():
        if line.startswith("["):
            group = cases[tuple(line[1:-1].split())] = {"+": [], "-": []}
        elif line.startswith(("+", "-")):
            group[line[0]].append(line[2:])
    return cases


CASES = read_cases()


def scan_text(text, language="javascript"):
    return scan_codebase(Codebase(sources=[Source(f"a{suffix_of(language)}", language, text)]))


@pytest.mark.parametrize(("language", "rule"), CASES)
def test_a_rule_fires_on_its_cases_and_on_no_others(language, rule):
    wrong = []
    for dialect in [language, "typescript"] if language == "javascript" else [language]:
        for sign, expected in (("+", [rule]), ("-", [])):
            for case in CASES[language, rule][sign]:
                result = scan_text(WRAPPERS[language] % case.rpartition(" ¶ ")[::2], dialect)
                if [each.rule for each in result.findings] != expected or result.skipped:
                    wrong.append(f"{sign} {case}")
                assert "hunter2" not in str(result)
    assert not wrong


def test_every_rule_has_a_case_that_fires_and_one_that_does_not():
    languages = [file.stem for file in Path(matching.__file__).parent.glob("*.yaml")]
    rules = {(language, rule) for language in languages for rule in matching.load_rules(language)}
    assert rules == {key for key, group in CASES.items() if group["+"] and group["-"]}


def test_each_suffix_is_read_and_what_is_not_read_is_named(scan, write):
    for suffix in ("cjs", "mjs", "mts", "ts"):
        write(f"a.{suffix}", "eval(a)")
    write("b.jsx", "<b onClick={() => eval(a)} />")
    write("b.tsx", "const b = (a: string) => <b>{eval(a)}</b>")
    write("broken.js", "eval(a)\n) ) class {")
    write("bundle.js", "\n" * 100 + "eval(a);" * 3000 + "\n" * 100)
    write("c.rb", "eval(a)")
    write("d.test.js", "const password = 'hunter2'")
    result = scan()
    files = ["a.cjs", "a.mjs", "a.mts", "a.ts", "b.jsx", "b.tsx", "broken.js"]
    assert [each["file"] for each in result["findings"]] == files
    assert {each["file"]: each["reason"] for each in result["skipped"]} == {
        "broken.js": "the code around a syntax error at line 2",
        "bundle.js": "minified, or has a line of over 20,000 characters",
        "c.rb": "no rules for ruby",
    }


def test_a_comment_waives_a_rule_on_its_own_line():
    lines = {
        "eval(a) // nosec": True,
        "eval(a) /* noqa: weak-hash, code-injection */": True,
        "eval(a) // nosec weak-hash": False,
        "eval(a + '// nosec')": False,
        "eval(a)": False,
    }
    assert [each.accepted for each in scan_text("\n".join(lines)).findings] == [*lines.values()]


def test_a_constant_may_be_declared_below_its_use():
    code = 'package a\nfunc f() { db.Query("SELECT * FROM " + table) }\n'
    assert scan_text(code, "go").findings
    assert not scan_text(code + 'const table = "t"\n', "go").findings


def test_a_rust_test_module_may_have_made_up_passwords():
    line = 'const PASSWORD: &str = "hunter2";\n'
    findings = scan_text(f"{line}#[cfg(test)]\nmod tests {{\n{line}}}", "rust").findings
    assert [each.line for each in findings] == [1]


@pytest.mark.parametrize(
    "code",
    [
        "f(() => {\n" * 2000 + "eval(a)" + "})\n" * 2000,
        "eval(" + "'x' +\n" * 5000 + "a)",
        "let s = 'x' + a;\n" + "s = s + s;\n" * 200 + "eval(s)",
    ],
    ids=["nested", "long", "doubling"],
)
def test_depth_and_length_hide_nothing(code):
    assert [each.rule for each in scan_text(code).findings] == ["code-injection"]
