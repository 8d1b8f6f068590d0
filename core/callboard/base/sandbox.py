"""A Jinja sandbox with a bound on what a template may build, and on how long it may work."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import wraps
from typing import Any

import jinja2
from jinja2 import nodes
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment

from callboard.base.limits import Limits

_PADDING_METHODS = frozenset({"center", "ljust", "rjust", "zfill", "expandtabs"})
_SIZING_FILTERS = ("center", "indent", "batch", "slice", "round", "tojson")
_LARGEST_POWER_BITS = 1 << 14


@dataclass
class _Budget:
    limits: Limits
    work: int = 0

    def spend(self, work: int = 1) -> None:
        self.work += work
        if self.work > self.limits.template_work:
            raise self.limits.exceeded("template_work", "A template")

    def allow(self, size: int) -> None:
        if size > self.limits.template_chars:
            raise self.limits.exceeded("template_chars", "A template")


_budget: ContextVar[_Budget] = ContextVar("budget")


class Sandbox(ImmutableSandboxedEnvironment):
    """Jinja, with more or other `filters`. Its templates work only within a `budget`."""

    intercepted_binops = frozenset({"*", "**", "+", "%"})

    def __init__(
        self,
        filters: Mapping[str, Callable[..., Any]],
        as_text: Callable[[Any], str],
        **options: Any,
    ) -> None:
        # Unoptimised, because folding constants would run `'x' * 10**9` before any budget exists.
        finalize = jinja2.pass_context(lambda context, value: as_text(value))
        super().__init__(finalize=finalize, optimized=False, **options)
        del self.globals["lipsum"]
        self.filters = {name: _bounded(name, f) for name, f in {**self.filters, **filters}.items()}
        self.filters |= {"counted": _counted, "sized": _sized}

    @staticmethod
    @contextmanager
    def budget(limits: Limits) -> Iterator[None]:
        """Let templates work within the limits."""
        token = _budget.set(_Budget(limits))
        try:
            yield
        finally:
            _budget.reset(token)

    def template(self, tree: nodes.Template) -> jinja2.Template:
        """Compile a tree, with its loops counted and what it joins measured."""

        def through(name: str, node: nodes.Node) -> nodes.Expr:
            return nodes.Filter(node, name, [], [], None, None, lineno=1, environment=self)

        for loop in list(tree.find_all(nodes.For)):
            loop.iter = through("counted", loop.iter)
        for joined in list(tree.find_all(nodes.Concat)):
            joined.nodes = [through("sized", each) for each in joined.nodes]
        return self.from_string(tree)

    @staticmethod
    def concat(pieces: Iterable[str]) -> str:
        """Join what a template, a macro or a block gives, unless that grows too long."""
        kept, size = [], 0
        for piece in pieces:
            kept.append(piece)
            _budget.get().allow(size := size + len(piece))
        return "".join(kept)

    def wrap_str_format(self, value: Any) -> Callable[..., str] | None:
        """Refuse a format that pads too widely."""
        if wrapper := super().wrap_str_format(value):
            _allow_widths(value.__self__)
        return wrapper

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        """Count a call, and refuse one that would build too much."""
        _budget.get().spend()
        name, text = getattr(function, "__name__", ""), getattr(function, "__self__", None)
        if name in _PADDING_METHODS:
            _allow_numbers(args)
        elif name in ("replace", "join") and isinstance(text, str) and args:
            _budget.get().allow(_growth(name, text, *args))
        return _sized(super().call(context, function, *args, **kwargs))

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        """Refuse an operation that would build too much."""
        numbers = [each for each in (left, right) if isinstance(each, int)]
        if operator == "%" and isinstance(left, str):
            _allow_widths(left)
        elif operator == "*" and len(numbers) == 1:
            other = right if isinstance(left, int) else left
            _budget.get().allow(
                numbers[0] * len(other) if isinstance(other, str | list | tuple) else 0
            )
        elif operator in ("*", "**") and numbers == [left, right]:
            bits = left.bit_length() * right if operator == "**" else left.bit_length()
            if bits > _LARGEST_POWER_BITS:
                raise _budget.get().limits.exceeded("template_work", "A number in a template")
        return _sized(super().call_binop(context, operator, left, right))


def _sized(value: Any) -> Any:
    if isinstance(value, str | list):
        _budget.get().allow(len(value))
        _budget.get().spend(len(value) // 1024)
    return value


def _allow_numbers(arguments: Iterable[Any]) -> None:
    _budget.get().allow(max((abs(a) for a in arguments if isinstance(a, int)), default=0))


def _allow_widths(text: str) -> None:
    _allow_numbers(int(width[:20]) for width in re.findall(r"[%:][^%:}\d]{0,3}(\d+)", text))


def _growth(name: str, text: str, first: Any, second: Any = "", *rest: Any) -> int:
    if name == "join":
        return len(text) * len(first) if isinstance(first, str | list | range) else 0
    return text.count(str(first)) * len(str(second))


def _counted(items: Iterable[Any]) -> Iterator[Any]:
    for item in items:
        _budget.get().spend()
        yield item


def _bounded(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(function)
    def bounded(*args: Any, **kwargs: Any) -> Any:
        subject, *others = args[hasattr(function, "jinja_pass_arg") :]
        if name in _SIZING_FILTERS:
            _allow_numbers([*others, *kwargs.values()])
        elif name == "format":
            _allow_widths(str(subject))
        elif name == "replace" and others:
            _budget.get().allow(_growth(name, str(subject), *others))
        elif name == "join" and others:
            _budget.get().allow(_growth(name, str(others[0]), subject))
        _budget.get().spend(1 + (len(subject) // 16 if isinstance(subject, list | range) else 0))
        return _sized(function(*args, **kwargs))

    return bounded
