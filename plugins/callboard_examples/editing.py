"""Changes `callboard.examples.yaml`, and keeps its comments and all that people wrote in it.

ruamel.yaml attaches a comment to the value above it. So new keys and items go first, and the
last key of `generated` is never replaced: a comment then stays above the entry that it is about.
"""

from __future__ import annotations

import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from filelock import FileLock
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.error import YAMLError
from ruamel.yaml.scalarstring import DoubleQuotedScalarString as Quoted
from typing_extensions import override

from callboard import Agent, Environment, OperationError, PermissionDeniedError, ValidationError
from callboard.names import printable
from callboard.reading import Document
from callboard.storage import write_atomically
from callboard_contracts.examples import Examples
from callboard_examples.staleness import FILE_NAME, digest_of
from callboard_examples.writer import EXAMPLE_CHARACTERS

_VERSION = 1
_HEADER = """\
# Requests that each agent should get. Review this file, and commit it.
# People write `examples`. A model wrote those under `generated`.
"""
_LOCK_SECONDS = 30


class Generated(NamedTuple):
    """What a model wrote for one agent, and the digest of the profile that it was given."""

    examples: Sequence[str]
    model: str
    digest: str


class ExamplesEditor(Examples):
    """Edits one project's file. Each edit reads it afresh, under a lock."""

    def __init__(self, environment: Environment) -> None:
        self.path = environment.project / FILE_NAME
        self._environment = environment

    @override
    def add(self, agent: Agent, task: str) -> bool:
        if not (task := _one_line(task)):
            raise ValidationError("The example is empty.", fix="Give a task, in a user's words.")
        if len(task) > EXAMPLE_CHARACTERS:
            message = (
                f"The example has {len(task):,} characters, and the limit is {EXAMPLE_CHARACTERS}."
            )
            raise ValidationError(message, fix="Keep the sentence that says what is wanted.")
        with self._agents() as agents:
            return self._add(self._child(agents, agent.id, CommentedMap, last=True), task)

    def replace_generated(self, written: Mapping[str, Generated]) -> None:
        """Replace what a model wrote for some agents, by id."""
        with self._agents() as agents:
            for id, generated in written.items():
                self._replace(self._child(agents, id, CommentedMap, last=True), generated)

    def require_editable(self) -> None:
        """Raise now if an edit would, before a model has been paid."""
        self._load()

    def _add(self, entry: CommentedMap, task: str) -> bool:
        own = self._child(entry, "examples", CommentedSeq)
        if is_new := task not in own:
            own.insert(0, Quoted(task))
        return is_new

    def _replace(self, entry: CommentedMap, new: Generated) -> None:
        block = self._child(entry, "generated", CommentedMap)
        old = self._child(block, "examples", CommentedSeq)
        # An example that a reviewer added or reworded here is a person's from now on.
        checksums = str(block.get("checksums") or "").split()
        for text in reversed(old):
            if text is not None and digest_of(str(text)) not in checksums:
                self._add(entry, str(text))
        comments = [each.value for tokens in old.ca.items.values() for each in tokens if each]
        texts = [*map(_one_line, new.examples)]
        block["examples"] = CommentedSeq(map(Quoted, texts))
        if lines := [line.strip() for line in "\n".join(comments).splitlines() if line.strip()]:
            block.yaml_set_comment_before_after_key(
                "model", "\n".join(c[1:].strip() for c in lines), 6
            )
        block["model"], block["digest"] = new.model, Quoted(new.digest)
        block["checksums"] = Quoted(" ".join(map(digest_of, texts)))

    def _child(self, parent: CommentedMap, key: str, kind: type[Any], *, last: bool = False) -> Any:
        """Return the mapping or list under a key, which is added if it is missing."""
        if key not in parent:
            parent.insert(len(parent) if last else 0, key, kind())
        elif parent[key] is None:
            parent[key] = kind()
        elif kind is CommentedSeq and isinstance(parent[key], str):
            parent[key] = kind([parent[key]])
        elif not isinstance(parent[key], kind):
            message = f"'{key}' must be a {'list' if kind is CommentedSeq else 'mapping'}."
            line = parent.lc.key(key)[0] + 1
            raise ValidationError(message, fix="Mend it by hand.", path=self.path, line=line)
        return parent[key]

    @contextmanager
    def _agents(self) -> Iterator[CommentedMap]:
        """Yield the file's `agents`, and then write the file."""
        lock = self._environment.cache_folder / f"examples-{digest_of(str(self.path))}.lock"
        try:
            with FileLock(lock, timeout=_LOCK_SECONDS):
                head, data = self._load()
                yield self._child(data, "agents", CommentedMap, last=True)
                _yaml().dump(data, stream := io.StringIO())
                content, limits = (head + stream.getvalue()).encode(), self._environment.limits
                if len(content) > limits.file_bytes:
                    raise limits.exceeded("file_bytes", "The new file", str(self.path))
                write_atomically(self.path.resolve(), content)
        except OSError as error:
            message = f"The file cannot be written: {error.strerror or 'it is locked'}."
            raise OperationError(message, fix="Make it writable.", path=self.path) from error

    def _load(self) -> tuple[str, CommentedMap]:
        """Return any comments that the file's data does not hold, and the data."""
        if not self.path.resolve().is_relative_to(self._environment.project):
            raise PermissionDeniedError(
                "It is a link out of the project.", fix="Edit it by hand.", path=self.path
            )
        limits = self._environment.limits
        text = Document.open(self.path, limits).text if self.path.exists() else _HEADER
        try:
            data = _yaml().load(text)
        except (YAMLError, ValueError, RecursionError) as error:
            mark, fix = getattr(error, "problem_mark", None), "Mend it by hand; it was not changed."
            message = f"The file is not valid YAML: {getattr(error, 'problem', error)}."
            raise ValidationError(
                message, fix=fix, path=self.path, line=mark and mark.line + 1
            ) from error
        if data is None:
            return text.strip() and f"{text.rstrip()}\n", CommentedMap(version=_VERSION)
        if not isinstance(data, CommentedMap) or data.get("version", _VERSION) != _VERSION:
            message = f"The file is not a mapping with version {_VERSION}."
            raise ValidationError(message, fix="Mend it, or upgrade Callboard.", path=self.path)
        return "", data


def _one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def _yaml() -> YAML:
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 1 << 30
    yaml.indent(mapping=2, sequence=4, offset=2)
    return yaml
