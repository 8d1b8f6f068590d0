"""The API reference has every public name. The site shows a docstring for each one listed."""

import re
from importlib import import_module

from docs.manual import ROOT
from promises.surface import MODULES

ENTRIES = [
    (name, (page.parent / link).resolve())
    for page in ROOT.glob("docs/**/api/*.md")
    for name, link in re.findall(r"^- \[`([\w.]+)`\]\((.+)\)$", page.read_text(), re.MULTILINE)
]


def test_the_entries_are_the_public_names():
    public = [f"{module}.{name}" for module in MODULES for name in import_module(module).__all__]

    assert sorted(name for name, _ in ENTRIES) == sorted(public)


def test_each_entry_links_to_the_file_that_defines_it():
    def defines(file, name):
        last = name.rpartition(".")[2]
        definition = rf"^((class|def|async def) {last}\b|{last}(:| =))"
        return re.search(definition, file.read_text(), re.MULTILINE)

    assert [name for name, file in ENTRIES if not defines(file, name)] == []
