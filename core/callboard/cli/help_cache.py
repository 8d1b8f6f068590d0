"""Caches the list of commands in `--help`, which takes importing every plugin to make."""

from __future__ import annotations

import hashlib
import json
import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from callboard.cache_file import CacheFile
from callboard.errors import CallboardError
from callboard.plugin.single_file import PROJECT_FILE, PluginFile
from callboard.settings.file import find_settings
from callboard.stamps import Stamp, is_settled, stamp, stamps_in

if TYPE_CHECKING:
    from callboard.environment import Environment
    from callboard.plugin.info import Plugin


class HelpCache:
    """The summaries of the commands, for as long as nothing that made them has changed.

    Create it before loading the plugins, so that a change during a slow import is noticed.
    """

    def __init__(self, environment: Environment) -> None:
        self._started = time.time_ns()
        folders = filter(None, (environment.config_folder, environment.project))
        self._settings = {str(file): stamp(file) for f in folders if (file := find_settings(f))}
        variables = sorted(pair for pair in os.environ.items() if pair[0].startswith("CALLBOARD_"))
        key = [[*_installed()], self._settings, variables, _project_plugin(environment)]
        subject = f"{sys.executable} {environment.project}"
        self._file = CacheFile(environment, "help", subject, _digest(key))

    def load(self) -> dict[str, str] | None:
        """Return each command's summary by its name, or None if they may be out of date."""
        if not (stored := self._file.load()):
            return None
        summaries: dict[str, str]
        summaries, modules, packages = stored[0]
        is_current = all(stamp(path) == was for path, was in modules.items()) and all(
            stamps_in(folder) == was for folder, was in packages.items()
        )
        return summaries if is_current else None

    def save(self, summaries: dict[str, str], plugins: Iterable[Plugin]) -> None:
        """Store the summaries, with the stamps of each imported module and each plugin's files."""
        modules = {path: stamp(path) for path in _imported_files()}
        folders = (folder for each in plugins if not each.built_in for folder in _folders(each))
        packages = {folder: stamps_in(folder) for folder in folders}
        groups = (self._settings, modules, *packages.values())
        if all(self._is_older(each) for group in groups for each in group.values()):
            self._file.save([summaries, modules, packages])

    def _is_older(self, taken: Stamp) -> bool:
        return taken is None or (is_settled(taken) and taken[2] < self._started)


def _installed() -> Iterator[tuple[str, Stamp]]:
    """Yield the name and version of every distribution, with the stamp of its entry points."""
    for folder in sys.path:
        with suppress(OSError):
            for name in sorted(os.listdir(folder or ".")):
                if name.endswith((".dist-info", ".egg-info")):
                    yield name, stamp(os.path.join(folder, name, "entry_points.txt"))


def _project_plugin(environment: Environment) -> tuple[str, bool] | None:
    """Return the version of the project's own plugin, and whether it is trusted."""
    try:
        file = PluginFile.read(environment.project / PROJECT_FILE, environment.limits)
    except (CallboardError, OSError):
        return None
    return file.version, environment.trust.covers(file.need)


def _imported_files() -> Iterator[str]:
    for module in [*sys.modules.values()]:
        # Asking a lazy module for an attribute would import it.
        with suppress(AttributeError):
            if isinstance(path := object.__getattribute__(module, "__file__"), str):
                yield path


def _folders(plugin: Plugin) -> list[str]:
    """Return the folders of the package that a plugin's entry point names, if it is a package."""
    name = plugin.origin.partition(".")[0] if isinstance(plugin.origin, str) else ""
    return [*getattr(sys.modules.get(name), "__path__", ())]


def _digest(key: object) -> str:
    return hashlib.sha256(json.dumps(key).encode()).hexdigest()  # A variable may hold a secret.
