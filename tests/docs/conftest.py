import importlib

import pytest

from docs.manual import Page


@pytest.fixture
def textkit(install):
    """Install the plugin that the examples of docs/reference/hooks.md make up."""
    source = "\n".join(
        ["from callboard import *", *Page("docs/reference/hooks.md").written_in("python")]
    )
    install("textkit", source, distribution="callboard-textkit")
    return importlib.import_module("callboard_textkit")
