"""Sandboxed Jinja, with no chance, no clock and a bound on its work."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache, wraps
from typing import Any, NamedTuple

import jinja2
from jinja2 import nodes
from jinja2.parser import Parser
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment

from callboard.base.errors import CallboardError, ValidationError, describe
from callboard.base.limits import Limits
from callboard.workflow.references import Reference

_PADDING_METHODS = frozenset({"center", "ljust", "rjust", "zfill", "expandtabs"})
_SIZING_FILTERS = ("center", "indent", "batch", "slice", "round", "tojson")
_LARGEST_POWER_BITS = 1 << 14


@dataclass
class _Budget:
    limits: Limits
    input: Any = None
    work: int = 0

    def spend(self, work: int = 1) -> None:
        self.work += work
        if self.work > self.limits.template_work:
            raise self.limits.exceeded("template_work", "A template")

    def allow(self, size: int) -> None:
        if size > self.limits.template_chars:
            raise self.limits.exceeded("template_chars", "A template")


_budget: ContextVar[_Budget] = ContextVar("budget")


class _Undefined(jinja2.ChainableUndefined, jinja2.StrictUndefined):
    """An error when it is used, but `a.b.c | default(0)` works."""


class _NotGiven(_Undefined):
    """A key that the input lacks. In a condition it is false, and equals nothing."""

    __bool__ = jinja2.Undefined.__bool__  # type: ignore[assignment]
    __eq__ = jinja2.Undefined.__eq__  # type: ignore[assignment]
    __ne__ = jinja2.Undefined.__ne__  # type: ignore[assignment]
    __hash__ = jinja2.Undefined.__hash__  # type: ignore[assignment]


class _Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset({"*", "**", "+", "%"})

    def getattr(self, obj: Any, attribute: str) -> Any:
        # In data, `steps.a.items` is the key where there is one, not the method.
        if isinstance(obj, Mapping) and attribute in obj:
            return obj[attribute]
        if not isinstance(obj, Mapping | None) or attribute in ("get", "items", "keys", "values"):
            return super().getattr(obj, attribute)
        if obj is _budget.get().input:
            return _NotGiven(f"the input has no '{attribute}'")
        return self.undefined(f"there is no '{attribute}' in {[*(obj or ())][:12]}")

    def wrap_str_format(self, value: Any) -> Callable[..., str] | None:
        if wrapper := super().wrap_str_format(value):
            _allow_widths(value.__self__)
        return wrapper

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        _budget.get().spend()
        name, text = getattr(function, "__name__", ""), getattr(function, "__self__", None)
        if name in _PADDING_METHODS:
            _allow_numbers(args)
        elif name in ("replace", "join") and isinstance(text, str) and args:
            _budget.get().allow(_growth(name, text, *args))
        return _sized(super().call(context, function, *args, **kwargs))

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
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


def _to_json(value: Any, indent: int | None = None) -> str:
    return json.dumps(value, indent=indent, ensure_ascii=False, default=_plain)


def _plain(value: Any) -> Any:
    if isinstance(value, jinja2.Undefined):
        str(value)  # Raises, with the name that is undefined.
    if isinstance(value, Iterable):
        return dict(value) if isinstance(value, Mapping) else list(value)
    raise TypeError(f"a {type(value).__name__} is not data")


def _as_text(value: Any) -> Any:
    return "" if value is None else value if isinstance(value, str) else _to_json(value)


@lru_cache(maxsize=1)
def _sandbox() -> _Sandbox:
    # Unoptimised, because folding constants would run `'x' * 10**9` before any budget exists.
    sandbox = _Sandbox(
        undefined=_Undefined,
        finalize=jinja2.pass_context(lambda context, value: _as_text(value)),
        keep_trailing_newline=True,
        optimized=False,
    )
    sandbox.comment_start_string = "\0"  # `${#x}` and `{#id}` are common in text.
    del sandbox.filters["random"], sandbox.globals["lipsum"]
    sandbox.filters["tojson"] = _to_json
    sandbox.filters = {name: _bounded(name, each) for name, each in sandbox.filters.items()}
    sandbox.filters |= {"counted": _counted, "sized": _sized}
    return sandbox


class Use(NamedTuple):
    """A variable that a template reads. It is `guarded` under `default` or `is defined`."""

    reference: Reference
    guarded: bool


def _parse(source: str, *, expression: bool) -> nodes.Template:
    if not expression:
        return _sandbox().parse(source)
    parser = Parser(_sandbox(), source, state="variable")
    value = parser.parse_expression()
    if not parser.stream.eos:
        raise jinja2.TemplateSyntaxError(f"unexpected '{parser.stream.current}'", 1)
    tree = nodes.Template([nodes.Assign(nodes.Name("result", "store"), value, lineno=1)], lineno=1)
    tree.set_environment(_sandbox())
    return tree


@lru_cache(maxsize=4096)
def _compile(source: str, *, expression: bool) -> jinja2.Template:
    def through(name: str, node: nodes.Node) -> nodes.Expr:
        return nodes.Filter(node, name, [], [], None, None, lineno=1, environment=_sandbox())

    tree = _parse(source, expression=expression)
    for loop in list(tree.find_all(nodes.For)):
        loop.iter = through("counted", loop.iter)
    for joined in list(tree.find_all(nodes.Concat)):
        joined.nodes = [through("sized", each) for each in joined.nodes]
    for each in tree.find_all(nodes.Filter):
        if each.name not in _sandbox().filters:
            raise jinja2.TemplateSyntaxError(f"there is no filter '{each.name}'", 1)
    return _sandbox().from_string(tree)


@contextmanager
def _working(source: str, limits: Limits, input: Any = None) -> Iterator[_Budget]:
    token = _budget.set(budget := _Budget(limits, input))
    try:
        yield budget
    except CallboardError:
        raise
    except jinja2.TemplateSyntaxError as error:
        fix = "To keep braces as they are, put them between {% raw %} and {% endraw %}."
        message = f"{source.strip()[:80]!r} does not parse: {error.message}."
        raise ValidationError(message, fix=fix if "{" in source else None) from error
    except Exception as error:
        reason = str(error) if isinstance(error, jinja2.UndefinedError) else describe(error)
        raise ValidationError(f"{source.strip()[:80]!r} cannot be worked out: {reason}.") from error
    finally:
        _budget.reset(token)


def render(source: str, variables: Mapping[str, Any], limits: Limits) -> str:
    """Render a template. Values that are not text appear as JSON."""
    with _working(source, limits, variables.get("input")) as budget:
        pieces, size = [], 0
        for piece in _compile(source, expression=False).generate(variables):
            pieces.append(piece)
            budget.allow(size := size + len(piece))
        return "".join(pieces)


def calculate(source: str, variables: Mapping[str, Any], limits: Limits) -> Any:
    """Return the value of an expression, as JSON values. A missing input is None."""
    with _working(source, limits, variables.get("input")):
        result = vars(_compile(source, expression=True).make_module(dict(variables)))["result"]
        if isinstance(result, _NotGiven):
            return None
        return result if isinstance(result, bool) else json.loads(_to_json(result))


def uses_in(source: str, limits: Limits, *, expression: bool) -> list[Use]:
    """Return the variables that a template or an expression reads. Raise if it does not parse."""
    with _working(source, limits):
        _compile(source, expression=expression)
        tree = _parse(source, expression=expression)
        own = {name.name for name in tree.find_all(nodes.Name) if name.ctx != "load"}
        own |= {"loop", *_sandbox().globals, *(macro.name for macro in tree.find_all(nodes.Macro))}
        uses = [use for use in _uses(tree, guarded=False) if use.reference[0] not in own]
        # `{% if steps.a is defined %}` guards each use of `steps.a` beside it.
        asked = {use.reference[:2] for use in uses if use.guarded}
        return [Use(reference, reference[:2] in asked) for reference, _ in uses]


def _uses(node: nodes.Node, *, guarded: bool) -> Iterator[Use]:
    if reference := _reference(node):
        yield Use(reference, guarded)
        return
    guards = isinstance(node, nodes.Filter | nodes.Test) and node.name in (
        *("default", "d"),
        *("defined", "undefined"),
    )
    for child in node.iter_child_nodes():
        asks = isinstance(node, nodes.If | nodes.CondExpr) and child is node.test
        asks |= isinstance(node, nodes.Or | nodes.And)
        found = _uses(child, guarded=guarded or guards)
        found = (Use(r, g or (asks and r[0] == "input")) for r, g in found)
        # The last part of `steps.get(...)` is a method, not a key.
        is_method = isinstance(node, nodes.Call) and child is node.node and _reference(child)
        yield from (Use(r[:-1] or r, g) if is_method else Use(r, g) for r, g in found)


def _reference(node: nodes.Node) -> Reference | None:
    if isinstance(node, nodes.Name):
        return (node.name,)
    if isinstance(node, nodes.Getattr) and (holder := _reference(node.node)):
        return (*holder, node.attr)
    if isinstance(node, nodes.Getitem) and isinstance(node.arg, nodes.Const):
        return (*holder, node.arg.value) if (holder := _reference(node.node)) else None
    return None
