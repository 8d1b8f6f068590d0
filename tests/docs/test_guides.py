"""The guides for contributors name only files that exist."""

import re

from docs.manual import ROOT, Page


def test_the_reading_path_leads_to_files():
    section = Page("docs/design/architecture.md").sections["Reading path"]
    named = re.findall(r"`([\w/]+\.py)`", section)
    paths = [
        ROOT / ("plugins" if n.startswith("callboard_") else "core/callboard") / n for n in named
    ]

    assert len(paths) > 10
    assert [each for each in paths if not each.is_file()] == []


def test_each_place_for_a_change_exists():
    text = (ROOT / "CONTRIBUTING.md").read_text()
    named = re.findall(r"\b(?:core|plugins|tests|docs)/[\w/.]*[\w/]", text)

    assert len(named) > 10
    assert [each for each in named if not (ROOT / each).exists()] == []
