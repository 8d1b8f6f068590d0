"""Writes the API reference, and lists the public names that have no docstring."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby
from pathlib import PurePosixPath

from callboard_review import syntax
from callboard_review.codebase import Codebase
from callboard_review.documentation.declarations import Declaration, merge
from callboard_review.documentation.module_parser import Module
from callboard_review.documentation.public_api import Entry, PublicApi
from callboard_review.documentation.reachability import reachable
from callboard_review.documentation.visibility import public_declarations
from callboard_review.results import Documentation, Undocumented
from callboard_review.ruff_runner import lint
from callboard_review.source import Source
from callboard_support.markdown import code_block, code_span, escape_message

_NOT_API = re.compile(r"(docs?|examples?|benchmarks?|benches)/|(setup|noxfile)\.py$")


def generate_documentation(codebase: Codebase) -> Documentation:
    """Document the public API, excluding tests, examples and build scripts."""
    packages = {
        PurePosixPath(source.file).parent
        for source in codebase.sources
        if PurePosixPath(source.file).name == "__init__.py"
    }
    codebase.sources = [each for each in codebase.sources if _may_be_api(each, codebase, packages)]
    codebase.skip_if(_skip_reason)
    # Skip files with syntax errors. ruff decides, as it may know newer syntax than this Python.
    lint(codebase, {})
    modules = []
    for source in (each for each in codebase.sources if each.language == "python"):
        with codebase.skip_on_error(source.file):
            name = _module_name(source, codebase.folder, packages)
            modules.append(Module.from_source(source, name))

    entries = list(PublicApi(modules).entries())
    missing = [each for each in entries if not each.docstring and not each.definition.overrides]
    # One docstring on a base method serves each method that overrides it.
    uses = Counter(each.original for each in missing)
    missing.sort(key=lambda each: (not each.exported, "." in each.name, -uses[each.definition]))

    declarations = reachable(merge(_declarations(codebase)), codebase.sources)
    undocumented = [*map(_undocumented, missing), *_without_doc_comment(declarations)]
    total = len(entries) + len(declarations)
    blocks = [*_reference(entries), *_declared_reference(declarations)]
    return Documentation(
        coverage=100 * (total - len(undocumented)) // total if total else None,
        files=len(modules) + sum(each.language != "python" for each in codebase.sources),
        public_names=total,
        undocumented=undocumented,
        skipped=sorted(codebase.skipped),
        reference="\n\n".join(["# API reference", *blocks]) if blocks else "",
    )


def _declarations(codebase: Codebase) -> Iterator[Declaration]:
    for source, root in syntax.trees(codebase):
        with codebase.skip_on_error(source.file):
            yield from public_declarations(source, root, codebase.folder)


def _may_be_api(source: Source, codebase: Codebase, packages: Collection[PurePosixPath]) -> bool:
    if not codebase.folder:
        return True
    is_auxiliary = PurePosixPath() not in packages and _NOT_API.match(source.file)
    is_script = not PurePosixPath(source.file).suffix
    return not (is_auxiliary or is_script) and not codebase.is_test(source.file)


def _skip_reason(source: Source) -> str | None:
    return syntax.skip_reason(source) or ("generated" if source.is_generated else None)


def _module_name(source: Source, folder: str, packages: Collection[PurePosixPath]) -> str:
    """Return the dotted name from the outermost package, or else from the reviewed folder."""
    path = PurePosixPath(source.file).with_suffix("")
    if top := next((each for each in reversed(path.parents) if each in packages), None):
        parts = [top.name or folder, *path.relative_to(top).parts]
    else:
        parts = [*path.parts[path.parts[0] == "src" and len(path.parts) > 1 :]]
    return ".".join(parts).removesuffix(".__init__")


def _undocumented(entry: Entry) -> Undocumented:
    definition, name = entry.definition, f"{entry.module.name}.{entry.name}"
    return Undocumented(definition.file, definition.line, name, definition.kind, entry.exported)


def _reference(entries: Sequence[Entry]) -> Iterator[str]:
    by_module = sorted(entries, key=lambda each: each.module.name)
    for module, group in groupby(by_module, key=lambda each: each.module):
        yield f"## {code_span(module.name)}"
        yield from _docstring(module.docstring)
        for entry in group:
            yield f"{'####' if '.' in entry.name else '###'} {code_span(entry.name)}"
            yield code_block(entry.definition.signature, language="python")
            yield from _docstring(entry.docstring)


def _without_doc_comment(declarations: Sequence[Declaration]) -> Iterator[Undocumented]:
    for each in sorted(declarations, key=lambda each: "." in each.name):
        if not each.doc and not each.overrides:
            name = f"{each.module}.{each.name}".lstrip(".")
            yield Undocumented(each.file, each.line, name, each.kind, exported=True)


def _declared_reference(declarations: Sequence[Declaration]) -> Iterator[str]:
    in_order = sorted(declarations, key=lambda each: (each.module, each.name.split(".")))
    for module, group in groupby(in_order, key=lambda each: each.module):
        yield f"## {code_span(module)}" if module else "## Top level"
        for each in group:
            yield f"{'####' if '.' in each.name else '###'} {code_span(each.name)}"
            yield code_block(each.signature, language=each.language)
            yield from _docstring(each.doc)


def _docstring(text: str | None) -> Iterator[str]:
    """Yield the summary as text, and the rest as a code block, since its markup is unknown."""
    summary, _, details = (text or "").partition("\n\n")
    if summary:
        yield escape_message(summary)
    if details:
        yield code_block(details, language="text")
