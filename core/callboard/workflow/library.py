"""Finds workflows: by path, in the project's `workflows/`, and in plugins."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pydantic

from callboard.base.diagnostics import Diagnostic
from callboard.base.environment import Environment, StrPath
from callboard.base.errors import CallboardError, NotFoundError, ValidationError
from callboard.base.imports import resolve
from callboard.base.names import did_you_mean, fold, slug
from callboard.base.reading.data import read_data
from callboard.base.reading.document import Document
from callboard.base.trust import Need
from callboard.host.host import Host
from callboard.workflow.extensions import FORMATS, WORKFLOWS
from callboard.workflow.faults import invalid
from callboard.workflow.model import Workflow
from callboard.workflow.origin import Origin

_ENDINGS = (".yaml", ".yml", ".json", ".jsonc")


class Library:
    """Reads a workflow afresh each time that it is asked for."""

    def __init__(self, environment: Environment, host: Host) -> None:
        self._environment = environment
        self._host = host

    def find(self, name: StrPath, near: Workflow | None = None) -> Workflow:
        """Return the workflow with this path or name, as the user or the workflow `near` has it."""
        text = os.fspath(name)
        if text.lower().endswith(_ENDINGS) or os.sep in text or "/" in text:
            return self._by_path(Path(text).expanduser(), near)
        plugin, _, short = slug(text).rpartition(":")
        entries = [each for each in self._entries() if plugin in ("", each[0] or "project")]
        # A file is found by its name even when it is broken, so that the user learns why.
        for owner in dict.fromkeys([near and near.origin.plugin, None]):
            for shipper, item in entries:
                if shipper == owner and isinstance(item, Path) and slug(item.stem) == short:
                    return self._load(shipper, item)
        known = [each for each in self._load_all(entries) if isinstance(each, Workflow)]
        matches = [each for each in known if slug(each.id) == short]
        for owner in dict.fromkeys([near and near.origin.plugin, None]):
            matches = [each for each in matches if each.origin.plugin == owner] or matches
        if len(matches) > 1:
            options = ", ".join(
                each.qualified_id if each.origin.plugin else str(each.origin.path)
                for each in matches
            )
            raise ValidationError(f"The name '{text}' is ambiguous.", fix=f"Use one of {options}.")
        if not matches:
            fix = did_you_mean(
                short, [w.id for w in known], "'callboard workflow list' shows them."
            )
            raise NotFoundError(f"There is no workflow '{text}'.", fix=fix)
        return matches[0]

    def everything(self) -> list[Workflow | Diagnostic]:
        """Return each workflow that has a name, or why it cannot be read."""
        return list(self._load_all(list(self._entries())))

    def needs(self) -> Iterator[Need]:
        """Yield the files outside the project that its `workflows/` folder leads to."""
        for plugin, item in self._entries():
            if plugin is None and isinstance(item, Path) and (need := self._outside(item)):
                yield need

    def read(self, path: Path, plugin: str | None = None) -> Workflow:
        """Read one file."""
        document = read_data(path, self._environment.limits)
        origin = Origin(document, plugin)
        self._translate(document)
        if not isinstance(document.data, dict):
            fix = "A workflow has an 'id' and a list of 'steps'."
            raise document.error("The file holds no workflow.", fix, 1)
        named = any(fold(key) == "id" for key in document.data)
        data = document.data if named else {"id": slug(path.stem), **document.data}
        try:
            return Workflow.model_validate(data).with_origin(origin)
        except pydantic.ValidationError as error:
            raise invalid(error, Workflow, origin) from error

    def _translate(self, document: Document) -> None:
        """Have the plugin that knows another tool's format restate the document in ours."""
        for added in self._host.collect(FORMATS).values():
            refusal = None
            with added.plugin.guard("plugin-hook", f"The workflow format {added.record.name}"):
                try:
                    if resolve(added.record.claims)(document):
                        document.data = dict(resolve(added.record.translate)(document))
                        return
                except CallboardError as error:
                    refusal = error
            if refusal:
                raise refusal

    def _by_path(self, path: Path, near: Workflow | None) -> Workflow:
        project, parent = self._environment.project, near.origin.path if near else None
        bases = (
            [Path(parent).parent, project] if parent else [project] if near else [Path(), project]
        )
        for base in (*bases, project / "workflows"):
            if (file := Path(os.path.abspath(base / path))).exists():
                if near and not near.origin.plugin and (need := self._outside(file, parent)):
                    self._environment.trust.require(need)
                return self.read(file, near.origin.plugin if near else None)
        raise NotFoundError(f"There is no workflow file {path}.", fix="Check the path.")

    def _outside(self, file: Path, named_by: str | None = None) -> Need | None:
        real = file.resolve()
        homes = [
            self._environment.project,
            *([Path(named_by).resolve().parent] if named_by else []),
        ]
        if any(map(real.is_relative_to, homes)):
            return None
        return Need(f"{real}, outside the project", path=named_by or str(file))

    def _entries(self) -> Iterator[tuple[str | None, Workflow | Path]]:
        yield from ((None, file) for file in _files(self._environment.project / "workflows"))
        for added in self._host.collect(WORKFLOWS).values():
            plugin, item = added.plugin.name, added.record.item
            items = _files(item) if isinstance(item, Path) and item.is_dir() else [item]
            yield from ((plugin, each) for each in items)

    def _load(self, plugin: str | None, item: Workflow | Path) -> Workflow:
        if not isinstance(item, Path):
            return item.with_origin(replace(item.origin, plugin=plugin))
        if plugin is None and (need := self._outside(item)):
            self._environment.trust.require(need)
        return self.read(item, plugin)

    def _load_all(
        self, entries: list[tuple[str | None, Workflow | Path]]
    ) -> Iterator[Workflow | Diagnostic]:
        for plugin, item in entries:
            try:
                yield self._load(plugin, item)
            except CallboardError as error:
                yield from error.diagnostics or [error.to_diagnostic("unreadable")]


def _files(folder: Path) -> list[Path]:
    return sorted(
        file
        for file in folder.rglob("*")
        if file.name.lower().endswith(_ENDINGS)
        and not file.name.lower().endswith(".schema.json")
        and not file.name.startswith(".")
    )
