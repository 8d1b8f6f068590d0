"""Where a board works: its project, its folders, its settings and its user's trust."""

from __future__ import annotations

import os
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import platformdirs

from callboard.diagnostics import Diagnostic
from callboard.errors import ValidationError
from callboard.limits import Limits
from callboard.names import did_you_mean
from callboard.parsing.cached import read_cached
from callboard.privacy import protect_data_folder
from callboard.redaction import find_secrets, names_a_credential, names_a_secret
from callboard.settings.file import Option, Settings, find_settings
from callboard.settings.setting import Setting
from callboard.trust import Trust, TrustRequirement, key_of

if TYPE_CHECKING:
    from callboard.plugin.manager import Contribution, Named

R = TypeVar("R", bound="Named")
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
    _collect: Callable[..., Any] = field(default=lambda hook, kind: {}, repr=False, compare=False)
    _implementers: Callable[[str], Sequence[str]] = field(
        default=lambda hook: [], repr=False, compare=False
    )
    sandbox: bool = False
    """Whether the board confines every run that it executes, whatever the run's own grant says."""
    locked: bool = False
    """Whether a source must use its lock file as it is, and never write one."""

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
        sandbox: bool = False,
    ) -> Environment:
        """Work out whatever is not given from the process's variables and working folder."""
        root = _find_project(project or os.environ.get("CALLBOARD_PROJECT"))
        home = home or os.environ.get("CALLBOARD_HOME")
        folders = platformdirs.PlatformDirs("callboard", appauthor=False)
        data = Path(home).expanduser().resolve() if home else folders.user_data_path
        protect_data_folder(data, (root, Path(os.path.expanduser("~"))), is_default=not home)
        if trust is None:
            trust = os.environ.get("CALLBOARD_TRUST", "").lower() in ("1", "true", "yes")
        config = folders.user_config_path if user else None
        environment = cls(
            project=root,
            user_home=Path.home() if user else None,
            config_folder=config,
            data_folder=data,
            cache_folder=data / "cache" if home else folders.user_cache_path,
            settings=Settings(),
            trust=Trust(data, root, everything=trust),
            model=model or os.environ.get("CALLBOARD_MODEL") or None,
            progress=progress or _no_progress,
            ask=ask,
        )
        environment.settings = read_settings(environment)
        environment.sandbox = sandbox or _settings_ask_for_sandbox(environment)
        return environment

    @property
    def project_key(self) -> str:
        """A file name that identifies the project, for storing data about it."""
        return key_of(self.project)

    @property
    def engine(self) -> str | None:
        """The engine that the user has made the default."""
        return os.environ.get("CALLBOARD_ENGINE") or self.settings.engine

    @property
    def limits(self) -> Limits:
        """The limits in force."""
        return self.settings.limits

    def options(
        self,
        plugin: str,
        declared: Sequence[Setting] | None = None,
        *,
        trusted_only: bool = False,
        on_mistake: Callable[[Diagnostic], object] | None = None,
    ) -> dict[str, Any]:
        """Return the table `[plugin]` of the settings, the project's keys over the user's.

        Args:
            plugin: The plugin's name, which is its table's.
            declared: Its settings. Any other key, or a value that one does not accept, is a
                mistake, and raises a `ValidationError` with the file and the line.
            trusted_only: Leave out what an untrusted project says. Use it for a key that names
                a command, an address, a secret or a place.
            on_mistake: Receives each mistake instead of it being raised, and that key is left out.
        """
        values = {}
        for table in self.settings.tables_of(plugin):
            for option in table.options:
                needs_trust = trusted_only and option.origin.in_project
                try:
                    value = option.value if declared is None else _read(plugin, option, declared)
                except ValidationError as error:
                    if on_mistake is None:
                        raise
                    on_mistake(error.to_diagnostic("bad-setting"))
                    continue
                if not needs_trust or self.trust.covers(table.need(option)):
                    values[option.name] = value
        return values

    def collect(self, hook: str, kind: type[R]) -> Mapping[str, Contribution[R]]:
        """Return the records that all plugins give a hook, by their names.

        The hook is called once for each board. A plugin that raises, returns another type or
        repeats a name gets a diagnostic, and the others' records are still returned.

        Args:
            hook: The hook's name, such as one that you declare in `callboard_hookspecs`.
            kind: The class of its records, which must have a `name`.
        """
        records: Mapping[str, Contribution[R]] = self._collect(hook, kind)
        return records

    def implementers(self, hook: str) -> list[str]:
        """Return the names of the plugins that implement a hook, without calling it."""
        return [*self._implementers(hook)]

    def command_variables(self, *, sandboxed: bool = False) -> dict[str, str]:
        """Return the variables for a command that an agent starts, whose output a model may read.

        Those named like secrets are left out, unless `[tools] pass_env` lists them.

        Args:
            sandboxed: Also leave out those whose value holds a secret, such as a `DATABASE_URL`
                with a password. Outside a sandbox, a command could get at those anyway.
        """
        # The plugin that owns the table is the one to report a mistake in it.
        declared = [Setting.texts("pass_env")]
        table = self.options("tools", declared, trusted_only=True, on_mistake=lambda _: None)
        passed = table.get("pass_env", ())

        def is_secret(name: str, value: str) -> bool:
            if names_a_secret(name):
                return True
            return sandboxed and (names_a_credential(name) or bool(find_secrets(value)))

        return {k: v for k, v in os.environ.items() if k in passed or not is_secret(k, v)}

    def needs(self) -> Iterator[TrustRequirement]:
        """Yield a trust requirement for each plugin setting in the project's file."""
        for table in self.settings.tables:
            if table.origin.in_project:
                yield from map(table.need, table.options)


def read_settings(environment: Environment) -> Settings:
    """Return the user's and the project's settings as they are now."""
    reader = partial(read_cached, environment)
    return Settings.read(environment.project, environment.config_folder, reader)


def _settings_ask_for_sandbox(environment: Environment) -> bool:
    """Read `[tools] sandbox`, which an untrusted project can turn on but not off."""
    tables = (environment.options("tools", trusted_only=only) for only in (False, True))
    # A mistaken value counts as true. The sandbox then reports it, and runs nothing.
    return any(str(table.get("sandbox", False)).strip().lower() != "false" for table in tables)


def _read(plugin: str, option: Option, declared: Sequence[Setting]) -> Any:
    known = {setting.name: setting for setting in declared}
    if (setting := known.get(option.name)) is None:
        problem = "is unknown"  # Its value is not shown, as it may be a misplaced secret.
        fix = did_you_mean(option.name, known, f"The keys are {', '.join(known)}.")
    else:
        with suppress(ValueError):
            written = option.value
            value = setting.from_text(written) if isinstance(written, str) else written
            if setting.accepts(value):
                return value
        problem, fix = f"cannot be {option.value!r}", f"Use {setting.expects}."
    message = f"'{option.key}' under [{plugin}] {problem}."
    raise ValidationError(message, fix=fix, path=option.origin.path, line=option.origin.line)


def _find_project(given: StrPath | None) -> Path:
    if given:
        project = Path(given).expanduser().resolve()
        if not project.is_dir():
            raise ValidationError(f"The project {given} is not a folder.", fix="Check the path.")
        return project
    here = Path.cwd()
    marked = (f for f in (here, *here.parents) if (f / ".git").exists() or find_settings(f))
    return next(marked, here)
