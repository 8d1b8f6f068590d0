"""Shortens the paths of a git source's cached files, for people to read."""

from __future__ import annotations

import re

_CHECKOUT = re.compile(
    r".*[/\\]git[/\\][0-9a-f]{16}[/\\](?P<commit>[0-9a-f]{7})[0-9a-f]{33,57}"
    r"[/\\]files[/\\](?P<repository>[^/\\]+)"
)


def short_path(path: str) -> str:
    """Return a cached file's path as `repository@commit/path`, and any other as it is."""
    return _CHECKOUT.sub(r"\g<repository>@\g<commit>", path)
