"""A codebase's public API: each definition once, under the name that its users import."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from callboard_review.outline import Definition, Module


@dataclass(frozen=True)
class Entry:
    """A public name."""

    module: Module
    name: str
    definition: Definition
    exported: bool
    overridden: Sequence[Definition] = ()
    """The methods of its base classes that it replaces, nearest first."""

    @property
    def docstring(self) -> str | None:
        """Its own, or else the one that it inherits."""
        return next((d.docstring for d in (self.definition, *self.overridden) if d.docstring), None)

    @property
    def original(self) -> Definition:
        """The furthest method that it overrides, or else itself."""
        return self.overridden[-1] if self.overridden else self.definition


class Api:
    """Follows imports and base classes from one module to another."""

    def __init__(self, modules: Sequence[Module]) -> None:
        self._modules = modules
        self._by_name = {module.name: module for module in modules}
        self._homes = {each: module for module in modules for each in module.definitions.values()}

    def entries(self) -> Iterator[Entry]:
        """Yield each public definition, then its members. The shortest way to it names it."""
        seen: set[Definition] = set()
        for module in sorted(self._modules, key=lambda m: (m.name.count("."), not m.is_package)):
            if not self._is_public(module):
                continue
            for name in dict.fromkeys(self._offered(module, frozenset())):
                definition = self._resolve(f"{module.name}.{name}", frozenset())
                if definition and definition not in seen and self._owns(module, definition):
                    seen.add(definition)
                    exported = module.is_package or module.all is not None
                    yield Entry(module, name, definition, exported)
                    yield from self._members(module, name, definition, exported=exported)

    def _members(
        self, module: Module, name: str, owner: Definition, *, exported: bool
    ) -> Iterator[Entry]:
        _, *bases = self._lineage(owner, frozenset())
        for member in owner.members.values():
            if not member.name.startswith("_"):
                overridden = [b.members[member.name] for b in bases if member.name in b.members]
                yield Entry(module, f"{name}.{member.name}", member, exported, overridden)

    def _is_public(self, module: Module) -> bool:
        # A package or a lone file that was asked for by name is read, whatever it is called.
        first, *rest = module.name.split(".")
        asked_for = bool(rest) or module.is_package or len(self._modules) == 1
        return not any(part.startswith("_") for part in (rest if asked_for else [first]))

    def _owns(self, module: Module, definition: Definition) -> bool:
        """Tell a package's re-export from an import for its own use, from outside it."""
        home = self._homes[definition].name
        return module.all is not None or f"{home}.".startswith(f"{module.name}.")

    def _offered(self, module: Module, visiting: frozenset[str]) -> Iterator[str]:
        if module.all is not None:
            yield from module.all
            return
        names = [*module.definitions, *(module.imports if module.is_package else ())]
        yield from (name for name in names if not name.startswith("_"))
        for origin in module.starred if module.is_package else ():
            if origin in self._by_name and origin not in visiting:
                yield from self._offered(self._by_name[origin], visiting | {module.name})

    def _resolve(self, dotted: str, visiting: frozenset[str]) -> Definition | None:
        home, _, name = dotted.rpartition(".")
        if (module := self._by_name.get(home)) is None or dotted in visiting:
            return None
        if name in module.definitions:
            return module.definitions[name]
        starred = [f"{origin}.{name}" for origin in module.starred]
        leads = [module.imports[name]] if name in module.imports else starred
        return next(
            filter(None, (self._resolve(each, visiting | {dotted}) for each in leads)), None
        )

    def _lineage(self, cls: Definition, visiting: frozenset[Definition]) -> Iterator[Definition]:
        """Yield a class, and those of its bases that are in the codebase."""
        yield cls
        module = self._homes[cls]
        for written in cls.bases:
            first, dot, rest = written.partition(".")
            dotted = (
                f"{module.imports.get(first, first)}.{rest}" if dot else f"{module.name}.{first}"
            )
            base = self._resolve(dotted, frozenset())
            if base and base not in visiting:
                yield from self._lineage(base, visiting | {cls})
