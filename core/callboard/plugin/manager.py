"""Calls each hook one plugin at a time, and checks what comes back."""

from __future__ import annotations

import inspect
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, Generic, Protocol, TypeVar

import pluggy

from callboard import hookspecs
from callboard.diagnostics import Diagnostic
from callboard.environment import Environment
from callboard.errors import CallboardError, ValidationError
from callboard.names import did_you_mean, fold
from callboard.plugin.info import Plugin
from callboard.plugin.loader import Discover, GivenPlugins, load_plugins
from callboard.plugin.own_hooks import record_class
from callboard.plugin.precedence import gives_way
from callboard.plugin.single_file import PROJECT_FILE, PROJECT_PLUGIN
from callboard.plugin.versions import satisfies
from callboard.settings.file import CORE_TABLES


class Named(Protocol):
    """Anything with a name."""

    @property
    def name(self) -> str:
        """Its name."""


R = TypeVar("R", bound=Named)
RECORD_ATTRIBUTE = "__callboard_record__"
"""Where a decorator leaves the function that makes a record of what it decorated."""
_DECORATED = {"callboard_tools": "@tool functions"}
"""What an error asks for, where authors write a decorator and never the record's class."""


@dataclass(frozen=True)
class Hook(Generic[R]):
    """How to collect and check what a hook returns. Each part of the core declares its own."""

    name: str
    expects: str
    accept: Callable[[Any], R | None]
    """Returns the record that a returned value stands for, or None if it is of a wrong type."""
    namespaced: bool = False
    """Whether names are the plugin's own, so that two plugins cannot clash."""
    mixed: bool = False
    """Whether its records are of several types, each with names of its own."""

    @classmethod
    def of(cls, name: str, *types: type[R]) -> Hook[R]:
        """Describe a hook that returns instances of `types`, or functions decorated as such."""

        def accept(value: object) -> R | None:
            define = getattr(value, RECORD_ATTRIBUTE, None)
            record = define(value) if define else value
            return record if isinstance(record, types) else None

        expects = _DECORATED.get(name) or " or ".join(each.__name__ for each in types)
        return cls(name, expects, accept, mixed=len(types) > 1)


@dataclass(frozen=True)
class Contribution(Generic[R]):
    """A record that a hook returned, and the plugin that added it.

    Attributes:
        plugin: Report a problem with the record through `plugin.report`.
        record: The record.
    """

    plugin: Plugin
    record: R


class PluginManager:
    """The plugins of one board."""

    def __init__(
        self, environment: Environment, given: GivenPlugins, *, discover: Discover
    ) -> None:
        self._environment = environment
        self._manager = pluggy.PluginManager("callboard")
        self._manager.add_hookspecs(hookspecs)
        self._collected: dict[str, dict[str, Contribution[Any]]] = {}
        self._lock = threading.RLock()
        self.all = load_plugins(self._manager, environment, given, discover=discover)
        self._missing_requirement: CallboardError | None = None
        environment._collect = self._collect_by_name
        environment._implementers = cache(self._implementers)
        self._check_required()

    @property
    def diagnostics(self) -> list[Diagnostic]:
        """The problems of every plugin so far, and settings that name no plugin."""
        found = [diagnostic for plugin in self.all for diagnostic in plugin.diagnostics]
        return [*found, *self._stray_settings()]

    def collect(self, hook: Hook[R]) -> Mapping[str, Contribution[R]]:
        """Return a hook's records by name, or by `plugin:name` where it is namespaced."""
        if hook.name not in self._collected:
            with self._lock:
                if hook.name not in self._collected:
                    self._collected[hook.name] = self._collect(hook)
                    self._check_required()
        if self._missing_requirement:  # Raised each time, or a second run would go unguarded.
            raise self._missing_requirement
        return self._collected[hook.name]

    def declared_hooks(self) -> Iterator[Hook[Any]]:
        """Yield the hooks that plugins declare, if their annotations give their records' class."""
        for plugin in self.all:
            for caller in plugin.records.get("hookspecs", ()):
                if kind := record_class(caller.spec.function):
                    yield Hook.of(caller.name, kind)

    def _collect_by_name(self, name: str, kind: type[R]) -> Mapping[str, Contribution[R]]:
        caller = getattr(self._manager.hook, name, None)
        if caller is None or not caller.has_spec():
            fix = "Declare it in callboard_hookspecs."
            raise ValidationError(f"There is no hook {name}.", fix=fix)
        return self.collect(Hook.of(name, kind))

    def _implementers(self, name: str) -> tuple[str, ...]:
        caller = getattr(self._manager.hook, name, None)
        owners = {id(impl.plugin) for impl in caller.get_hookimpls()} if caller else set()
        return tuple(p.name for p in self.all if id(p.hooks) in owners)

    def _collect(self, hook: Hook[R]) -> dict[str, Contribution[R]]:
        collected: dict[str, Contribution[R]] = {}
        for plugin in self.all:
            records: list[R] = []
            if plugin.status == "loaded":
                with plugin.guard("plugin-hook", hook.name):
                    records = plugin.in_time(partial(list, self._call(hook, plugin)))
            for record in records:
                name = f"{plugin.name}:{record.name}" if hook.namespaced else record.name
                key = f"{type(record).__name__} {name}" if hook.mixed else name
                kind, owner = hook.name.removeprefix("callboard_"), collected.get(key)
                if owner and gives_way(owner.plugin, plugin, kind, name):
                    owner.plugin.records[kind].remove(owner.record)
                    message = f"Its '{name}' is replaced by that of plugin {plugin.name}."
                    owner.plugin.report("plugin-clash", message, "Rename that one.", "note")
                    owner = None
                if owner:
                    message = f"{hook.name} adds '{name}', which plugin {owner.plugin.name} has."
                    plugin.report("plugin-clash", message, "Rename one, or disable one plugin.")
                else:
                    collected[key] = Contribution(plugin, record)
                    plugin.records.setdefault(kind, []).append(record)
        return collected

    def _call(self, hook: Hook[R], plugin: Plugin) -> Iterator[R]:
        for impl in reversed(getattr(self._manager.hook, hook.name).get_hookimpls()):
            if impl.plugin is not plugin.hooks or impl.wrapper or impl.hookwrapper:
                continue
            if (result := impl.function(*[self._environment] * len(impl.argnames))) is None:
                continue
            if isinstance(result, str | Mapping) or not isinstance(result, Iterable):
                if inspect.iscoroutine(result):
                    result.close()
                message = f"{hook.name} returned {_described(result)}, not a list."
                plugin.report("plugin-type", message, f"Return a list of {hook.expects}.")
                continue
            for value in result:
                try:
                    record = hook.accept(value)
                except ValidationError as error:
                    plugin.report("plugin-type", error.message, error.fix)
                    continue
                if record is not None and isinstance(record.name, str) and record.name:
                    yield record
                else:
                    message = f"{hook.name} returned {_described(value)}, which it cannot use."
                    plugin.report("plugin-type", message, f"Return named {hook.expects}.")

    def _check_required(self) -> None:
        for name, versions in sorted(self._environment.settings.required_plugins.items()):
            if error := self._unmet(name, versions):
                self._missing_requirement = error
                raise error

    def _unmet(self, name: str, versions: str) -> CallboardError | None:
        plugin = next((each for each in self.all if fold(each.name) == fold(name)), None)
        if plugin and plugin.need and plugin.status == "untrusted":
            return plugin.need.refusal()
        file = self._environment.project / PROJECT_FILE
        if plugin is None and fold(name) == PROJECT_PLUGIN and not file.is_file():
            return ValidationError(
                f"The settings require the plugin '{name}', but the project has no {PROJECT_FILE}.",
                fix="Restore that file, or take the name out of require under [plugins].",
            )
        errors = [d for d in plugin.diagnostics if d.level == "error"] if plugin else []
        if plugin is None or plugin.status != "loaded" or errors:
            state = "broken" if errors else plugin.status if plugin else "not installed"
            return ValidationError(
                f"The settings require the plugin '{name}', which is {state}.",
                fix="Install or mend it, or take it out of require under [plugins].",
                diagnostics=errors,
            )
        if versions and not satisfies(plugin.version, versions):
            return ValidationError(
                f"The settings require the plugin '{name}' {versions}, "
                f"and its version is {plugin.version or 'unknown'}.",
                fix="Install a version in that range, or change require under [plugins].",
            )
        return None

    def _stray_settings(self) -> Iterator[Diagnostic]:
        names = {plugin.name for plugin in self.all}
        known, folded = [*names, *CORE_TABLES], set(map(fold, names))
        for name, origin in self._environment.settings.disabled_plugins.items():
            # A name that is like no plugin's may be of one that only some of the team have.
            if fold(name) not in folded and (fix := did_you_mean(name, names)):
                message = f"There is no plugin '{name}' to disable."
                yield Diagnostic("warning", "bad-value", message, fix, origin.path, origin.line)
        for table in self._environment.settings.tables:
            if fold(table.name) not in folded:
                message = f"The table [{table.name}] belongs to no installed plugin."
                fix = did_you_mean(table.name, known, "Install the plugin, or remove the table.")
                yield Diagnostic(
                    "warning", "unknown-key", message, fix, table.origin.path, table.origin.line
                )


def _described(value: object) -> str:
    """Name a value so that its author can find it. Many frameworks have a class called Agent."""
    if inspect.isfunction(value) or inspect.isclass(value):
        return f"the {'class' if inspect.isclass(value) else 'function'} {value.__name__}"
    package = type(value).__module__.partition(".")[0]
    return f"a value of type {package}.{type(value).__name__}".replace("builtins.", "")
