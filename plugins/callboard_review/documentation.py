"""The API reference, and the public names that lack a docstring."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby
from pathlib import PurePosixPath

from callboard_review import markup
from callboard_review.api import Api, Entry
from callboard_review.codebase import Codebase
from callboard_review.linting import lint
from callboard_review.outline import Module
from callboard_review.results import Documentation, Undocumented
from callboard_review.source import Source

_NOT_API = re.compile(r"(docs?|examples?|benchmarks?)/|(setup|noxfile)\.py$")


def document(codebase: Codebase) -> Documentation:
    """Read the public API of the Python files. Tests, examples and build scripts have none."""
    packages = {
        PurePosixPath(source.file).parent
        for source in codebase.sources
        if PurePosixPath(source.file).name == "__init__.py"
    }
    codebase.sources = [each for each in codebase.sources if _may_be_api(each, codebase, packages)]
    codebase.keep(_objection)
    # This skips what does not parse. ruff is the judge, as it knows newer syntax than we may.
    lint(codebase, {})
    modules = []
    for source in codebase.sources:
        with codebase.skipping(source.file):
            modules.append(Module.of(source, _module_name(source, codebase.folder, packages)))

    entries = list(Api(modules).entries())
    missing = [each for each in entries if not each.docstring and not each.definition.overrides]
    # One docstring on a base method serves each method that overrides it.
    heirs = Counter(each.original for each in missing)
    missing.sort(key=lambda each: (not each.exported, "." in each.name, -heirs[each.definition]))
    return Documentation(
        coverage=100 * (len(entries) - len(missing)) // len(entries) if entries else None,
        files=len(modules),
        public_names=len(entries),
        undocumented=[*map(_undocumented, missing)],
        skipped=sorted(codebase.skipped),
        reference="\n\n".join(_reference(entries)),
    )


def _may_be_api(source: Source, codebase: Codebase, packages: Collection[PurePosixPath]) -> bool:
    if not codebase.folder:
        return True
    beside_the_code = PurePosixPath() not in packages and _NOT_API.match(source.file)
    is_script = not PurePosixPath(source.file).suffix
    return not (beside_the_code or is_script) and not codebase.is_test(source.file)


def _objection(source: Source) -> str | None:
    if source.language != "python":
        return "not Python"
    return "generated" if source.is_generated else None


def _module_name(source: Source, folder: str, packages: Collection[PurePosixPath]) -> str:
    """Name a file from its outermost package down, or failing that from the folder given."""
    path = PurePosixPath(source.file).with_suffix("")
    if top := next((each for each in reversed(path.parents) if each in packages), None):
        parts = [top.name or folder, *path.relative_to(top).parts]
    else:
        parts = [*path.parts[path.parts[0] == "src" and len(path.parts) > 1 :]]
    return ".".join(parts).removesuffix(".__init__")


def _undocumented(entry: Entry) -> Undocumented:
    own, name = entry.definition, f"{entry.module.name}.{entry.name}"
    return Undocumented(own.file, own.line, name, own.kind, entry.exported)


def _reference(entries: Sequence[Entry]) -> Iterator[str]:
    if entries:
        yield "# API reference"
    by_module = sorted(entries, key=lambda each: each.module.name)
    for module, own in groupby(by_module, key=lambda each: each.module):
        yield f"## {markup.code(module.name)}"
        yield from _docstring(module.docstring)
        for entry in own:
            yield f"{'####' if '.' in entry.name else '###'} {markup.code(entry.name)}"
            yield markup.fenced(entry.definition.signature, "python")
            yield from _docstring(entry.docstring)


def _docstring(text: str | None) -> Iterator[str]:
    """Yield the summary as prose, and the rest as it was laid out, in whatever markup."""
    summary, _, details = (text or "").partition("\n\n")
    if summary:
        yield markup.prose(summary)
    if details:
        yield markup.fenced(details, "text")
