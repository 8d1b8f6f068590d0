"""One file of a source, as its provider sees it."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from callboard.catalog.agent import Agent, with_labels
from callboard.catalog.redaction import strip_secrets
from callboard.catalog.sources import UserFolders
from callboard.diagnostics import Diagnostic
from callboard.errors import CallboardError
from callboard.limits import Limits
from callboard.parsing.data import parse_data
from callboard.parsing.document import Document
from callboard.parsing.fields import Fields
from callboard.parsing.labels import AUDIENCES, read_labels
from callboard.parsing.typos import misspelt_tools
from callboard.parsing.vocabulary import Vocabulary
from callboard.stamps import Stamp, stamp

_README = re.compile(r"readme([._-][a-z]{2}([_-][a-z]{2,4})?)?\.\w+")

TrustCheck = Callable[[Path, bool], None]
"""Takes a path and whether a file's content named it. Raises if it needs trust that it lacks."""


class ReadOptions(NamedTuple):
    """What a file shares with its companions. `scopes` is where tools keep their settings."""

    limits: Limits
    vocabulary: Vocabulary
    scopes: tuple[UserFolders, Sequence[Path]] | None
    namespace: str | None = None


class SourceFile:
    """A file that a `FileProvider` is offered. It is read and parsed once, on first use.

    `document`, `text` and `header_keys` raise a `CallboardError` if the file cannot be read;
    `data`, `fields` and `body` also do if it cannot be parsed.

    Attributes:
        path: The file's absolute path.
        root: The tool's default folder that holds the file, or else the source's folder.
        tool: The name of the provider whose default location holds the file, if any.
        namespace: The id of the `FoundSource` that holds it, if it is read as part of one.
        name: The file's name, in lower case.
        format: The name of the provider that won the file. Empty while providers claim it.
        stamps: The state of each file that the result depends on, for the cache.
        documents: This file and its companions, as far as they have been read.
    """

    def __init__(
        self,
        path: Path,
        root: Path,
        tool: str | None,
        options: ReadOptions,
        check_trust: TrustCheck,
    ) -> None:
        self.path = path
        self.root = root
        self.tool = tool
        self.namespace = options.namespace
        self.name = path.name.lower()
        self.format = ""
        self.stamps: dict[str, Stamp] = {str(path): stamp(path)}
        self.documents: list[Document] = []
        self._options = options
        self._check_trust = check_trust

    @cached_property
    def document(self) -> Document:
        """The file's text, and the warnings from reading it."""
        self.documents.append(document := Document.open(self.path, self._options.limits))
        document.vocabulary = self._options.vocabulary
        return document

    @property
    def text(self) -> str:
        """The whole text, with line feeds for line ends."""
        return self.document.text

    @property
    def data(self) -> Any:
        """The value of a data file, or the header of a Markdown file: None without one."""
        self._parse()
        return self.document.data

    @cached_property
    def fields(self) -> Fields:
        """`data` as a mapping with typed getters."""
        return Fields(self.document, self.data)

    @property
    def body(self) -> str:
        """The text of a Markdown file below its header."""
        return self._parse().strip()

    @cached_property
    def header_keys(self) -> frozenset[str] | None:
        """The lower-case keys of a Markdown header, even a broken one. None without a header."""
        from callboard.parsing.front_matter import header_keys

        return header_keys(self.text)

    @property
    def is_readme(self) -> bool:
        """Whether it is a README, in any language."""
        return bool(_README.fullmatch(self.name))

    def companion(self, path: str | Path, *, named: bool = False) -> SourceFile | None:
        """Return another file that this one's agents depend on, or None if it does not exist.

        The cached result is dropped when that file changes, appears or disappears.

        Args:
            path: Relative to this file's folder. Its last part matches in any letter case.
            named: Set it when this file's content chose the path, so that a path outside the
                source requires trust.

        Raises:
            PermissionDeniedError: The path leaves the project, and the user has not trusted it.
        """
        wanted = Path(os.path.normpath(self.path.parent / path))
        if "\0" in str(wanted):
            return None
        self._check_trust(wanted, named)
        self.stamps[str(wanted)] = stamp(wanted)
        if not os.path.isfile(wanted):
            self.stamps[str(wanted.parent)] = stamp(wanted.parent)
            names = sorted(os.listdir(wanted.parent)) if os.path.isdir(wanted.parent) else []
            other = next((n for n in names if n.lower() == wanted.name.lower()), wanted.name)
            if not os.path.isfile(wanted := wanted.parent / other):
                return None
            self._check_trust(wanted, named)
            self.stamps[str(wanted)] = stamp(wanted)
        return self._related(wanted, self._check_trust)

    def settings(self, user: Sequence[str], project: Sequence[str]) -> Iterator[SourceFile]:
        """Yield the tool's own settings files that exist: the user's, then the project's.

        Outside the tool's default locations, all the paths are relative to the folder that
        holds the tool's folder, or else to this file's folder.

        Args:
            user: Paths relative to the user's home.
            project: Paths relative to the project.
        """
        checks: dict[Path, TrustCheck]
        if self._options.scopes:
            home, bases = self._options.scopes
            # The project did not choose the files in the user's home, so they need no trust.
            checks = {each: _allow_any_path for path in user for each in home.paths(path)}
        else:
            nearest = self.root.parents[:2] if self.tool else [self.path.parent]
            hidden = (folder.parent for folder in nearest if folder.name.startswith("."))
            bases, checks, project = [next(hidden, self.path.parent)], {}, [*user, *project]
        checks |= {base / path: self._check_trust for base in bases for path in project}
        for path, check_trust in checks.items():
            self.stamps[str(path)] = self.stamps.get(str(path)) or stamp(path)
            if self.stamps[str(path)]:
                check_trust(path, False)
                yield self._related(path, check_trust)

    def agent(self, fields: Fields | None = None, /, **values: Any) -> Agent:
        """Build an agent that this file defines.

        Args:
            fields: The agent's mapping in the file. Callboard's own keys in it (capabilities,
                tags, visibility and so on) are applied, and its unread keys are kept in `extra`.
            **values: Arguments of `Agent`. `format`, `path` and `line` are filled in.

        Raises:
            ValidationError: A value or one of Callboard's own keys is invalid.
        """
        values = {"format": self.format, "path": str(self.path)} | values
        if fields is None:
            return Agent(**values)
        fields.respell("visibility", "status", "tags")
        labels = read_labels(fields)
        tagged = {tag.lower() for tag in labels.get("tags", ())}.intersection(AUDIENCES)
        if tagged and tagged != set(labels.pop("audience", tagged)):
            message = "The visibility and the tags disagree; the tags count."
            fields.warn("visibility", "bad-value", message, "Remove 'visibility'.")
        if values.get("status") == "inactive":
            labels.pop("status", None)  # The tool's own off switch always holds.
        if denied := values.get("denied_tools"):
            values["denied_tools"] = [*denied, *_corrected_denials(fields, denied)]
        extra = strip_secrets(fields, fields.rest() | dict(values.pop("extra", {})))
        return with_labels(Agent(**{"line": fields.line(), "extra": extra, **values}), labels)

    def report(self, error: CallboardError) -> None:
        """Record the error of one entry, so that the file's other agents can still be read."""
        self.document.diagnostics.append(diagnostic_of(error, str(self.path)))

    @property
    def diagnostics(self) -> list[Diagnostic]:
        """The problems found so far in the file and its companions."""
        return [found for document in self.documents for found in document.diagnostics]

    def _related(self, path: Path, check_trust: TrustCheck) -> SourceFile:
        other = SourceFile(path, self.root, self.tool, self._options, check_trust)
        other.format, other.stamps, other.documents = self.format, self.stamps, self.documents
        return other

    @cached_property
    def _body(self) -> str | CallboardError:
        try:
            if self.name.endswith((".md", ".markdown")):
                from callboard.parsing.front_matter import parse_header

                return parse_header(self.document)
            parse_data(self.document)
        except CallboardError as error:
            return error
        return ""

    def _parse(self) -> str:
        if isinstance(self._body, CallboardError):
            raise self._body
        return self._body


def diagnostic_of(error: CallboardError, path: str) -> Diagnostic:
    """Turn the error of a file, or of one of its entries, into a diagnostic."""
    codes = {"PERMISSION_DENIED": "untrusted", "LIMIT_EXCEEDED": "limit"}
    return error.to_diagnostic(codes.get(error.code, "unreadable"), path)


def _corrected_denials(fields: Fields, denied: Sequence[str]) -> Iterator[str]:
    """Yield the intended rule for each misspelt denial, which would otherwise deny nothing."""
    vocabulary = fields.document.vocabulary
    for written, intended in misspelt_tools(denied, vocabulary):
        key = next((key for key in vocabulary.denial_keys if key in fields), None)
        message = f"No tool is called '{written}', so '{intended}' is denied too."
        fields.warn(key, "repaired", message, f"Write '{intended}'.")
        yield intended


def _allow_any_path(path: Path, named: bool) -> None:
    """Require no trust, for the user's own files."""
