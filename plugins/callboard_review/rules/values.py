"""What is known of an expression without running it, and what string functions do to that."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

HOLE = "\0"
"""Stands for text that is not known. No source file contains it."""
# Values are bounded, so that each node of a tree costs constant time and memory.
_MAX_TEXT, _MAX_PATH, _MAX_ITEMS = 2000, 200, 32

_PLACEHOLDER = re.compile(r"%[-+#\d.$\[\]]{0,9}([a-zA-Z%])|\{\{|\{(\w*)(?::[^{}]{0,20})?\}")
_HARMLESS = re.compile(r"escape|quote|sanitiz|^(parse_?(int|long|float)|number|itoa|nameof)$")
_STRING_MODULES = re.compile(r"(.*\.)?([sS]trings?|fmt|util|MessageFormat|Arrays|List|Enumerable)|")
_INPUT = re.compile(r"^local\.[a-z]|\b(env|query|body)\.")
_FORMATS = {"format", "sprintf", "formatted"}
_JOINS = {"concat", "join", "append", "stringbuilder", "stringbuffer", "from", "valueof", "string"}
_CONVERSIONS = {
    *("tostring", "to_string", "to_owned", "as_str", "as_ref", "into", "clone", "string"),
    *("trim", "strip", "stripindent", "tolowercase", "touppercase", "collect"),
}
_LISTS = {"aslist", "of", "vec", "new", "arg", "args"}
_APPENDS = {"append", "appendline", "appendformat", "writestring", "push", "push_str", "add"}


class Value(NamedTuple):
    """An expression, as far as its own file shows."""

    text: str = HOLE
    """Its text, with a `HOLE` for each unknown part."""
    path: str = ""
    """Its dotted name with imports resolved, such as `Runtime.getRuntime().exec`."""
    items: tuple[Value, ...] = ()
    """A list's elements, a command's arguments, or an object's values with their keys as paths."""
    is_literal: bool = False
    """Whether it is a string that is written right here."""
    variable: str = ""
    """The variable that it is, where a method returns its receiver, as `append` does."""

    @property
    def is_constant(self) -> bool:
        """Whether all of its text is known."""
        return HOLE not in self.text

    @property
    def name(self) -> str:
        """The last part of its path."""
        return self.path.rpartition(".")[2]


UNKNOWN = Value()
UNSET = Value(path="(unset)")
"""A variable that is declared with no value. It is unknown to read, and empty to append to."""
CONSTANT = Value("_")


def named(path: str) -> Value:
    """Return the value of a name that the file does not define. `UPPER_CASE` means a constant."""
    is_constant = path.rpartition(".")[2].isupper() and not _INPUT.search(path)
    return Value(CONSTANT.text if is_constant else HOLE, path[-_MAX_PATH:])


def concatenate(values: Iterable[Value], separator: str = "") -> Value:
    """Join texts. Of a long one, keep the start and whether the rest is known."""
    text = separator.join(each.text for each in values if each is not UNSET)
    return Value(text[:_MAX_TEXT] + HOLE * (HOLE in text[_MAX_TEXT:]))


def either(*values: Value) -> Value:
    """Return the riskiest of an expression's possible values."""
    return max(
        values, key=lambda v: (v is not UNSET, not v.is_constant, len(v.text)), default=UNKNOWN
    )


def flatten(values: Iterable[Value]) -> tuple[Value, ...]:
    """Replace each list or object by its items."""
    return tuple(item for each in values for item in each.items or [each])[:_MAX_ITEMS]


def listed(values: Sequence[Value]) -> Value:
    """Return a list or an object."""
    return Value(concatenate(values, " ").text, items=flatten(values))


def changes_receiver(method: str) -> bool:
    """Return whether a method adds to the string, list or command that it is called on."""
    return method.lower() in _APPENDS or method in ("arg", "args")


def result_of(
    callee: Value, receiver: Value, arguments: Sequence[Value], look_up: Callable[[str], Value]
) -> Value:
    """Return the value of a call. `look_up` gives the variables that a format string names."""
    owner, _, name = callee.path.rpartition(".")
    name, path = name.lower(), f"{callee.path}()"[-_MAX_PATH:]
    is_static = bool(_STRING_MODULES.fullmatch(owner)) or name.startswith("stringbu")
    operands = [*arguments] if is_static else [receiver, *arguments]
    if name in ("require", "import") and arguments and arguments[0].is_constant:
        return Value(path=module_path(arguments[0].text))
    if name in ("promisify", "__importstar", "__importdefault", "__toesm") and arguments:
        return arguments[0]
    if _HARMLESS.search(name) and "unescape" not in name:
        return Value(CONSTANT.text, path)
    if name in _LISTS:
        items = flatten([*receiver.items, *arguments])
        return Value(concatenate(arguments).text, path, items)
    return _string_result(name, operands, look_up)._replace(path=path)


def module_path(module: str) -> str:
    """Return the dotted name of a module as an import spells it, such as `node:vm` or `os/exec`."""
    return module.removeprefix("node:").replace("/", ".")


def _string_result(name: str, operands: Sequence[Value], look_up: Callable[[str], Value]) -> Value:
    if name in _FORMATS and operands:
        return _format(operands[0].text, operands[1:], look_up)
    if name == "appendformat" and operands[1:]:
        return concatenate([operands[0], _format(operands[1].text, operands[2:], look_up)])
    if name in ("push", "add"):
        return listed([each for each in operands if each is not UNSET and each.text])
    if name in _CONVERSIONS and len(operands) == 1:
        return Value(operands[0].text, is_literal=operands[0].is_literal)
    if name in _JOINS or name in _APPENDS or name in ("replace", "replaceall"):
        return concatenate(operands, " " * (name == "join"))
    if name in ("map", "select", "fill", "repeat", "ncopies"):
        # This is how a query gets one `?` for each of its parameters.
        return next((Value(v.text) for v in operands if "?" in v.text and v.is_constant), UNKNOWN)
    return UNKNOWN


def _format(template: str, arguments: Sequence[Value], look_up: Callable[[str], Value]) -> Value:
    """Fill in a template in the style of `printf`, C# or Rust."""
    remaining = iter(arguments)

    def fill(match: re.Match[str]) -> str:
        verb, key = match.groups()
        if match[0] in ("%%", "%n", "{{"):
            return " "
        if not key:
            value = next(remaining, UNKNOWN)
        elif key.isdecimal():
            value = arguments[int(key)] if int(key) < len(arguments) else UNKNOWN
        else:
            value = next((each for each in arguments if each.path == key), None) or look_up(key)
        return CONSTANT.text if verb in ("d", "f") else value.text

    return concatenate([Value(_PLACEHOLDER.sub(fill, template))])
