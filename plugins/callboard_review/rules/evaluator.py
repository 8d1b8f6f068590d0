"""Walks a syntax tree once, and reports its calls, assignments and strings with their values.

The six grammars name their nodes differently but seldom clash, so one table serves them all.
"""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable
from itertools import groupby, zip_longest
from typing import Literal, NamedTuple, TypeVar

from ast_grep_py import SgNode

from callboard_review.rules import values
from callboard_review.rules.scopes import Scopes, imported_names
from callboard_review.rules.values import CONSTANT, UNKNOWN, UNSET, Value
from callboard_review.syntax import COMMENTS, field_text, parts

_T = TypeVar("_T")
_Steps = Generator[SgNode | None, Value, _T]
"""A method yields a node to get its value. Unlike recursion, this works at any depth."""


def _kinds(names: str) -> frozenset[str]:
    return frozenset(names.split())


_NAMES = _kinds("identifier type_identifier package_identifier predefined_type import this self")
_TEXTS = _kinds(
    """string_fragment multiline_string_fragment string_content string_literal_content
    raw_string_content raw_string_literal_content interpreted_string_literal_content
    number int_literal integer_literal decimal_integer_literal character_literal char_literal
    true false boolean_literal null null_literal nil"""
)
_MEMBERS = _kinds(
    """member_expression member_access_expression conditional_access_expression field_access
    selector_expression field_expression scoped_identifier scoped_type_identifier qualified_name
    qualified_type"""
)
_FUNCTIONS = _kinds(
    """function_declaration function_expression arrow_function method_definition function_item
    method_declaration constructor_declaration local_function_statement lambda_expression
    anonymous_method_expression func_literal closure_expression"""
)
_DEFERRED = _FUNCTIONS | {"class_declaration", "impl_item"}


class Event(NamedTuple):
    """Something that a rule can match."""

    kind: Literal["call", "set", "string"]
    node: SgNode
    path: str
    """What is called, or what is assigned to."""
    values: tuple[Value, ...]
    """A call's arguments, or else the one value."""
    earlier: tuple[Value, ...] = ()
    """The arguments that a command has from earlier calls, as in `.arg("-c").arg(script)`."""


class Evaluator:
    """Works out the value of each node from those of its children."""

    def __init__(self, report: Callable[[Event], None]) -> None:
        self._report = report
        self._scopes = Scopes()
        self._declared_type = UNKNOWN

    def run(self, root: SgNode) -> None:
        """Report every event in a tree."""
        stack, value = [self._declarations(root)], None
        while stack:
            try:
                node = next(stack[-1]) if value is None else stack[-1].send(value)
            except StopIteration as finished:
                stack.pop()
                value = finished.value
                continue
            if node is None:
                value = UNKNOWN
            elif (kind := node.kind()) in _NAMES:
                value = self._scopes.look_up(node.text())
            elif kind in _TEXTS:
                value = Value(node.text())
            else:
                stack.append(_METHODS.get(kind, Evaluator._other)(self, node))
                value = None

    def _each(self, nodes: Iterable[SgNode | None]) -> _Steps[list[Value]]:
        found = []
        for node in nodes:
            found.append((yield node))  # noqa: PERF401 - a comprehension cannot yield
        return found

    def _other(self, node: SgNode) -> _Steps[Value]:
        yield from self._each(parts(node))
        return UNKNOWN

    def _first(self, node: SgNode) -> _Steps[Value]:
        return next(iter((yield from self._each(parts(node)))), UNKNOWN)

    def _last(self, node: SgNode) -> _Steps[Value]:
        return next(reversed((yield from self._each(parts(node)))), UNKNOWN)

    def _declarations(self, node: SgNode) -> _Steps[Value]:
        """Read functions last, since they can use a constant that is declared below them."""
        with self._scopes.nested():
            yield from self._each(sorted(parts(node), key=lambda each: each.kind() in _DEFERRED))
        return UNKNOWN

    def _block(self, node: SgNode) -> _Steps[Value]:
        """Give a block the value of its only statement, which shows `{ return true; }`."""
        with self._scopes.nested():
            found = yield from self._each(parts(node))
        return UNKNOWN if found[1:] else found[0] if found else Value("")

    def _branch(self, node: SgNode) -> _Steps[Value]:
        with self._scopes.nested():
            if node.kind() in ("for_in_statement", "foreach_statement", "enhanced_for_statement"):
                self._bind(node.field("left") or node.field("name"), UNKNOWN)
            yield from self._each(parts(node))
        return UNKNOWN

    def _function(self, node: SgNode) -> _Steps[Value]:
        with self._scopes.nested():
            self._bind(node.field("parameter") or node.field("parameters"), UNKNOWN)
            found = yield from self._each(parts(node))
        has_body = node.field("body") or node.kind() == "anonymous_method_expression"
        result = Value(found[-1].text) if has_body and found and found[-1].is_constant else UNKNOWN
        if name := node.field("name"):
            self._report(Event("set", name, name.text(), (result,)))
        return result

    def _import(self, node: SgNode) -> _Steps[Value]:
        for name, path in imported_names(node):
            self._scopes.declare(name, values.named(path))
        yield from ()
        return UNKNOWN

    def _string(self, node: SgNode) -> _Steps[Value]:
        pieces = []
        for child in parts(node):
            if child.kind() in ("template_substitution", "interpolation"):
                inner = (each for each in parts(child) if each.kind() != "interpolation_brace")
                pieces.append((yield next(inner, None)))
            elif child.kind() in _TEXTS:
                pieces.append(Value(child.text()))
            elif child.kind() == "escape_sequence":
                pieces.append(Value(" " if child.text()[1:] in "nrt" else child.text()[1:]))
        if node.kind() == "verbatim_string_literal":
            pieces.append(Value(node.text()[2:-1]))
        value = values.concatenate(pieces)._replace(is_literal=True)
        self._report(Event("string", node, "", (value,)))
        return value

    def _binary(self, node: SgNode) -> _Steps[Value]:
        operands = yield from self._each(parts(node))
        operator = field_text(node, "operator")
        if operator == "+":
            return values.concatenate(operands)
        if operator in ("||", "??"):
            return values.either(*operands)
        return CONSTANT if all(each.is_constant for each in operands) else UNKNOWN

    def _conditional(self, node: SgNode) -> _Steps[Value]:
        return values.either(*(yield from self._each(parts(node)))[1:])

    def _list(self, node: SgNode) -> _Steps[Value]:
        return values.listed((yield from self._each(parts(node))))

    def _member(self, node: SgNode) -> _Steps[Value]:
        children = parts(node)
        return self._attribute((yield children[0]), children[-1]) if children else UNKNOWN

    def _attribute(self, owner: Value, attribute: SgNode) -> Value:
        name = _name(attribute)
        if name == "default":
            return owner
        if name in ("length", "Length", "Count"):
            return CONSTANT
        value = self._scopes.look_up(path := f"{owner.path or '()'}.{name}")
        if path not in self._scopes:
            text = next((each.text for each in owner.items if each.path == name), value.text)
            return value._replace(text=text)
        return value

    def _subscript(self, node: SgNode) -> _Steps[Value]:
        owner, key, *_ = [*(yield from self._each(parts(node))), UNKNOWN, UNKNOWN]
        return Value(path=values.named(f"{owner.path}.{key.text}").path if key.is_literal else "")

    def _call(self, node: SgNode) -> _Steps[Value]:
        target = _field(node, "function", "constructor", "macro", "name", "type")
        if target and target.kind() == "generic_function":
            target = target.field("function")
        owner = node.field("object")
        if target and target.kind() in _MEMBERS and (children := parts(target)):
            owner, target = children[0], children[-1]
        receiver = yield owner
        callee = self._attribute(receiver, target) if owner and target else (yield target)
        if node.kind() == "implicit_object_creation_expression":
            callee = self._declared_type
        arguments = yield from self._arguments(node)
        self._report(Event("call", target or node, callee.path, (*arguments,), receiver.items))
        result = values.result_of(callee, receiver, arguments, self._scopes.look_up)
        if owner and values.changes_receiver(callee.name):
            # Keep the variable's name in the result, so that a chain of calls changes it too.
            variable = owner.text() if owner.kind() == "identifier" else receiver.variable
            if variable:
                self._scopes.assign(variable, result)
            return result._replace(variable=variable)
        return result

    def _arguments(self, call: SgNode) -> _Steps[list[Value]]:
        found = []
        for child in parts(call):
            if child.kind() in ("arguments", "argument_list"):
                found = yield from self._each(parts(child))
            elif child.kind() == "token_tree":
                found = yield from self._macro_arguments(child)
            elif child.kind() in ("template_string", "initializer_expression", "class_body"):
                yield child  # A tag, as in sql`...`, gets the values apart from the text.
        return found

    def _macro_arguments(self, tree: SgNode) -> _Steps[list[Value]]:
        """Split a Rust macro's arguments, which the grammar leaves as tokens."""
        found = []
        tokens = (each for each in tree.children()[1:-1] if each.kind() not in ("&", *COMMENTS))
        for is_comma, group in groupby(tokens, key=lambda token: token.kind() == ","):
            if not is_comma:
                argument, key = list(group), ""
                if argument[2:] and argument[1].kind() == "=":
                    key, argument = _name(argument[0]), argument[2:]
                known = yield from self._each(argument)
                found.append(Value(values.HOLE if known[1:] else known[0].text, key))
        return found

    def _typed_declaration(self, node: SgNode) -> _Steps[Value]:
        """Note the type, which C# leaves out of `SqlCommand command = new(query)`."""
        self._declared_type = yield node.field("type")
        yield from self._each(parts(node))
        self._declared_type = UNKNOWN
        return UNKNOWN

    def _declaration(self, node: SgNode) -> _Steps[Value]:
        targets = node.field_children("name") or node.field_children("pattern")
        targets = [each for each in targets if each.is_named()] or _elements(node, "left")
        sources = _elements(node, "value") or _elements(node, "right")
        if node.kind() == "variable_declarator" and not sources:  # C# has no field for it.
            sources = [each for each in parts(node)[1:] if each.kind() != "type_annotation"]
        targets = targets or _elements(node, "property")
        found = yield from self._each(sources)
        for target, value in zip_longest(targets, found[: len(targets)]):
            default = UNKNOWN if found else CONSTANT if node.kind() == "const_spec" else UNSET
            self._bind(target, value or default)
            if value:
                self._report(Event("set", target, _name(target), (value,)))
        return UNKNOWN

    def _bind(self, pattern: SgNode | None, value: Value) -> None:
        """Declare the names in a pattern or a list of parameters."""
        pending = [(pattern, value)] if pattern else []
        while pending:
            node, value = pending.pop()
            kind = node.kind()
            if kind in ("identifier", "implicit_parameter"):
                self._scopes.declare(node.text(), value)
            elif kind == "shorthand_property_identifier_pattern":
                self._scopes.declare(node.text(), self._attribute(value, node))
            elif kind == "pair_pattern":
                pending.append((parts(node)[-1], self._attribute(value, parts(node)[0])))
            elif names := [n for f in ("name", "pattern", "left") for n in node.field_children(f)]:
                pending += [(each, value) for each in names]
            elif kind.endswith(("pattern", "parameters", "parameter_list")):
                pending += [(each, Value(path=value.path)) for each in parts(node)]

    def _assignment(self, node: SgNode) -> _Steps[Value]:
        found = yield from self._each(_elements(node, "right"))
        for target, new in zip_longest(_elements(node, "left"), found):
            old, value = (yield target), new or UNKNOWN
            if target is None:
                break
            name = target.text() if target.kind() == "identifier" else old.path
            self._report(Event("set", target, name, (value,)))
            if field_text(node, "operator") == "+=":
                value = values.concatenate([old, value])
            if target.kind() == "identifier":
                self._scopes.assign(name, value)
            elif target.kind() in _MEMBERS:  # It keeps its path, for the next assignment.
                self._scopes.assign(name, Value(value.text, name))
        return Value(found[0].text, found[0].path) if found else UNKNOWN

    def _pair(self, node: SgNode) -> _Steps[Value]:
        """Read a key and its value, or an argument that may have a name."""
        children = parts(node)
        value = yield children[-1] if children else None
        if not children[1:]:
            return value
        key = children[0]
        name = _name(key) or (yield key).text
        self._report(Event("set", key, name, (value,)))
        return Value(value.text, name)


def _field(node: SgNode, *names: str) -> SgNode | None:
    return next(filter(None, map(node.field, names)), None)


def _elements(node: SgNode, field: str) -> list[SgNode]:
    """Return a field's node, or in Go the nodes of its list."""
    child = node.field(field)
    return [] if not child else parts(child) if child.kind() == "expression_list" else [child]


def _name(node: SgNode) -> str:
    """Return the identifier that a node is or wraps, or else ""."""
    while node.kind() in ("member_binding_expression", "generic_name", "literal_element"):
        node = node.field("name") or node.children()[0]
    return node.text() if "identifier" in node.kind() and node.is_leaf() else ""


_KINDS: dict[Callable[[Evaluator, SgNode], _Steps[Value]], Iterable[str]] = {
    Evaluator._first: _kinds(
        """await_expression as_expression satisfies_expression non_null_expression try_expression
        expression_statement return_statement arrow_expression_clause generic_type generic_name
        literal_element variadic_argument spread_element jsx_expression"""
    ),
    Evaluator._last: _kinds(
        """parenthesized_expression sequence_expression cast_expression type_assertion
        reference_expression composite_literal array_creation_expression
        implicit_array_creation_expression collection_element expression_element"""
    ),
    Evaluator._declarations: _kinds("class_body declaration_list"),
    Evaluator._block: _kinds("block statement_block statement_list"),
    Evaluator._branch: _kinds(
        """if_statement switch_case switch_section switch_block_statement_group match_arm
        for_statement for_in_statement foreach_statement enhanced_for_statement while_statement"""
    ),
    Evaluator._function: _FUNCTIONS,
    Evaluator._import: _kinds(
        "import_statement import_declaration using_directive use_declaration"
    ),
    Evaluator._string: _kinds(
        """string template_string string_literal raw_string_literal verbatim_string_literal
        interpreted_string_literal interpolated_string_expression"""
    ),
    Evaluator._binary: _kinds("binary_expression"),
    Evaluator._conditional: _kinds("ternary_expression conditional_expression if_expression"),
    Evaluator._list: _kinds(
        """array object array_expression array_initializer literal_value initializer_expression
        collection_expression else_clause"""
    ),
    Evaluator._member: _MEMBERS,
    Evaluator._subscript: _kinds("subscript_expression index_expression"),
    Evaluator._call: _kinds(
        """call_expression new_expression invocation_expression method_invocation macro_invocation
        object_creation_expression implicit_object_creation_expression"""
    ),
    Evaluator._declaration: _kinds(
        """variable_declarator short_var_declaration var_spec const_spec let_declaration const_item
        static_item field_definition public_field_definition property_declaration"""
    ),
    Evaluator._typed_declaration: _kinds("variable_declaration"),
    Evaluator._assignment: _kinds(
        """assignment_expression augmented_assignment_expression assignment_statement
        compound_assignment_expr"""
    ),
    Evaluator._pair: _kinds("pair keyed_element field_initializer jsx_attribute argument"),
}
_METHODS = {kind: method for method, kinds in _KINDS.items() for kind in kinds}
