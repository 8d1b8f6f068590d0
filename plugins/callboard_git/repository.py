"""Runs the user's own git, on a bare repository that lasts for one download."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from pathlib import Path

from callboard import LimitExceededError, Limits, OperationError, TimedOutError, ValidationError
from callboard.programs import tethered
from callboard_git.source import GitSource

MAX_BYTES = 512 * 2**20

_CONFIG = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",
    "core.sparseCheckout=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "protocol.ext.allow=never",
    "submodule.recurse=false",
)
# These outrank the repository's own attributes, which could have a filter program run.
_VERBATIM = "* -filter -text -ident -working-tree-encoding\n"
# Git sets these for a hook, which may be what started us. They point at the user's repository.
_OF_ANOTHER_REPOSITORY = re.compile(
    r"GIT_(DIR|COMMON_DIR|(IMPLICIT_)?WORK_TREE|INDEX_FILE|PREFIX|CONFIG|NAMESPACE|QUARANTINE_PATH"
    r"|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|(GRAFT|SHALLOW)_FILE|REPLACE_REF_BASE)"
)
_UNATTENDED = {"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never", "LC_ALL": "C"}
_COMMIT_ID = re.compile(r"[0-9a-fA-F]{4,64}")
_NEEDS_A_CLONE = re.compile(r"shallow|mismatched algorithms")
_NO_SUCH_REF = re.compile(r"couldn't find remote ref|invalid refspec")
_MAX_REASON_CHARS = 300


class _GitError(Exception):
    """Git exited with an error. The text is its own, and may hold credentials."""


class Repository:
    """Downloads one commit of a source into `scratch`, an empty folder."""

    def __init__(self, source: GitSource, scratch: Path) -> None:
        self._source = source
        self._scratch = scratch
        self._git_dir = scratch / "repository.git"

    def fetch(self, rev: str) -> str:
        """Download a tag, a branch or a commit, and return the commit's full id."""
        try:
            name = self._fetch_shallow(rev) or self._clone(rev)
        except _GitError as error:
            if _NO_SUCH_REF.search(str(error)):
                raise self._no_such_revision(rev) from None
            fix = "Check that 'git ls-remote' can read that address without asking anything."
            raise self._failure(f"cannot be fetched from {self._source.url}", error, fix) from None
        try:
            return self._in_repository("rev-parse", "--verify", f"{name}^{{commit}}").strip()
        except _GitError:
            raise self._no_such_revision(rev) from None

    def extract(self, commit: str, folder: Path, limits: Limits) -> list[str]:
        """Write a commit's files exactly as they are stored, and return its submodules' paths."""
        try:
            listing = self._in_repository("ls-tree", "-r", "-l", "-z", commit).split("\0")[:-1]
            entries = [(*each.split("\t")[0].split(), each.partition("\t")[2]) for each in listing]
            subject = f"The repository of the source {self._source.id}"
            if len(entries) > limits.files_per_source:
                raise limits.exceeded("files_per_source", subject)
            if sum(int(size) for *_, size, _ in entries if size.isdigit()) > MAX_BYTES:
                message = f"{subject} has more than {MAX_BYTES // 2**20} MiB of files."
                raise LimitExceededError(message, fix="Keep the agents in a smaller repository.")
            folder.mkdir(parents=True)
            (self._git_dir / "info").mkdir(exist_ok=True)
            (self._git_dir / "info/attributes").write_text(_VERBATIM)
            self._in_repository(f"--work-tree={folder}", "read-tree", "--reset", "-u", commit)
        except _GitError as error:
            raise self._failure("cannot be checked out", error, "Use another rev.") from None
        return [path for _, kind, *_, path in entries if kind == "commit"]

    def _fetch_shallow(self, rev: str) -> str | None:
        """Fetch without history, or return None if only a whole clone can have the revision."""
        self._git("init", "--quiet", "--bare", "--template=", str(self._git_dir))
        try:
            self._in_repository("fetch", "--depth=1", "--no-tags", "--", self._source.address, rev)
        except _GitError as error:
            # No server gives out a commit by a short id, and some not by a full one.
            if _COMMIT_ID.fullmatch(rev) or _NEEDS_A_CLONE.search(str(error)):
                return None
            raise
        return "FETCH_HEAD"

    def _clone(self, rev: str) -> str:
        shutil.rmtree(self._git_dir)
        options = ("--quiet", "--bare", "--no-local", "--template=")
        self._git("clone", *options, "--", self._source.address, str(self._git_dir))
        return rev

    def _in_repository(self, *arguments: str) -> str:
        return self._git(f"--git-dir={self._git_dir}", *arguments)

    def _git(self, *arguments: str) -> str:
        source = self._source
        if not (git := shutil.which("git")):
            message = f"The source {source.id} needs git, which is not on the PATH."
            raise OperationError(message, fix="Install git.")
        command = [os.path.abspath(git), *(word for each in _CONFIG for word in ("-c", each))]
        inherited = {k: v for k, v in os.environ.items() if not _OF_ANOTHER_REPOSITORY.fullmatch(k)}
        variables = inherited | _UNATTENDED
        try:
            with tethered([*command, *arguments], variables) as wrapped:
                done = subprocess.run(  # noqa: S603 - the address and the rev are validated
                    wrapped,
                    cwd=self._scratch,
                    env=variables,
                    stdin=subprocess.DEVNULL,
                    capture_output=True,
                    timeout=source.timeout,
                    start_new_session=True,  # With no terminal, ssh cannot prompt either.
                    check=False,
                )
        except subprocess.TimeoutExpired:
            message = f"The source {source.id} was not fetched within {source.timeout:g} s."
            raise TimedOutError(message, fix="Check its url, or raise its timeout.") from None
        if done.returncode:
            raise _GitError(done.stderr.decode(errors="replace"))
        return os.fsdecode(done.stdout)

    def _no_such_revision(self, rev: str) -> ValidationError:
        source = self._source
        message = f"The source {source.id} has no revision '{rev}' at {source.url}."
        if rev == source.rev:
            return ValidationError(message, fix="Set rev to a tag, a branch or a commit there.")
        fix = f"The locked commit is gone. Run 'callboard update {source.id}'."
        return ValidationError(message, fix=fix)

    def _failure(self, problem: str, error: _GitError, fix: str) -> OperationError:
        lines = self._source.hide_credentials(str(error)).strip().splitlines() or ["git failed"]
        telling = (line for line in lines if not line.lower().startswith(("warning:", "hint:")))
        reason = re.sub(r"^(fatal|error): ", "", next(telling, lines[0]))[:_MAX_REASON_CHARS]
        message = f"The source {self._source.id} {problem}: {reason.rstrip('. ')}."
        return OperationError(message, fix=fix)
