"""Where drafts of C# belong in a project, and how they are compiled and kept there."""

from __future__ import annotations

import re
from codecs import BOM_UTF8
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from callboard import Context, OperationError, ValidationError
from callboard_team import csc
from callboard_team.builds import dotnet_build
from callboard_team.drafts import STATEMENTS, Draft
from callboard_team.files import relative, text_of

_BUILD_SECONDS = 900
_COMPILE_ERROR = re.compile(
    r"^(.*\berror (?:CS|CA|IDE)\d+:.*?)(?: \[.*proj.*\])?\r?$", re.MULTILINE
)


class Workspace:
    """The C# of one project, as one agent may touch it."""

    def __init__(self, context: Context, files: Sequence[Path]) -> None:
        self._context = context
        self._projects = [file for file in files if file.suffix == ".csproj"]
        self.sources = [file for file in files if file.suffix == ".cs"]
        self._companions: dict[Path, str] | None = None

    @property
    def is_csharp(self) -> bool:
        """Whether the project has any C#."""
        return bool(self._projects or self.sources)

    @property
    def writable(self) -> bool:
        """Whether what compiles is written to its files."""
        return "write" in self._context.grant.rights

    def name(self, file: Path) -> str:
        """Return a file's path as the model's tools take it."""
        return relative(file, self._context.grant.base)

    def place(self, drafts: Sequence[Draft], earlier: Mapping[Path, str]) -> dict[Path, str]:
        """Return each draft by its file, or raise if one has no place within the agent's reach.

        Drafts that have paths are laid over the earlier ones, as a repair often repeats only some.
        """
        if not drafts:
            raise ValidationError("The answer has no fenced block of C#.")
        placed = {self._file_of(draft): draft.code for draft in drafts}
        names = {file.name for file in placed}
        kept = {file: code for file, code in earlier.items() if file.name not in names}
        return kept | placed if drafts[0].placed else placed

    async def submit(self, drafts: Mapping[Path, str]) -> str | None:
        """Return the compiler's errors. With none, the drafts are kept if they may be written."""
        owners = {self._owner(file) for file in drafts}
        if self.writable and "exec" in self._context.grant.rights and None not in owners:
            with ExitStack() as undo:
                for file, code in drafts.items():
                    undo.callback(_restore, file, file.read_bytes() if file.is_file() else None)
                    self._write(file, code)
                if not (errors := await self._build(sorted(filter(None, owners)))):
                    undo.pop_all()
            return errors
        errors = await self._compile({**await self._compiling_sources(), **drafts})
        for file, code in drafts.items() if self.writable and not errors else ():
            self._write(file, code)
        return errors

    def _file_of(self, draft: Draft) -> Path:
        if draft.placed:
            return self._context.path(draft.name.replace("\\", "/"))
        namesakes = [file for file in self.sources if file.name == draft.name]
        if len(namesakes) == 1 and draft.name != STATEMENTS:  # A fragment replaces nothing.
            return namesakes[0]
        if not namesakes and len(self._projects) <= 1:
            home = self._projects[0].parent if self._projects else self._context.grant.base
            return self._context.path(home / draft.name)
        raise ValidationError(f"It is unclear where {draft.name} belongs.", fix="Give its path.")

    def _owner(self, file: Path) -> Path | None:
        """Return the nearest project file above a source."""
        above = (each for each in self._projects if file.is_relative_to(each.parent))
        return max(above, key=lambda each: len(each.parts), default=None)

    async def _build(self, projects: Sequence[Path]) -> str | None:
        """Compile through MSBuild, which alone knows a project's packages and generators."""
        build = dotnet_build(self._context.environment.project, projects, "build")
        if (failure := await build.failure(self._context.environment, _BUILD_SECONDS)) is None:
            return None
        if errors := dict.fromkeys(_COMPILE_ERROR.findall(failure.output)):
            return "\n".join(errors)
        raise OperationError(f"{build} fails, and not over the code.\n{failure.tail()}")

    async def _compiling_sources(self) -> dict[Path, str]:
        """Return the project's sources, unless they need more than the compiler has."""
        if self._companions is None:
            sources = {file: text_of(file) for file in self.sources}
            self._companions = sources if sources and not await self._compile(sources) else {}
        return self._companions

    async def _compile(self, sources: Mapping[Path, str]) -> str | None:
        named = {self.name(file): code for file, code in sources.items()}
        return await csc.errors_in(named, self._context.environment)

    def _write(self, file: Path, code: str) -> None:
        """Write a source, keeping the line ends and the byte-order mark that it had."""
        target = self._context.path(file, write=True)
        try:
            old = target.read_bytes() if target.exists() else b""
            text = code.replace("\n", "\r\n") if b"\r\n" in old else code
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(BOM_UTF8 * old.startswith(BOM_UTF8) + text.encode())
        except OSError as error:
            raise OperationError(f"It cannot be written: {error.strerror}.", path=file) from error


def _restore(file: Path, content: bytes | None) -> None:
    if content is not None:
        file.write_bytes(content)
    elif file.is_file():
        file.unlink()
