"""Builds the manual as a site in `build/manual/site`. `tox -e docs` runs this.

The pages are written for GitHub, so Zensical is given a copy of them that differs in three ways:

- The navigation is made from the headings and links of `docs/index.md`.
- In the API reference, each link to a public name is replaced by that name's docstring.
- A link to source code leads to a page that shows the code.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import yaml

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build/manual"
COPY = BUILD / "pages"
INDEX = ROOT / "docs/index.md"
CODE_OR_LINK = re.compile(r"(?ms:^(`{3,}).*?^\1$)|`[^`\n]+`|\]\((?P<path>[\w./-]+)\)")
PUBLIC_NAME = re.compile(r"^- \[`(callboard[\w.]*)`\]\(.+\)$", re.MULTILINE)


def navigation() -> list[Any]:
    """Return a section for each heading of the index, with the pages that are listed under it."""
    top: list[Any] = [{"Overview": "README.md"}, {"Contents": "docs/index.md"}]
    sections = [top]
    for line in INDEX.read_text("utf-8").splitlines():
        if heading := re.match(r"#(#+) (.+)", line):
            sections[len(heading[1]) :] = [[]]
            sections[-2].append({heading[2]: sections[-1]})
        elif entry := re.match(r"\| \[(.+?)\]\((.+?)\)", line):
            page = (INDEX.parent / entry[2]).resolve()
            sections[-1].append({entry[1]: page.relative_to(ROOT).as_posix()})
    return top


def copy_page(page: Path) -> None:
    """Copy a page, with its docstrings and the source code that it links to."""

    def relink(match: re.Match[str]) -> str:
        if not match["path"]:
            return match[0]
        target = (page.parent / match["path"]).resolve()
        if not target.exists():
            sys.exit(f"{page.relative_to(ROOT)}: {match['path']} does not exist.")
        if target.is_relative_to(INDEX.parent) or target in pages():
            return match[0]
        return f"]({os.path.relpath(show_source(target), page.parent)})"

    text = PUBLIC_NAME.sub(r"::: \1\n", page.read_text("utf-8"))
    write(page, CODE_OR_LINK.sub(relink, text))


def show_source(path: Path) -> Path:
    """Write a page that shows a file, or the files of a folder, and return where it is."""
    name = path.relative_to(ROOT).as_posix()
    parts = ["---\nsearch: {exclude: true}\n---", f"# `{name}`"]
    tracked = subprocess.check_output(["git", "ls-files", name], cwd=ROOT, text=True)  # noqa: S603, S607
    for file in map(ROOT.joinpath, tracked.splitlines()):
        if file != path:
            parts.append(f"## `{file.relative_to(path).as_posix()}`")
        parts.append(f"``````{file.suffix[1:]}\n{file.read_text('utf-8')}\n``````")
    page = ROOT / "source" / f"{name}.md"
    write(page, "\n\n".join(parts))
    return page


def write(page: Path, text: str) -> None:
    """Write the copy of a page."""
    copy = COPY / page.relative_to(ROOT)
    copy.parent.mkdir(parents=True, exist_ok=True)
    copy.write_text(text, "utf-8")


def pages() -> list[Path]:
    """Return the site's pages. `docs/README.md` is only a symbolic link to the index."""
    found = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]
    return [each for each in found if not each.is_symlink()]


def main() -> int:
    """Build the site, and return the exit status."""
    shutil.rmtree(BUILD, ignore_errors=True)
    shutil.copytree(ROOT / "docs/images", COPY / "docs/images")
    for page in pages():
        copy_page(page)
    config = BUILD / "mkdocs.yml"
    config.write_text(
        yaml.safe_dump({"INHERIT": "../../docs/site/zensical.yml", "nav": navigation()})
    )
    command = [sys.executable, "-m", "zensical", "build", "--strict"]
    done = subprocess.run(command, cwd=BUILD, stderr=subprocess.PIPE, text=True, check=False)  # noqa: S603
    sys.stderr.write(done.stderr)
    # Griffe reads the docstrings, and `--strict` does not count its warnings.
    if "griffe: " in done.stderr:
        sys.exit("Correct the docstrings that are named above.")
    return done.returncode


if __name__ == "__main__":
    sys.exit(main())
