"""Whatever the manual or the source points at is there."""

import re
import shlex

import pytest

from docs.manual import PAGES, README, ROOT, Page
from docs.reader import find_command

OTHERS = [Page(each) for each in sorted(ROOT.glob("example_plugins/*/README.md"))]


def leads_somewhere(link, start):
    path, _, anchor = link.partition("#")
    target = start.parent / path if path else start
    return target.exists() and (not anchor or anchor in Page(target).anchors)


def test_every_link_leads_to_a_file_and_a_heading():
    links = [(page, link) for page in PAGES + OTHERS for link in page.links]

    assert [(page.name, link) for page, link in links if not leads_somewhere(link, page.path)] == []


def test_every_page_that_the_source_names_is_there():
    files = [
        *ROOT.glob("core/**/*.py"),
        *ROOT.glob("core/**/*.tmpl"),
        *ROOT.glob("plugins/**/*.py"),
    ]
    named = {
        link
        for each in files
        for link in re.findall(r"docs/[\w/-]+\.md(?:#[\w-]+)?", each.read_text())
    }

    assert named
    assert [link for link in named if not leads_somewhere(link, README.path)] == []


def test_the_index_lists_every_page_once():
    index = Page("docs/index.md")
    rows = re.findall(r"^\| \[.+?\]\((\w.+?)\)", index.text, re.MULTILINE)
    pages = {each.resolve() for each in ROOT.glob("docs/**/*.md")} - {index.path}

    assert sorted(index.path.parent / each for each in rows) == sorted(pages)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_in_the_prose_have_the_flags_that_they_are_given(page):
    for span in page.code_spans:
        if span.startswith("callboard "):
            command, rest = find_command(shlex.split(span)[1:])
            flags = {flag for each in command.params for flag in (*each.opts, *each.secondary_opts)}

            assert {word for word in rest if word.startswith("--")} <= {*flags, "--help"}, span


def test_no_page_installs_callboard_by_name():
    # It is on no package index, so that name could be anybody's.
    by_name = re.compile(r"""pip install (-\S+ )*['"]?callboard""")

    assert [page.name for page in PAGES + OTHERS if by_name.search(page.text)] == []
