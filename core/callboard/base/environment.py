"""Where a board works: its project, its folders, its settings and its user's trust."""

from __future__ import annotations

import os
import re
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import platformdirs

from callboard.base.errors import ValidationError
from callboard.base.limits import Limits
from callboard.base.names import fold, names_a_secret
from callboard.base.settings import Options, Settings, find_settings
from callboard.base.trust import Need, Trust, key_of

StrPath = str | os.PathLike[str]
Progress = Callable[[str, int, int], None]
"""Told of slow work: what it is, how much is done, and how much there is, or 0 if unknown."""
Ask = Callable[[str], bool | Awaitable[bool]]
"""Puts a yes-or-no question to the user. One that is not async is called in a thread."""


def _no_progress(label: str, done: int, total: int) -> None:
    """Stay silent, as the library does."""


@dataclass
class Environment:
    """What a plugin may know about the board that loaded it."""

    project: Path
    user_home: Path | None
    """The user's home folder, or None when their folders and settings are left out."""
    config_folder: Path | None
    data_folder: Path
    cache_folder: Path
    settings: Settings
    trust: Trust
    model: str | None = None
    """The model that overrides every agent's."""
    progress: Progress = _no_progress
    ask: Ask | None = None

    @classmethod
    def find(
        cls,
        project: StrPath | None = None,
        *,
        home: StrPath | None = None,
        user: bool = True,
        trust: bool | None = None,
        model: str | None = None,
        progress: Progress | None = None,
        ask: Ask | None = None,
    ) -> Environment:
        """Work out whatever is not given from the process's variables and working folder."""
        root = _find_project(project or os.environ.get("CALLBOARD_PROJECT"))
        home = home or os.environ.get("CALLBOARD_HOME")
        folders = platformdirs.PlatformDirs("callboard", appauthor=False)
        data = Path(home).expanduser().resolve() if home else folders.user_data_path
        if trust is None:
            trust = os.environ.get("CALLBOARD_TRUST", "").lower() in ("1", "true", "yes")
        config = folders.user_config_path if user else None
        return cls(
            project=root,
            user_home=Path.home() if user else None,
            config_folder=config,
            data_folder=data,
            cache_folder=data / "cache" if home else folders.user_cache_path,
            settings=Settings.read(root, config),
            trust=Trust(data, root, everything=trust),
            model=model or os.environ.get("CALLBOARD_MODEL") or None,
            progress=progress or _no_progress,
            ask=ask,
        )

    @property
    def project_key(self) -> str:
        """A file name that stands for the project, for what is stored about it."""
        return key_of(self.project)

    @property
    def engine(self) -> str | None:
        """The engine that the user has made the default."""
        return os.environ.get("CALLBOARD_ENGINE") or self.settings.engine

    @property
    def limits(self) -> Limits:
        """The limits in force."""
        return self.settings.limits

    def options(self, plugin: str, *, trusted_only: bool = False) -> dict[str, Any]:
        """Return the table `[plugin]` of the settings, the project's keys over the user's.

        Read a key that names a command, an address, a secret or a place with `trusted_only`,
        which leaves out what an untrusted project says.
        """
        return {
            key.lower().replace("-", "_"): value
            for table in self.settings.options
            if fold(table.name) == fold(plugin)
            for key, value in table.values.items()
            if not (trusted_only and table.origin.in_project)
            or self.trust.covers(_need(table, key))
        }

    def command_variables(self) -> dict[str, str]:
        """Return the variables for a command that an agent starts, whose output a model may read.

        Those named like secrets are left out, unless `[tools] pass_env` lists them.
        """
        listed = self.options("tools", trusted_only=True).get("pass_env") or ()
        passed = re.split(r"[\s,]+", listed) if isinstance(listed, str) else listed
        return {
            name: v for name, v in os.environ.items() if name in passed or not names_a_secret(name)
        }

    def needs(self) -> Iterator[Need]:
        """Yield what the project's settings give to plugins, for its user to trust."""
        for table in self.settings.options:
            if table.origin.in_project:
                yield from (_need(table, key) for key in table.values)


def _need(table: Options, key: str) -> Need:
    what = f"the setting [{table.name}] {key} = {table.values[key]!r}"
    return Need(what, path=table.origin.path, line=table.origin.line)


def _find_project(given: StrPath | None) -> Path:
    if given:
        project = Path(given).expanduser().resolve()
        if not project.is_dir():
            raise ValidationError(f"The project {given} is not a folder.", fix="Check the path.")
        return project
    here = Path.cwd()
    marked = (f for f in (here, *here.parents) if (f / ".git").exists() or find_settings(f))
    return next(marked, here)
