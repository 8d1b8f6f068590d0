"""What `callboard.toml` says, in the project and in the user's config folder."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from callboard.base.diagnostics import Diagnostic
from callboard.base.labels import Labels, read_labels
from callboard.base.limits import Limits
from callboard.base.reading.data import read_data
from callboard.base.reading.fields import Fields

FILE_NAME = "callboard.toml"


@dataclass(frozen=True)
class Origin:
    """Where a setting was written."""

    path: str
    line: int | None
    in_project: bool


@dataclass(frozen=True)
class SourceSetting:
    """One `[[sources]]` table."""

    id: str | None
    path: Path
    exclude: tuple[str, ...]
    origin: Origin


@dataclass(frozen=True)
class Overlay:
    """One `[agents."pattern"]` table: labels to lay over the agents that match."""

    pattern: str
    labels: Labels
    origin: Origin


@dataclass(frozen=True)
class Options:
    """A table that the core does not know, which belongs to the plugin of that name."""

    name: str
    values: Mapping[str, Any]
    origin: Origin


@dataclass
class Settings:
    """The user's settings with the project's laid over them."""

    sources: list[SourceSetting] = field(default_factory=list)
    overlays: list[Overlay] = field(default_factory=list)
    disabled_plugins: set[str] = field(default_factory=set)
    required_plugins: set[str] = field(default_factory=set)
    pipeline: tuple[str, ...] | None = None
    fallback: str | None = None
    limits: Limits = field(default_factory=Limits)
    options: list[Options] = field(default_factory=list)
    diagnostics: list[Diagnostic] = field(default_factory=list)

    @classmethod
    def read(cls, project: Path, user_folder: Path | None) -> Settings:
        """Read both files. A file that cannot be read is an error, for it may hide agents."""
        settings = cls()
        for folder in dict.fromkeys(filter(None, [user_folder, project])):
            if file := find_settings(folder):
                document = read_data(file)
                settings._add(Fields(document, document.data), in_project=folder != user_folder)
                settings.diagnostics += document.diagnostics
        return settings

    def _add(self, fields: Fields, *, in_project: bool) -> None:
        def origin(table: Fields) -> Origin:
            return Origin(fields.document.path, table.line(), in_project)

        self.sources[:0] = [_source(table, origin(table)) for table in fields.tables("sources")]
        for pattern, table in fields.table("agents").entries():
            self.overlays.append(Overlay(pattern, read_labels(table), origin(table)))
            table.warn_of_rest()

        plugins, selection = fields.table("plugins"), fields.table("selection")
        self.disabled_plugins.update(plugins.names("disable") or ())
        self.required_plugins.update(plugins.names("require") or ())
        if (pipeline := selection.names("pipeline")) is not None:
            self.pipeline = pipeline
        self.fallback = selection.text("fallback") or self.fallback
        limits = fields.table("limits")
        self.limits = dataclasses.replace(self.limits, **dict(_limits(limits)))

        for name, value in fields.rest().items():
            if isinstance(value, dict):
                self.options.append(Options(name, value, origin(fields.table(name))))
        for table in (plugins, selection, limits, fields):
            table.warn_of_rest()


def find_settings(folder: Path) -> Path | None:
    """Return the folder's settings file, whatever the letter case of its name."""
    if (folder / FILE_NAME).is_file():
        return folder / FILE_NAME
    try:
        return next((folder / n for n in os.listdir(folder) if n.lower() == FILE_NAME), None)
    except OSError:
        return None


def _source(table: Fields, origin: Origin) -> SourceSetting:
    path = table.text("path")
    if not path:
        raise table.error(None, "A source needs a path.", 'Add path = "some/folder".')
    folder = Path(origin.path).parent / os.path.expanduser(path.replace("\\", "/"))
    source = SourceSetting(table.text("id"), folder, table.names("exclude") or (), origin)
    table.warn_of_rest()
    return source


def _limits(table: Fields) -> Iterable[tuple[str, int]]:
    for limit in dataclasses.fields(Limits):
        if (value := table.integer(limit.name)) is not None:
            if value < 1:
                raise table.error(limit.name, f"The limit {limit.name} must be at least 1.")
            yield limit.name, value
