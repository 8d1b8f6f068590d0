"""The folders and files that agents are read from, in order of precedence."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from callboard.catalog.agent import Tier
from callboard.catalog.providers import FileProvider
from callboard.environment import Environment, StrPath
from callboard.errors import ValidationError
from callboard.files import each_path
from callboard.names import slug
from callboard.settings.file import Origin

PROJECT_SOURCE = "project"


@dataclass(frozen=True)
class Source:
    """A folder or a file with an id. All the default locations of one tool share an id."""

    id: str
    path: Path
    tier: Tier = "project"
    tool: str | None = None
    """The provider whose default location this is."""
    exclude: tuple[str, ...] = ()
    confined: bool = False
    """Whether the project chose it, so that paths outside the project require trust."""
    origin: Origin | None = None
    files: tuple[str, ...] | None = field(default=None, compare=False)
    """Its files, if a finder chose them. Otherwise the whole of `path` is read."""
    base: Path | None = None
    """The part of the project that it belongs to, which may have tool settings of its own."""
    fetched: Path | None = None
    """The downloaded folder that holds it. A file that it names outside that requires trust."""


@dataclass(frozen=True)
class UserFolders:
    """The user's home, or None if it is left out, and the folders that variables moved from it."""

    home: Path | None = None
    moved: Mapping[str, Path] = field(default_factory=dict)

    @classmethod
    def find(cls, home: Path | None, variables: Mapping[str, str]) -> UserFolders:
        """Look up the variable that may move each folder."""
        values = {folder: os.environ.get(name) for folder, name in variables.items() if home}
        paths = {f: os.path.abspath(os.path.expanduser(to)) for f, to in values.items() if to}
        return cls(home, {folder: Path(path) for folder, path in paths.items()})

    def paths(self, path: str) -> list[Path]:
        """Return a path in the home, then the place that it has been moved to, if any."""
        first, _, rest = path.partition("/")
        usual = [self.home / path] if self.home else []
        moved = [self.moved[first] / rest] if first in self.moved else []
        return list(dict.fromkeys(usual + moved))


def given_sources(specs: Iterable[StrPath], providers: Sequence[FileProvider]) -> list[Source]:
    """Turn each `[ID=]PATH` into a source."""
    sources = []
    for text in each_path(specs):
        named = None if os.path.exists(text) else re.fullmatch(r"([^=/\\:]+)=(.+)", text)
        path = Path(os.path.abspath(os.path.expanduser(named[2] if named else text)))
        if not path.exists():
            raise ValidationError(f"The source {path} does not exist.", fix="Check the path.")
        sources.append(Source(slug(named[1]) if named else _default_id(path, providers), path))
    return _check_unique_ids(sources)


def all_sources(
    given: Sequence[Source], environment: Environment, providers: Sequence[FileProvider]
) -> list[Source]:
    """Return the given sources, the configured ones, `agents/`, then each tool's defaults."""
    configured = []
    for setting in environment.settings.sources:
        path = Path(os.path.abspath(setting.path))
        if any(source.path == path for source in given):
            continue
        source = Source(
            id=slug(setting.id or _default_id(path, providers)),
            path=path,
            tier="project" if setting.origin.in_project else "user",
            exclude=setting.exclude,
            confined=setting.origin.in_project,
            origin=setting.origin,
        )
        configured.append(source)
    own = Source(PROJECT_SOURCE, environment.project / "agents", confined=True)
    return [
        *_check_unique_ids([*given, *configured]),
        own,
        *_default_sources(environment, providers),
    ]


def source_id(name: str) -> str:
    """Make the name of a folder or a plugin fit to be the first half of an id."""
    return slug(name).replace(":", "-") or "root"


def tool_folder(path: str, providers: Iterable[FileProvider]) -> tuple[str, str] | None:
    """Return the tool whose default folder holds `path`, and that folder."""
    posix = f"{path.replace(os.sep, '/')}/"
    found = [
        (index + len(folder) + 1, provider.name)
        for provider in providers
        for folder in (*provider.project_paths, *provider.user_paths)
        if "/" in folder and (index := posix.rfind(f"/{folder}/")) >= 0
    ]
    if not found:
        return None
    end, tool = max(found)
    return tool, path[:end]


def _default_sources(
    environment: Environment, providers: Sequence[FileProvider]
) -> Iterator[Source]:
    project, home = environment.project, environment.user_home
    for provider in providers:
        name = provider.name
        for pattern in provider.project_paths:
            paths = sorted(project.glob(pattern)) if "*" in pattern else [project / pattern]
            yield from (Source(name, path, tool=name, confined=True) for path in paths)
        if home:
            yield from (Source(name, home / path, "user", name) for path in provider.user_paths)


def _default_id(path: Path, providers: Sequence[FileProvider]) -> str:
    folder = path.parent if path.is_file() else path
    tool, usual = tool_folder(str(folder), providers) or (None, None)
    return tool if tool and usual == str(folder) else source_id(folder.name)


def _check_unique_ids(sources: list[Source]) -> list[Source]:
    first: dict[str, Source] = {}
    for source in sources:
        other = first.setdefault(source.id, source)
        # Files of one folder share its id, so that `--source a.md --source b.md` works.
        siblings = other.path.parent == source.path.parent and source.path.is_file()
        if other.path != source.path and not siblings:
            raise ValidationError(
                f"The sources {other.path} and {source.path} both have the id '{source.id}'.",
                fix='Give one an id of its own: --source ID=PATH, or id = "..." in the settings.',
            )
    return sources
