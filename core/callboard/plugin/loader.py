"""Finds plugins and registers each alone, so that a failure is that plugin's only."""

from __future__ import annotations

import inspect
import os
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import pluggy
from importlib_metadata import EntryPoint, distributions

from callboard import hookspecs
from callboard.diagnostics import Diagnostic
from callboard.environment import Environment
from callboard.errors import ValidationError
from callboard.names import did_you_mean, fold, slug
from callboard.plugin.info import OWN_DISTRIBUTIONS, Plugin
from callboard.plugin.own_hooks import add_hookspecs
from callboard.plugin.precedence import gives_way
from callboard.plugin.single_file import PROJECT_FILE, PROJECT_PLUGIN, PluginFile
from callboard.plugin.versions import declared_in_source, is_compatible
from callboard.trust import Trust

GROUP = "callboard"
HOOKS = tuple(name for name in vars(hookspecs) if name.startswith("callboard_"))

GivenPlugins = Iterable[object] | Mapping[str, object]
Discover = bool | Literal["built-in"]


def load_plugins(
    manager: pluggy.PluginManager,
    environment: Environment,
    given: GivenPlugins,
    *,
    discover: Discover,
) -> list[Plugin]:
    """Register the built-in plugins, then the others by name, and the project's own last."""
    installed = _without_twin([*_installed()]) if discover else ()
    found = [*_given(given), *(each for each in installed if discover is True or each[0].built_in)]
    owners = {plugin.name: plugin for plugin, _ in reversed(found) if plugin.distribution is None}
    found.sort(key=lambda pair: (not pair[0].built_in, pair[0].name, pair[0].distribution or ""))
    if discover is True and (file := environment.project / PROJECT_FILE).is_file():
        found.append((Plugin(PROJECT_PLUGIN, PROJECT_FILE), file))
    disabled = set(map(fold, environment.settings.disabled_plugins))
    for plugin, target in found:
        namesakes = (other for other, _ in found if other.name == plugin.name)
        if any(gives_way(plugin, other, "plugins", plugin.name) for other in namesakes):
            plugin.status = "disabled"
            continue
        owner = owners.setdefault(plugin.name, plugin)
        if fold(plugin.name) in disabled:
            plugin.status = "disabled"
        elif owner is plugin:
            _load(environment, plugin, target)
        elif owner.distribution is None and plugin.distribution is not None:
            plugin.status = "disabled"  # An object given to the board replaces it.
        else:
            both = " and ".join(each.distribution or "the program" for each in (owner, plugin))
            message = f"{both} each have a plugin called '{plugin.name}'; the first one is used."
            plugin.report("plugin-clash", message, "Uninstall one, or rename its entry point.")
    imported = [plugin for plugin, _ in found if plugin.hooks is not None]
    for plugin in imported:
        add_hookspecs(manager, environment, plugin)
    for plugin in imported:
        with plugin.guard("plugin-import", "Loading it"):
            _register(manager, plugin)
    return [plugin for plugin, _ in found]


def name_of(given: object) -> str:
    """Return the name of a plugin that is given without one."""
    name = given.stem if isinstance(given, Path) else getattr(given, "__name__", None)
    return slug((name or type(given).__name__).rpartition(".")[2].removeprefix("callboard_"))


def _given(plugins: GivenPlugins) -> Iterator[tuple[Plugin, object]]:
    if isinstance(plugins, str) or not isinstance(plugins, Iterable):
        message = f"plugins must be a list of modules or objects, not {plugins!r}."
        raise ValidationError(message, fix="Write plugins=[module].")
    named = plugins.items() if isinstance(plugins, Mapping) else [(name_of(p), p) for p in plugins]
    return ((Plugin(name), each) for name, each in named)


def _installed() -> Iterator[tuple[Plugin, object]]:
    seen = set()
    # For a path that does not exist, as `python311.zip` seldom does, it would import a ZIP reader.
    for distribution in distributions(path=[p for p in sys.path if os.path.exists(p or ".")]):
        try:
            if GROUP not in (distribution.read_text("entry_points.txt") or ""):
                continue  # Parsing every package's entry points takes longer than loading ours.
            entry_points = distribution.entry_points.select(group=GROUP)
        except (TypeError, ValueError, OSError):
            continue  # Some other package's metadata is damaged, which does not concern us.
        if entry_points and (owner := _identify(distribution))[0] not in seen:
            seen.add(owner[0])
            yield from ((Plugin(each.name, *owner), each) for each in entry_points)


def _without_twin(found: list[tuple[Plugin, object]]) -> list[tuple[Plugin, object]]:
    """Keep one of `callboard` and `callboard-slim`, which have the same files, and warn of both."""
    full, slim = ([p for p, _ in found if p.distribution == name] for name in OWN_DISTRIBUTIONS)
    if not (full and slim):
        return found
    message = "callboard and callboard-slim are both installed, and they share their files."
    fix = "Run 'pip uninstall callboard callboard-slim', then install one of them again."
    full[0].diagnostics.append(Diagnostic("warning", "installed-twice", message, fix))
    return [pair for pair in found if pair[0] not in slim]


def _identify(distribution: Any) -> tuple[str, str]:
    # `distribution.metadata` would import and run an e-mail parser, at every start.
    header = distribution.read_text("METADATA") or distribution.read_text("PKG-INFO") or ""
    fields = dict(line.partition(": ")[::2] for line in header.partition("\n\n")[0].split("\n"))
    return fields.get("Name", "an unnamed distribution"), fields.get("Version", "")


def _load(environment: Environment, plugin: Plugin, target: object) -> None:
    def make() -> object:
        found = target
        try:
            if isinstance(target, EntryPoint):
                found = _import(plugin, target)
            elif isinstance(target, Path):
                file = PluginFile.read(target, environment.limits)
                found = _run(plugin, file, environment.trust)
        except Exception:
            if is_compatible(plugin, declared_in_source(plugin.origin)):
                raise
            return None
        if found is None or not is_compatible(plugin, _required_version(plugin, found)):
            return None
        return found() if inspect.isclass(found) else found

    # Callboard's own do no waiting, and a busy machine must not be able to cut them off.
    plugin.timeout = 0 if plugin.built_in else environment.settings.plugin_timeout
    started = time.perf_counter()
    with plugin.guard("plugin-import", "Loading it"):
        plugin.hooks = plugin.in_time(make)
    plugin.load_seconds = time.perf_counter() - started


def _run(plugin: Plugin, file: PluginFile, trust: Trust) -> object:
    plugin.origin, plugin.version = file, file.version[:12]
    if plugin.distribution == PROJECT_FILE:
        plugin.need = file.need
        if not trust.covers(plugin.need):
            plugin.status = "untrusted"
            plugin.diagnostics.append(replace(plugin.need.warning(), plugin=plugin.name))
            return None
    return file.load()


def _import(plugin: Plugin, entry_point: EntryPoint) -> object:
    plugin.origin = entry_point.module
    try:
        return entry_point.load()
    except ModuleNotFoundError as error:
        # No extra brings a module that only a newer Callboard has.
        if not entry_point.extras or (error.name or "").startswith("callboard."):
            raise
        plugin.status = "unavailable"
        fix = f"Install {plugin.distribution} with the extra [{','.join(entry_point.extras)}]."
        plugin.report("missing-extra", f"It needs {error.name}.", fix, level="note")
        return None


def _required_version(plugin: Plugin, hooks: object) -> object:
    module = sys.modules.get(plugin.origin) if isinstance(plugin.origin, str) else None
    return getattr(hooks, "callboard_requires", getattr(module, "callboard_requires", None))


def _register(manager: pluggy.PluginManager, plugin: Plugin) -> None:
    try:
        manager.register(plugin.hooks, plugin.name)
    except pluggy.PluginValidationError as error:
        message = " ".join(str(error).split("\n")[1:])
        fix = "A hook may take 'environment' if its specification does, and nothing else."
        plugin.report("plugin-signature", f"A hook has a wrong signature: {message}.", fix)
        plugin.hooks = None
    else:
        _check_hooks(manager, plugin)


def _check_hooks(manager: pluggy.PluginManager, plugin: Plugin) -> None:
    """Report hooks that would never be called, and decide whether the plugin counts as loaded."""
    target = plugin.hooks
    callers = manager.get_hookcallers(target) or []
    for caller in callers:
        own = [impl for impl in caller.get_hookimpls() if impl.plugin is target]
        if not caller.has_spec() and not all(impl.optionalhook for impl in own):
            known = [name for name, each in vars(manager.hook).items() if each.has_spec()]
            hint = did_you_mean(caller.name, known, f"The hooks are {', '.join(known)}.")
            plugin.report("plugin-unknown-hook", f"There is no hook {caller.name}.", hint)
        for impl in (each for each in own if each.wrapper or each.hookwrapper):
            option = "wrapper=True" if impl.wrapper else "hookwrapper=True"
            message = f"{caller.name} is marked {option}, and a wrapper sees no other plugin."
            fix = f"Remove {option}. To wrap calls, implement callboard_middleware."
            plugin.report("plugin-wrapper", message, fix)
    implemented = {caller.name for caller in callers}
    for hook in HOOKS:
        if hook not in implemented and hasattr(target, hook):
            fix = "Put @callboard.hookimpl above it."
            plugin.report("plugin-unmarked-hook", f"{hook} is not marked as a hook.", fix)
    if not callers and not plugin.diagnostics:
        fix = "Add a @callboard.hookimpl function, or point the entry point at the module with one."
        plugin.report("plugin-no-hooks", "It implements no hook.", fix)
    timed_out = any(each.code == "plugin-timeout" for each in plugin.diagnostics)
    if not timed_out and (any(each.has_spec() for each in callers) or not plugin.diagnostics):
        plugin.status = "loaded"
