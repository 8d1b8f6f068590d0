"""Reports, and the renderers that turn them into text for `--format`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from callboard.errors import OperationError, ValidationError
from callboard.imports import resolve
from callboard.names import did_you_mean, slug
from callboard.plugin.manager import Hook, PluginManager

if TYPE_CHECKING:
    from callboard.runs.view import Run


@dataclass(frozen=True)
class Report:
    """A command's result, ready for a renderer.

    Attributes:
        kind: What it describes: `agents`, `agent`, `choice`, `run`, `runs`, `graph`, `workflows`,
            `plugins`, `check`, or a plugin's own kind.
        data: Exactly what `--format json` prints.
        document: For a successful run whose workflow has an `output`, the Markdown that those
            renderers produced.
        explain: Whether the user asked for reasons and details.
        width: The terminal's width, or None when the text goes to a pipe or a file.
        render: Renders this report with another renderer, given its name.
    """

    kind: str
    data: Mapping[str, Any]
    document: str | None = None
    explain: bool = False
    width: int | None = None
    render: Callable[[str], str] = field(default=str, repr=False, compare=False)


@dataclass(frozen=True)
class OutputRenderer:
    """An output format. Return it from the `callboard_output_renderers` hook.

    Attributes:
        name: The value of `--format` that selects it.
        render: Turns a `Report` into text; a function or a `module:function` import string.
            Report data is untrusted, so escape it, as `callboard.names.printable` does for
            a terminal. It may raise `ValidationError` to refuse a report.
        kinds: The kinds of report that it supports. None means all.
    """

    name: str
    render: Callable[[Report], str] | str
    kinds: Sequence[str] | None = None


RENDERERS = Hook.of("callboard_output_renderers", OutputRenderer)


def renderers_for(plugins: PluginManager, kind: str) -> list[str]:
    """Return the names of the renderers that support a kind of report."""
    installed = plugins.collect(RENDERERS)
    return [name for name, added in installed.items() if kind in (added.record.kinds or [kind])]


class Renderers:
    """The renderers of one board."""

    def __init__(self, plugins: PluginManager) -> None:
        self._plugins = plugins

    def require(self, name: str, kind: str) -> None:
        """Raise unless the named renderer exists and supports this kind of report."""
        installed, usable = self._plugins.collect(RENDERERS), renderers_for(self._plugins, kind)
        if name not in usable:
            problem = "cannot present this result" if name in installed else "does not exist"
            fix = did_you_mean(name, usable, f"Use one of {', '.join(sorted(usable))}.")
            raise ValidationError(f"The format '{name}' {problem}.", fix=fix)

    def present(self, subject: Report | Run, name: str, width: int | None, *, explain: bool) -> str:
        """Render a report or a run. A run includes the document of its workflow's `output`."""
        if not isinstance(subject, Report):
            subject = self._with_document(Report("run", subject.to_json()), subject.presentation)
        return self._render(replace(subject, width=width, explain=explain), name)

    def _render(self, report: Report, name: str) -> str:
        self.require(name, report.kind)
        added = self._plugins.collect(RENDERERS)[name]
        ready = replace(report, render=lambda other: self._render(report, other))
        refusal = None
        with added.plugin.guard("renderer-failed", f"The renderer {name}"):
            render = resolve(added.record.render)
            try:
                if not isinstance(text := render(ready), str):
                    raise TypeError(f"it returned {type(text).__name__}, not a text")
                return text
            except ValidationError as error:  # The user chose badly, and the plugin is sound.
                refusal = error
        fix = "Use another --format."
        raise refusal or OperationError(added.plugin.diagnostics[-1].message, fix=fix)

    def _with_document(self, report: Report, output: Mapping[str, Any] | None) -> Report:
        """Add the document that a workflow's `output` asks for, skipping renderers that fail."""
        if not output or report.data["status"] != "succeeded":
            return report
        names = [output.get("approach") or "output", *output.get("cross_cutting", ())]
        if slug(names[0]) not in self._plugins.collect(RENDERERS):
            names[0] = "output"
        parts = []
        for name in names:
            try:
                parts.append(self._render(report, slug(name)).strip())
            except (ValidationError, OperationError):
                continue  # Validation or the plugin's diagnostics already report this.
        return replace(report, document="\n\n".join(parts) or None)
