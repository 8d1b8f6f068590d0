"""A `[[sources]]` table of the type `git`, validated."""

from __future__ import annotations

import hashlib
import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from callboard import Environment, RemoteSource, ValidationError
from callboard.names import did_you_mean

LOCK_NAME = "callboard.lock"
DEFAULT_TIMEOUT = 60
_KEYS = ("url", "rev", "path", "exclude")
_URL = re.compile(
    r"(?P<scheme>https?|ssh|git|file)://(?:(?P<user>[^/]*)@)?"
    r"(?P<place>(?:(?:\w[\w.-]*|\[[\w:.]+\])(?::\d+)?)?(?:/[^?#]*)?)(?:[?#].*)?"
)
_SCP_LIKE = re.compile(r"(\w[\w.+-]*@)?\w[\w.-]+:(?![:-]|//)[^@]+")
_LOCAL_PATH = re.compile(r"(?!-)([A-Za-z]:)?([^:]+|[^:/]*/.*)")
_REVISION = re.compile(r"(?!.*(\.\.|@\{))\w[^\s~^:?*\[\\]*")


@dataclass(frozen=True)
class GitSource:
    """Where a repository is, and which revision of it is wanted.

    Attributes:
        id: The source's id.
        url: The address without credentials. Only this form is shown or stored.
        rev: A tag, a branch or a commit. `HEAD` is the repository's default branch.
        address: What git is given: the address with its credentials, or an absolute path.
        lock_file: The lock beside the settings that name the source.
        cache: The folder of this repository's checkouts, which all projects share.
        timeout: How many seconds one git command may take.
    """

    id: str
    url: str
    rev: str
    address: str = field(repr=False)
    lock_file: Path
    cache: Path
    timeout: float

    @classmethod
    def read(cls, table: RemoteSource, environment: Environment) -> GitSource:
        """Validate a table, or raise a `ValidationError` that says where the mistake is."""

        def mistake(problem: str, fix: str | None) -> ValidationError:
            message, origin = f"The source {table.id} {problem}.", table.origin
            return ValidationError(message, fix=fix, path=origin.path, line=origin.line)

        if unknown := next((key for key in table.options if key not in _KEYS), None):
            fix = did_you_mean(unknown, _KEYS, "Name a tag, a branch or a commit with 'rev'.")
            raise mistake(f"has the unknown key '{unknown}'", fix)
        if next(each for each in environment.settings.remotes if each.id == table.id) is not table:
            raise mistake("has the same id as another", 'Give it its own, with id = "...".')
        written, rev = table.options.get("url"), table.options.get("rev", "HEAD")
        if not isinstance(written, str) or not (url := _without_credentials(written)):
            fix = "Set url to an https, ssh, git or file address, to user@host:path, or to a path."
            raise mistake("has no valid url", fix)
        if not (isinstance(rev, str) and rev.isprintable() and _REVISION.fullmatch(rev)):
            fix = 'Name a tag, a branch or a commit, in quotes: rev = "v3".'
            raise mistake(f"cannot have the rev {rev!r}", fix)

        folder, address, identity = Path(table.origin.path).parent, written, url
        if not (_URL.fullmatch(written) or _SCP_LIKE.fullmatch(written)):
            address = identity = os.path.abspath(folder / os.path.expanduser(written))
        # By address too, so that a lock cannot name a commit of a repository that is not trusted.
        cache = (
            environment.cache_folder / "git" / hashlib.sha256(identity.encode()).hexdigest()[:16]
        )
        timeout = table.timeout if table.has_timeout else DEFAULT_TIMEOUT
        return cls(table.id, url, rev, address, folder / LOCK_NAME, cache, timeout)

    def hide_credentials(self, text: str) -> str:
        """Remove the address's credentials from what git printed."""
        text = re.sub(r"(?<=://)[^/\s]*@", "", text.replace(self.address, self.url))
        query = self.address.partition("?")[2]
        return text.replace(f"?{query}", "") if query else text


def _without_credentials(url: str) -> str | None:
    """Return None for anything that git could take for an option or a helper program."""
    if not url.isprintable():
        return None
    if parts := _URL.fullmatch(url):
        # Over ssh the user's name is part of the address. Over http it may be a token.
        user = (parts["user"] or "").partition(":")[0] if parts["scheme"] == "ssh" else ""
        public = f"{parts['scheme']}://{user and f'{user}@'}{parts['place']}"
        return public if parts["place"] and not user.startswith("-") else None
    return url if _SCP_LIKE.fullmatch(url) or _LOCAL_PATH.fullmatch(url) else None
