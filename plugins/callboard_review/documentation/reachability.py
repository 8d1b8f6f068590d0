"""Drops the declarations that say they are public, but that another file keeps private."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePosixPath

from callboard_review.documentation.declarations import Declaration
from callboard_review.source import Source

# These read text, since Rust crates often wrap such lines in macros, which have no syntax tree.
_PRIVATE_MODULE = re.compile(r"^[ \t]*(?:pub\(\w+\) )?mod (\w+);", re.MULTILINE)
_RE_EXPORT = re.compile(r"^[ \t]*pub use ([^;]*)", re.MULTILINE)
_EXPORTED_PACKAGE = re.compile(r"^[ \t]*exports ([\w.]+);", re.MULTILINE)


def reachable(declarations: Sequence[Declaration], sources: Sequence[Source]) -> list[Declaration]:
    """Keep what a Rust crate's modules and a Java `module-info.java` let others import."""
    rust = [source for source in sources if source.language == "rust"]
    private_modules = set(_private_modules(rust))
    uses = " ".join(use for source in rust for use in _RE_EXPORT.findall(source.text))
    globs = set(re.findall(r"\b(\w+)::\*", uses))
    exported_packages = {
        path.parent: set(_EXPORTED_PACKAGE.findall(source.text))
        for source in sources
        if (path := PurePosixPath(source.file)).name == "module-info.java"
    }

    def is_in_public_module(declaration: Declaration) -> bool:
        path = PurePosixPath(declaration.file).with_suffix("")
        if declaration.language == "java":
            exports = (
                exported_packages[each] for each in path.parents if each in exported_packages
            )
            return declaration.module in next(exports, {declaration.module})
        hidden = private_modules.intersection([path, *path.parents])
        return declaration.language != "rust" or all(each.name in globs for each in hidden)

    # A type's methods are public wherever their `impl` is.
    public = set(re.findall(r"\b(\w+)\b(?!::)", uses))
    public |= {
        each.name
        for each in declarations
        if each.language == "rust" and each.kind != "function" and is_in_public_module(each)
    }
    return [
        each
        for each in declarations
        if is_in_public_module(each)
        or (each.language == "rust" and each.name.partition(".")[0] in public)
    ]


def _private_modules(sources: Iterable[Source]) -> Iterator[PurePosixPath]:
    """Yield the path, without a suffix, of each module that is declared without `pub`."""
    for source in sources:
        path = PurePosixPath(source.file)
        folder = path.parent if path.stem in ("lib", "main", "mod") else path.with_suffix("")
        yield from (folder / name for name in _PRIVATE_MODULE.findall(source.text))
