"""Reads `callboard.toml`, from the project and from the user's config folder."""

from __future__ import annotations

import dataclasses
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from callboard.diagnostics import Diagnostic
from callboard.errors import CallboardError
from callboard.limits import Limits
from callboard.names import fold, slug
from callboard.parsing.data import read_data
from callboard.parsing.document import Document
from callboard.parsing.fields import Fields
from callboard.parsing.labels import Labels, read_labels
from callboard.settings.check import CheckSettings
from callboard.trust import TrustRequirement

FILE_NAME = "callboard.toml"
CORE_TABLES = ("sources", "agents", "plugins", "selection", "runs", "limits", "check")
_DEFAULT_REMOTE_TIMEOUT = 5.0
_MAX_PLUGIN_TIMEOUT = 3600
# The user information and the query of a URL may hold a secret. An @ after a slash counts only if
# what comes before is no host and port, or a path could pass itself off as the host.
_URL_SECRETS = re.compile(r"(?<=//)(?:[^/]*@|[^/:@\[]*:(?!\d*[/?#\\]).*@)|\?.*")


@dataclass(frozen=True)
class Origin:
    """Where a setting was written."""

    path: str
    line: int | None
    in_project: bool

    def error(self, code: str, message: str, fix: str | None) -> Diagnostic:
        """Build an error diagnostic at this setting."""
        return Diagnostic("error", code, message, fix, self.path, self.line)

    def warning(self, code: str, message: str, fix: str | None) -> Diagnostic:
        """Build a warning at this setting."""
        return Diagnostic("warning", code, message, fix, self.path, self.line)


@dataclass(frozen=True)
class SourceSetting:
    """One `[[sources]]` table."""

    id: str | None
    path: Path
    exclude: tuple[str, ...]
    origin: Origin


@dataclass(frozen=True)
class RemoteSource:
    """One `[[sources]]` table with a `type`: a server that lists agents, or files to download.

    Attributes:
        id: The source's id, which is the first half of its agents' ids.
        type: The name of the `RemoteProvider` or `FolderProvider` that reads it.
        options: The table's other keys, in lower case with underscores, for that provider.
        timeout: How many seconds it has to list its agents.
        origin: Where the table was written.
        has_timeout: Whether the table sets `timeout`. If not, a provider may allow longer.
    """

    id: str
    type: str
    options: Mapping[str, Any]
    timeout: float
    origin: Origin
    has_timeout: bool = False

    @property
    def identity(self) -> str:
        """A digest of the table, which changes with it and reveals none of its secrets."""
        return TrustRequirement(self.id, [self.type, self.options]).digest()

    def diagnostic(self, error: CallboardError) -> Diagnostic:
        """Restate a failure to read it, at this table unless the error names a file."""
        code = "source-down" if error.retryable else "bad-source"
        if error.path:
            return error.to_diagnostic(code)
        return self.origin.error(code, error.message, error.fix)

    def need(self, project: Path, *, only: Sequence[str] | None = None) -> TrustRequirement | None:
        """Return the trust required to contact it, or None if the user's own settings name it.

        Args:
            project: The project's folder.
            only: The keys that the trust is bound to. By default, a change to any asks again.
        """
        if not self.origin.in_project:
            return None
        if only is not None:
            bound = {key: value for key, value in self.options.items() if key in only}
            return dataclasses.replace(self, options=bound).need(project)
        command, arguments = self.options.get("command"), self.options.get("args")
        arguments = arguments if isinstance(arguments, list) else []
        words = [str(word) for word in (command, *arguments) if word]
        urls = (str(self.options[key]) for key in ("url", "endpoint") if key in self.options)
        shown = [_URL_SECRETS.sub("", url) for url in urls]
        what = f"the {self.type} source {self.id}: {' '.join([*shown, *words])}"
        if variables := sorted(set(re.findall(r"\$\{(?:env[.:])?(\w+)", str(self.options)))):
            what += f", with your ${', $'.join(variables)}"
        code = tuple(file for word in words if os.path.isfile(file := str(project / word)))
        return TrustRequirement(what, self.options, code, self.origin.path, self.origin.line)


@dataclass(frozen=True)
class Overlay:
    """One `[agents."pattern"]` table: labels and restrictions for the agents that match."""

    pattern: str
    labels: Labels
    origin: Origin
    denied_tools: tuple[str, ...] = ()
    read_only: bool = False


@dataclass(frozen=True)
class Option:
    """One key of a plugin's table, as it was written."""

    key: str
    value: Any
    origin: Origin

    @property
    def name(self) -> str:
        """The key in lower case with underscores, as plugins declare it."""
        return _snake_case(self.key)


@dataclass(frozen=True)
class PluginTable:
    """A table that the core does not know, which belongs to the plugin of that name."""

    name: str
    options: tuple[Option, ...]
    origin: Origin

    def need(self, option: Option) -> TrustRequirement:
        """Return the trust required for the project to set one of its keys."""
        what = f"the setting [{self.name}] {option.key} = {option.value!r}"
        return TrustRequirement(what, path=option.origin.path, line=option.origin.line)


@dataclass
class Settings:
    """The user's settings, overridden by the project's."""

    sources: list[SourceSetting] = field(default_factory=list)
    remotes: list[RemoteSource] = field(default_factory=list)
    overlays: list[Overlay] = field(default_factory=list)
    disabled_plugins: dict[str, Origin] = field(default_factory=dict)
    required_plugins: dict[str, str] = field(default_factory=dict)
    """The range of versions for each name, which is empty for any."""
    plugin_timeout: float = 10.0
    pipeline: tuple[str, ...] | None = None
    fallback: str | None = None
    selection_origins: dict[str, Origin] = field(default_factory=dict)
    """Where `pipeline` and `fallback` were set."""
    engine: str | None = None
    limits: Limits = field(default_factory=Limits)
    check: CheckSettings = field(default_factory=CheckSettings)
    tables: list[PluginTable] = field(default_factory=list)
    diagnostics: list[Diagnostic] = field(default_factory=list)

    @classmethod
    def read(
        cls, project: Path, user_folder: Path | None, reader: Callable[[Path], Document] = read_data
    ) -> Settings:
        """Read both files. An unreadable one is an error, because it may restrict agents."""
        settings = cls()
        for folder in dict.fromkeys(filter(None, [user_folder, project])):
            if file := find_settings(folder):
                document = reader(file)
                settings._add(Fields(document, document.data), in_project=folder != user_folder)
                settings.diagnostics += document.diagnostics
        return settings

    def tables_of(self, plugin: str) -> list[PluginTable]:
        """Return a plugin's tables: the user's, then the project's."""
        return [table for table in self.tables if fold(table.name) == fold(plugin)]

    def _add(self, fields: Fields, *, in_project: bool) -> None:
        def origin(table: Fields, key: str | None = None) -> Origin:
            return Origin(fields.document.path, table.line(key), in_project)

        tables = fields.tables("sources")
        self.sources[:0] = [_source(each, origin(each)) for each in tables if "type" not in each]
        self.remotes[:0] = [_remote(each, origin(each)) for each in tables if "type" in each]
        for pattern, table in fields.table("agents").entries():
            self.overlays.append(_overlay(pattern, table, origin(table)))

        plugins, selection = fields.table("plugins"), fields.table("selection")
        for name in plugins.names("disable") or ():
            self.disabled_plugins[name] = origin(plugins, "disable")
        for text in plugins.texts("require") or ():
            # A comma before an operator continues a range, as in `guard>=1,<2`.
            for entry in filter(str.strip, re.split(r"[,;\n](?!\s*[<>=!~])", text)):
                name, versions = re.split(r"(?=[<>=!~]|$)", entry, maxsplit=1)
                if versions and not (name.strip() and _is_range(versions)):
                    message = f"{entry.strip()!r} is not a plugin's name and a range of versions."
                    raise plugins.error("require", message, 'Write, for example, "guard>=1.2,<2".')
                earlier = self.required_plugins.get(name.strip(), "")
                self.required_plugins[name.strip()] = ",".join(filter(None, [earlier, versions]))
        if (timeout := plugins.number("timeout")) is not None:
            if not 0 <= timeout <= _MAX_PLUGIN_TIMEOUT:
                message = f"The timeout must be from 0 to {_MAX_PLUGIN_TIMEOUT} seconds."
                raise plugins.error("timeout", message, "Use 0 for no limit.")
            self.plugin_timeout = timeout
        if (pipeline := selection.names("pipeline")) is not None:
            self.pipeline = pipeline
            self.selection_origins["pipeline"] = origin(selection, "pipeline")
        if fallback := selection.text("fallback"):
            self.fallback = fallback
            self.selection_origins["fallback"] = origin(selection, "fallback")
        runs, limits = fields.table("runs"), fields.table("limits")
        self.engine = runs.text("engine") or self.engine
        self.limits = dataclasses.replace(self.limits, **dict(_limits(limits)))
        self.check.add(fields.table("check"))

        for name, value in fields.rest().items():
            if isinstance(value, dict):
                table = fields.table(name)
                options = tuple(Option(key, v, origin(table, key)) for key, v in value.items())
                self.tables.append(PluginTable(name, options, origin(table)))
        for table in (plugins, selection, runs, limits, fields):
            table.warn_of_rest()


def find_settings(folder: Path) -> Path | None:
    """Return the folder's settings file, whatever the letter case of its name."""
    if (folder / FILE_NAME).is_file():
        return folder / FILE_NAME
    try:
        return next((folder / n for n in os.listdir(folder) if n.lower() == FILE_NAME), None)
    except OSError:
        return None


def _is_range(versions: str) -> bool:
    from packaging.specifiers import InvalidSpecifier, SpecifierSet

    try:
        SpecifierSet(versions)
    except InvalidSpecifier:
        return False
    return True


def _overlay(pattern: str, table: Fields, origin: Origin) -> Overlay:
    labels = read_labels(table)
    table.respell("denied_tools", "disallowed_tools", "read_only")
    denied = table.names("denied_tools", "disallowed_tools", spaces=True) or ()
    if broken := next((rule for rule in denied if rule.count("(") != rule.count(")")), None):
        message = f"The brackets of '{broken}' do not match."
        raise table.error("denied_tools", message, "Close each one.")
    if (read_only := table.flag("read_only")) is False:
        message = "An overlay can only take rights away, so 'read_only = false' does nothing."
        table.warn("read_only", "bad-value", message, "Remove it.")
    table.warn_of_rest()
    return Overlay(pattern, labels, origin, denied, bool(read_only))


def _source(table: Fields, origin: Origin) -> SourceSetting:
    path = table.text("path")
    if not path:
        raise table.error(None, "A source needs a path or a type.", 'Add path = "some/folder".')
    folder = Path(origin.path).parent / os.path.expanduser(path.replace("\\", "/"))
    source = SourceSetting(table.text("id"), folder, table.names("exclude") or (), origin)
    table.warn_of_rest()
    return source


def _remote(table: Fields, origin: Origin) -> RemoteSource:
    kind, timeout = slug(table.text("type") or ""), table.number("timeout")
    name = slug(table.text("id") or kind)
    options = {_snake_case(key): value for key, value in table.rest().items()}
    return RemoteSource(
        name, kind, options, timeout or _DEFAULT_REMOTE_TIMEOUT, origin, bool(timeout)
    )


def _snake_case(key: str) -> str:
    return key.lower().replace("-", "_")


def _limits(table: Fields) -> Iterable[tuple[str, int]]:
    for limit in dataclasses.fields(Limits):
        if (value := table.integer(limit.name)) is not None:
            if value < 1:
                raise table.error(limit.name, f"The limit {limit.name} must be at least 1.")
            yield limit.name, value
