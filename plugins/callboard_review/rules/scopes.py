"""The variables that are visible at one point of a file, and the names that imports bind."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from ast_grep_py import SgNode

from callboard_review.rules.values import UNSET, Value, either, module_path, named
from callboard_review.syntax import field_text, parts


class Scopes:
    """Nested scopes, in which finding a name takes constant time at any depth."""

    def __init__(self) -> None:
        self._bindings: defaultdict[str, list[tuple[int, Value]]] = defaultdict(list)
        self._declared: list[list[str]] = [[]]

    @contextmanager
    def nested(self) -> Iterator[None]:
        """Enter a scope, whose declarations end with it."""
        self._declared.append([])
        yield
        for name in self._declared.pop():
            self._bindings[name].pop()

    def __contains__(self, name: str) -> bool:
        return bool(self._bindings.get(name))

    def look_up(self, name: str) -> Value:
        """Return a name's value."""
        bindings = self._bindings.get(name)
        return bindings[-1][1] if bindings else named(name)

    def declare(self, name: str, value: Value) -> None:
        """Bind a name in the innermost scope."""
        self._declared[-1].append(name)
        self._bindings[name].append((len(self._declared), _stored(name, value)))

    def assign(self, name: str, value: Value) -> None:
        """Change a variable. An inner scope may not run, so there the old value stays possible."""
        if not (bindings := self._bindings.get(name)):
            self.declare(name, value)
            return
        depth, old = bindings[-1]
        new = _stored(name, value)
        bindings[-1] = depth, new if depth == len(self._declared) else either(new, old)


def _stored(name: str, value: Value) -> Value:
    """Give a variable a path of its own, so that a parameter named `eval` is not the global one."""
    if value is UNSET:
        return value
    return value._replace(path=value.path or f"local.{name}", is_literal=False)


def imported_names(statement: SgNode) -> Iterator[tuple[str, str]]:
    """Yield each name that an import binds, with the dotted name that it stands for."""
    pending = [(statement, module_path(field_text(statement, "source")[1:-1]))]
    while pending:
        node, prefix = pending.pop()
        match node.kind():
            case "import_spec":  # Go
                path = module_path(field_text(node, "path")[1:-1])
                yield field_text(node, "name") or path.rpartition(".")[2], path
            case "import_require_clause":  # TypeScript
                yield parts(node)[0].text(), module_path(field_text(node, "source")[1:-1])
            case "import_clause" | "namespace_import":
                yield from ((n.text(), prefix) for n in parts(node) if n.kind() == "identifier")
                pending += [(n, prefix) for n in parts(node) if n.kind() != "identifier"]
            case "import_specifier" | "use_as_clause":
                name = field_text(node, "name") or field_text(node, "path")
                yield field_text(node, "alias") or name, _join(prefix, name)
            case "using_directive":  # C#
                if alias := field_text(node, "name"):
                    yield alias, parts(node)[-1].text()
            case "scoped_use_list":  # Rust
                prefix = _join(prefix, field_text(node, "path"))
                pending += [(each, prefix) for each in parts(node.field("list"))]
            case "identifier" | "scoped_identifier":
                path = _join(prefix, node.text())
                yield path.rpartition(".")[2], path
            case _:
                pending += [(each, prefix) for each in parts(node)]


def _join(prefix: str, name: str) -> str:
    return re.sub(r"^\.|\.default$", "", named(f"{prefix}.{name.replace('::', '.')}").path)
