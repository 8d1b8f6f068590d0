"""Writes SARIF 2.1.0 as GitHub's code scanning reads it."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from callboard import __version__
from callboard.names import printable


def log(tool: str, rules: Sequence[Mapping[str, Any]], **run: Any) -> str:
    """Return a log of one run, whose other properties, such as `results`, are `run`."""
    run = {"tool": {"driver": {"name": tool, "version": __version__, "rules": rules}}, **run}
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}, indent=2)


def escape(text: str) -> str:
    """Escape a message, in which brackets make links and braces make placeholders."""
    return re.sub(r"[\\\[\]]", r"\\\g<0>", printable(text)).replace("{", "{{").replace("}", "}}")


def repository_root(folder: Path, default: Path | None = None) -> Path:
    """Return the root from which code scanning takes paths, or else `default` or the folder."""
    roots = (each for each in (folder, *folder.parents) if (each / ".git").exists())
    return next(roots, default or folder)


def uri(path: Path, root: Path) -> str:
    """Return a path as a URI, which is relative if the path is under `root`."""
    path = Path(os.path.abspath(path))
    if not path.is_relative_to(root):
        return path.as_uri()
    return quote(os.fsencode(path.relative_to(root).as_posix()))  # A name need not be UTF-8.
