"""Reads a git repository, with plumbing commands that write neither its index nor its files."""

from __future__ import annotations

import io
import os
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from callboard import OperationError, ValidationError
from callboard.names import did_you_mean

# A git hook sets these, and they would point git away from the reviewed path's repository.
_OVERRIDES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
_DEEPEN = "Run 'git fetch --unshallow', or give actions/checkout 'fetch-depth: 0'."


@dataclass(frozen=True)
class Entry:
    """A path in a commit. It is not `regular` if it is a symbolic link or a submodule."""

    id: str
    size: int
    regular: bool


@dataclass(frozen=True)
class Repository:
    """A working tree. File names are relative to its `root`."""

    root: Path

    @classmethod
    def around(cls, path: Path) -> Repository:
        """Return the repository that holds a file or a folder."""
        found = _git(path if path.is_dir() else path.parent, "rev-parse", "--show-toplevel")
        if found.returncode:
            message = f"'base' needs a git repository, and git finds none at {path}"
            fix = "Leave out 'base' to review all of the code."
            raise ValidationError(f"{message} ({_complaint(found)}).", fix=fix)
        return cls(Path(os.fsdecode(found.stdout.removesuffix(b"\n"))).resolve())

    def merge_base(self, base: str) -> str:
        """Return the last commit that `HEAD` has in common with a revision."""
        if not self._commit("HEAD"):
            fix = "Commit first, or leave out 'base' to review all of the code."
            raise ValidationError("The current branch has no commits yet.", fix=fix)
        if found := self._answer("merge-base", "HEAD", self._resolve(base)):
            return found
        if self._is_shallow():
            message = f"This shallow clone does not reach back to where HEAD left {base!r}."
            raise ValidationError(message, fix=_DEEPEN)
        fix = "Name the branch that this one was started from."
        raise ValidationError(f"HEAD and {base!r} have no history in common.", fix=fix)

    def entries(self, commit: str) -> dict[str, Entry]:
        """Return every path in a commit."""
        entries = {}
        for record in self._list("ls-tree", "-z", "-r", "--long", commit):
            details, _, name = record.partition("\t")
            mode, _, id, size = details.split()
            regular = mode.startswith("100")
            entries[name] = Entry(id, int(size) if size.isdigit() else 0, regular)
        return entries

    def touched_since(self, commit: str) -> set[str]:
        """Return the paths that may differ from a commit: staged, unstaged or untracked."""
        tracked = self._list("diff-index", "-z", "--name-only", "--ignore-submodules=dirty", commit)
        untracked = self._list("ls-files", "-z", "--others", "--exclude-standard")
        return {name.removesuffix("/") for name in [*tracked, *untracked]}

    def contents(self, ids: Sequence[str]) -> Iterator[bytes]:
        """Yield the content of each blob."""
        request = "".join(f"{id}\n" for id in ids).encode()
        stream = io.BytesIO(self._output("cat-file", "--batch", input=request))
        for id in ids:
            if not (size := stream.readline().split()[-1]).isdigit():
                raise OperationError(f"The repository lacks the object {id}.", fix="Fetch it.")
            yield stream.read(int(size) + 1)[:-1]

    def _resolve(self, base: str) -> str:
        """Return a revision's commit. A clone in CI often has `main` only as `origin/main`."""
        if base.startswith("-") or ".." in base or not base.isprintable():
            fix = "Give one branch, tag or commit, such as base=main."
            raise ValidationError(f"The base {base!r} is not a revision.", fix=fix)
        remotes = sorted(self._answer("remote").split(), key=lambda name: name != "origin")
        for name in [base, *(f"refs/remotes/{remote}/{base}" for remote in remotes)]:
            if commit := self._commit(name):
                return commit
        message = f"The repository has no revision {base!r}"
        if self._is_shallow():
            raise ValidationError(f"{message}, and is a shallow clone.", fix=_DEEPEN)
        known = self._answer("for-each-ref", "--format=%(refname:short)").split()
        hint = did_you_mean(base, known, "Fetch it, or see 'git branch --all' for the names.")
        raise ValidationError(f"{message}.", fix=hint)

    def _commit(self, revision: str) -> str:
        return self._answer("rev-parse", "--verify", "--quiet", f"{revision}^{{commit}}")

    def _is_shallow(self) -> bool:
        return self._answer("rev-parse", "--is-shallow-repository") == "true"

    def _answer(self, *arguments: str) -> str:
        """Return what a query prints, or nothing if it fails."""
        done = _git(self.root, *arguments)
        return "" if done.returncode else os.fsdecode(done.stdout).strip()

    def _list(self, *arguments: str) -> list[str]:
        return os.fsdecode(self._output(*arguments, "--")).split("\0")[:-1]

    def _output(self, *arguments: str, input: bytes = b"") -> bytes:
        done = _git(self.root, *arguments, input=input)
        if done.returncode:
            raise OperationError(f"git {arguments[0]} failed: {_complaint(done)}", path=self.root)
        return done.stdout


def _git(folder: Path, *arguments: str, input: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    inherited = {name: value for name, value in os.environ.items() if name not in _OVERRIDES}
    try:
        return subprocess.run(  # noqa: S603 - the user's revision cannot be read as an option
            ["git", "-c", "core.fsmonitor=false", *arguments],  # noqa: S607 - the user's own git
            cwd=folder,
            env=inherited | {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0"},
            input=input,
            capture_output=True,
            check=False,
        )
    except FileNotFoundError as error:
        raise OperationError(
            "'base' needs git, which is not on PATH.", fix="Install it."
        ) from error


def _complaint(done: subprocess.CompletedProcess[bytes]) -> str:
    return " ".join(done.stderr.decode(errors="replace").removeprefix("fatal:").split())[:300]
