"""Finds the declarations that are public by the rules of each language other than Python."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from ast_grep_py import SgNode

from callboard_review.documentation.declarations import Declaration, Item, items
from callboard_review.source import Source, UnreadableError
from callboard_review.syntax import field_text, line_of, parts

MAX_DEPTH = 50
"""How deeply types and namespaces are followed. Each level lengthens every name inside it."""
_MAX_SIGNATURE = 400
_KINDS = {
    node_kind: kind
    for kind, node_kinds in {
        "class": "class class_declaration abstract_class_declaration",
        "record": "record_declaration",
        "struct": "struct_declaration struct_item union_item",
        "interface": "interface_declaration annotation_type_declaration",
        "trait": "trait_item",
        "enum": "enum_declaration enum_item",
        "type": "type_alias_declaration type_spec type_alias type_item delegate_declaration",
        "function": """function_declaration generator_function_declaration function_signature
            function_expression arrow_function function_item function_signature_item""",
        "method": "method_declaration method_definition method_signature abstract_method_signature",
        "property": "property_declaration",
        "constant": "const_spec const_item static_item",
        "variable": "var_spec variable_declarator",
    }.items()
    for node_kind in node_kinds.split()
}
_EXPORTS = re.compile(r"(?:module\.)?exports(?:\.([\w$]+))?")
_INTERNAL = re.compile(r"@(internal|private|ignore)\b")
_Found = Iterator[tuple[str, Item]]
"""Names, in which a space follows a namespace and a dot follows a type."""


def public_declarations(source: Source, root: SgNode, folder: str) -> Iterator[Declaration]:
    """Yield a file's public declarations. `folder` is the name of the reviewed folder."""
    path, language = PurePosixPath(source.file), source.language
    module = re.sub(r"^src/|(\.d)?\.\w+$", "", source.file)
    if language == "go":
        package = _header(root, "package_clause")
        module = str(path.parent) if path.parent.name else package or folder
        found = iter(()) if package == "main" or "internal" in path.parts else _go(root)
    elif language in ("java", "csharp"):
        module = _header(root, "package_declaration", "file_scoped_namespace_declaration")
        found = _java_or_csharp(root, language)
    else:
        found = _rust(root) if language == "rust" else _javascript(root, language)
    for qualified, (node, doc, _) in found:
        namespace, _, name = qualified.rpartition(" ")
        kind = _KINDS.get((node.field("value") or node).kind()) or _KINDS.get(node.kind())
        yield Declaration(
            file=source.file,
            line=line_of(node.field("name") or node),
            language=language,
            module=".".join(filter(None, [module, *namespace.split()])),
            name=name,
            kind="method" if kind == "function" and "." in name else kind or "variable",
            signature=_signature(node),
            doc=doc,
            overrides=bool(_modifiers(node) & {"override", "@Override"}),
        )


def _header(root: SgNode, *kinds: str) -> str:
    names = (parts(each) for each in parts(root) if each.kind() in kinds)
    return next((each[-1].text() for each in names if each), "")


def _modifiers(node: SgNode) -> set[str]:
    return {
        word
        for child in parts(node)
        if child.kind().endswith(("modifier", "modifiers"))
        for word in child.text().split()
    }


def _signature(node: SgNode) -> str:
    """Return a declaration up to its body or its value, which might be a secret."""
    value = node.field("value")
    is_function = value and _KINDS.get(value.kind()) == "function"
    ends = [node.field("body"), node.field("accessors")]
    if node.kind() != "type_alias_declaration":
        ends.append(value.field("body") if value and is_function else value)
    start = node.range().start.index
    end = min((each.range().start.index - start for each in ends if each), default=_MAX_SIGNATURE)
    return node.text()[: min(end, _MAX_SIGNATURE)].rstrip(" \t\n=;")


def _go(root: SgNode) -> _Found:
    pending = [*items(root, "go")][::-1]
    while pending:
        node, doc, _ = item = pending.pop()
        if node.kind() in (
            "const_declaration",
            "var_declaration",
            "type_declaration",
            "var_spec_list",
        ):
            # A comment on a group documents all of it.
            pending += [each._replace(doc=each.doc or doc) for each in items(node, "go")][::-1]
        elif node.kind() in _KINDS:
            receiver = node.field("receiver")
            owner = receiver.find(kind="type_identifier") if receiver else None
            for name in node.field_children("name"):
                names = [each.text() for each in (owner, name) if each]
                if all(each[:1].isupper() for each in names):
                    yield ".".join(names), item


def _java_or_csharp(
    parent: SgNode | None, language: str, prefix: str = "", depth: int = 0, implicit: bool = False
) -> _Found:
    """`implicit` says that members are public unless they say otherwise, as in an interface."""
    for item in _nested_items(parent, language, depth):
        node, kind, name = item.node, item.node.kind(), field_text(item.node, "name")
        body, modifiers = node.field("body"), _modifiers(node)
        is_public = modifiers & {"public", "protected"} or (
            implicit and "internal" not in modifiers
        )
        if kind == "namespace_declaration":
            yield from _java_or_csharp(body, language, f"{prefix}{name} ", depth + 1)
        elif kind == "enum_body_declarations" or kind.startswith("preproc_"):
            yield from _java_or_csharp(node, language, prefix, depth + 1, implicit)
        elif kind in _KINDS and is_public and "private" not in modifiers:
            yield prefix + name, item
            if _KINDS[kind] not in ("method", "property"):
                is_interface = _KINDS[kind] == "interface"
                yield from _java_or_csharp(
                    body, language, f"{prefix}{name}.", depth + 1, is_interface
                )


def _rust(
    parent: SgNode | None, prefix: str = "", depth: int = 0, implicit: bool = False
) -> _Found:
    shown = [*_nested_items(parent, "rust", depth)]
    private = {
        field_text(each.node, "name")
        for each in shown
        if each.node.kind() in _KINDS and not _is_public_in_rust(each)
    }
    for item in shown:
        node, kind, name = item.node, item.node.kind(), field_text(item.node, "name")
        if re.search(r"doc\(hidden\)|cfg\(test\)", item.annotations):
            continue
        if kind == "impl_item":  # The methods of a trait's impl have no `pub`.
            owner = field_text(node, "type").partition("<")[0].rpartition(" ")[2]
            if owner not in private:
                yield from _rust(node.field("body"), f"{prefix}{owner}.", depth + 1)
        elif implicit or _is_public_in_rust(item):
            if kind in _KINDS:
                yield prefix + name, item
            if kind == "mod_item":
                yield from _rust(node.field("body"), f"{prefix}{name} ", depth + 1)
            elif kind == "trait_item":
                yield from _rust(node.field("body"), f"{prefix}{name}.", depth + 1, implicit=True)


def _is_public_in_rust(item: Item) -> bool:
    return "pub" in _modifiers(item.node) and "doc(hidden)" not in item.annotations


def _javascript(parent: SgNode | None, language: str, prefix: str = "", depth: int = 0) -> _Found:
    statements = [*_nested_items(parent, language, depth)]
    local: dict[str, Item] = {}
    for statement in statements:
        for name, item in _declared(statement):
            if name not in local or not local[name].doc:
                local[name] = item
    exports = {name: item for each in statements for name, item in _exports(each, language)}
    for name, exported in exports.items():
        item = exported
        is_reference = exported.node.kind().endswith("identifier")
        if is_reference or name in local:
            if not (declared := local.get(exported.node.text() if is_reference else name)):
                continue  # It is imported, and counts where it is declared.
            item = declared._replace(doc=declared.doc or exported.doc)
        if name.startswith("_") or _INTERNAL.search(item.doc):
            continue
        if item.node.kind() == "internal_module":
            yield from _javascript(item.node.field("body"), language, f"{prefix}{name} ", depth + 1)
        else:
            yield prefix + name, item
            yield from _methods(item.node, language, f"{prefix}{name}.")


def _declared(item: Item) -> _Found:
    """Yield the names that a JavaScript statement declares."""
    node = item.node
    while node.kind() in ("export_statement", "ambient_declaration") and parts(node):
        node = parts(node)[-1]
    is_list = node.kind() in ("lexical_declaration", "variable_declaration")
    for each in parts(node) if is_list else [node]:
        name, value = each.field("name"), each.field("value")
        is_import = (
            value
            and value.kind() == "call_expression"
            and field_text(value, "function") == "require"
        )
        if name and name.kind().endswith("identifier") and not is_import:
            yield name.text(), item._replace(node=each)


def _exports(item: Item, language: str) -> _Found:
    """Yield what a statement exports, as an ES module or in CommonJS."""
    node, children = item.node, parts(item.node)
    if node.kind() == "export_statement" and children and not node.field("source"):
        if node.field("declaration"):
            yield from _declared(item)
        elif children[-1].kind() == "export_clause":
            for each in parts(children[-1]):
                yield parts(each)[-1].text(), item._replace(node=parts(each)[0])
        else:
            yield from _exported_value("", item._replace(node=children[-1]), language)
    elif node.kind() == "expression_statement" and children:
        value, match = children[0], None
        while value.kind() == "assignment_expression":
            match = match or _EXPORTS.fullmatch(field_text(value, "left"))
            value = parts(value)[-1]
        if match:
            yield from _exported_value(match[1] or "", item._replace(node=value), language)


def _exported_value(name: str, item: Item, language: str) -> _Found:
    kind = item.node.kind()
    if kind == "object" and not name:
        for each in items(item.node, language):
            key = field_text(each.node, "key") or field_text(each.node, "name")
            value = each.node.field("value") or each.node
            if key or value.kind() == "shorthand_property_identifier":
                yield from _exported_value(key, each._replace(node=value), language)
    elif kind.endswith("identifier"):
        yield name or item.node.text(), item
    elif kind in _KINDS:
        yield name or field_text(item.node, "name") or "default", item


def _methods(node: SgNode, language: str, prefix: str) -> _Found:
    definition = node.field("value") or node
    if _KINDS.get(definition.kind()) in ("class", "interface"):
        for item in items(definition.field("body"), language):
            name = field_text(item.node, "name") or field_text(item.node, "property")
            kind = _KINDS.get((item.node.field("value") or item.node).kind())
            is_hidden = "private" in _modifiers(item.node) or _INTERNAL.search(item.doc)
            is_named = re.fullmatch(r"[^\W_][\w$]*", name) and name != "constructor"
            if kind in ("method", "function") and is_named and not is_hidden:
                yield prefix + name, item


def _nested_items(parent: SgNode | None, language: str, depth: int) -> Iterator[Item]:
    if depth > MAX_DEPTH:
        raise UnreadableError(f"declarations nested over {MAX_DEPTH} deep")
    return items(parent, language)
