"""The records through which plugins put agents in the catalog."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from callboard.catalog.agent import Agent, descriptor_of
from callboard.diagnostics import Diagnostic
from callboard.environment import Environment
from callboard.plugin.manager import Hook
from callboard.settings.file import RemoteSource

if TYPE_CHECKING:
    from callboard.catalog.search import FoundSource, Search
    from callboard.catalog.source_file import SourceFile
    from callboard.parsing.vocabulary import Vocabulary


@dataclass(frozen=True)
class FileProvider:
    """Reads one file format, under any source and in its tool's default locations.

    Both functions may be import strings. They must depend only on the `SourceFile` and its
    companions, because their results are cached until one of those files changes.

    Attributes:
        name: The `format` of its agents, and the source id of its default locations.
        endings: The file name endings that it is offered, in lower case.
        claim: Returns how confident it is that a file is in its format: 0 no, 10 perhaps,
            50 likely, 100 certain. The most confident provider reads the file.
        read: Yields the file's agents, or raises a `CallboardError` that says what is wrong.
        project_paths: Default folders or files, relative to the project. They may be globs.
        user_paths: Default folders or files, relative to the user's home.
        dialect: The import string of the format's `Dialect`, if it has one.
        vocabulary: The format's `callboard.reading.Vocabulary` or its import string, if it has
            restriction keys or tool names of its own.
    """

    name: str
    endings: Sequence[str]
    claim: Callable[[SourceFile], int] | str
    read: Callable[[SourceFile], Iterable[Agent]] | str
    project_paths: Sequence[str] = ()
    user_paths: Sequence[str] = ()
    dialect: str | None = None
    vocabulary: Vocabulary | str | None = None


@dataclass(frozen=True)
class SourceFinder:
    """Finds agent files that have no fixed place, such as those of a plugin or deep in a monorepo.

    The file providers then read them. Their agents are `secondary`, so that finding one never
    changes what another agent's name means.

    Attributes:
        name: The finder's name, for messages.
        find: A function, or its import string, that yields what it finds. It must look at the
            disk only through the `Search`, because its answer is cached.
        patterns: For each kind of file to look for in the project, two regular expressions: one
            for its path from the root, in any letter case, and one for its first 32 KB, where
            `^` starts any line. The second may be empty. A file is of the first kind that fits,
            and must have an ending that some `FileProvider` is offered.
        user_variables: For a folder in the user's home, the environment variable that moves it.
    """

    name: str
    find: Callable[[Search], Iterable[FoundSource]] | str
    patterns: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    user_variables: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class CatalogProvider:
    """Lists agents that are not defined in files. Their source is the plugin's name.

    Attributes:
        name: The provider's name, for messages.
        agents: A function, or its import string, that yields agents and diagnostics at each
            reload. It must not start or import what it lists.
    """

    name: str
    agents: Callable[[Environment], Iterable[Agent | Diagnostic]] | str


@dataclass(frozen=True)
class RemoteProvider:
    """Fetches agents from a server, for each `[[sources]]` table whose `type` is its name.

    The core checks trust, applies the timeout, and lists the last known agents of a server that
    is down.

    Attributes:
        name: The `type` that it handles.
        fetch: An async function, or its import string, that returns the source's agents. They
            are cached, so they must hold only JSON values, and no secret.
    """

    name: str
    fetch: Callable[[RemoteSource, Environment], Awaitable[Iterable[Agent]]] | str


@dataclass(frozen=True)
class FolderProvider:
    """Downloads a folder of agent files, for each `[[sources]]` table whose `type` is its name.

    The core checks that the table's `url` is trusted, applies its `path` and `exclude`, and has
    the file providers read the folder. Its agents need the same trust as the project's own.

    Attributes:
        name: The `type` that it handles.
        fetch: A function, or its import string, that yields the folder and any diagnostics, or
            raises a `CallboardError`. It is called at each reload, so it must cache the folder,
            and must keep to a timeout itself. No link in the folder may lead outside it.
            While `environment.locked` is true, it must not write a lock file.
    """

    name: str
    fetch: Callable[[RemoteSource, Environment], Iterable[Path | Diagnostic]] | str


def require_agent(item: object) -> Agent:
    """Return what a provider yielded, or raise `TypeError` if it is not an agent."""
    if not isinstance(item, Agent):
        raise TypeError(f"it gave a {type(item).__name__}, not an Agent")
    return item


@dataclass(frozen=True)
class ShippedAgent:
    """An agent that a plugin ships, or a path of agent files."""

    name: str
    item: Agent | Path


def _shipped(value: object) -> ShippedAgent | None:
    if isinstance(value, Path):
        return ShippedAgent(value.name, value)
    agent = descriptor_of(value)
    return ShippedAgent(agent.slug, agent) if agent else None


PROVIDERS = Hook[
    FileProvider | CatalogProvider | RemoteProvider | SourceFinder | FolderProvider
].of(
    "callboard_catalog_providers",
    FileProvider,
    CatalogProvider,
    RemoteProvider,
    SourceFinder,
    FolderProvider,
)
AGENTS = Hook("callboard_agents", "@agent functions, Agent or Path", _shipped, namespaced=True)
