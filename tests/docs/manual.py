"""The README and the pages of docs/, parsed."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]


@dataclass
class Block:
    place: str
    language: str
    text: str
    notes: dict
    """What the comments just above it say, as in `<!-- not run: it installs -->`."""
    output: str = ""
    """The `text` block just below it."""

    @property
    def file(self):
        """The name to save it under, from its first line or its `file` note."""
        first = re.match(r"# ([\w./-]+\.(?:py|toml|ya?ml))\n", self.text)
        return first[1] if first else self.notes.get("file")


class Page:
    def __init__(self, path):
        self.path = ROOT / path
        self.name = self.path.name
        self.text = self.path.read_text()

    @cached_property
    def _tokens(self):
        return MarkdownIt().enable("table").parse(self.text)

    @cached_property
    def _spans(self):
        return [span for token in self._tokens for span in token.children or ()]

    @cached_property
    def blocks(self):
        found, notes = [], {}
        for above, token in zip(self._tokens, self._tokens[1:], strict=False):
            note = above.type == "html_block" and re.match(r"<!-- (.+?): (.+) -->", above.content)
            notes = notes | {note[1]: note[2]} if note else {}
            if token.info == "text" and above.type == "fence":
                found[-1].output = token.content
            elif token.type in ("fence", "code_block"):
                place = f"{self.name}:{token.map[0] + 1}"
                language = token.info if token.type == "fence" else "indented"
                found.append(Block(place, language, token.content, notes))
        return found

    def written_in(self, language):
        return [block.text for block in self.blocks if block.language == language]

    @property
    def links(self):
        addresses = (span.attrs.get("href") or span.attrs.get("src") for span in self._spans)
        return [each for each in addresses if each and not re.match(r"\w+:", each)]

    @property
    def code_spans(self):
        return [span.content for span in self._spans if span.type == "code_inline"]

    @cached_property
    def sections(self):
        """The text under each heading, as far as the next heading of any level."""
        lines = self.text.splitlines()
        starts = [each.map[0] for each in self._tokens if each.type == "heading_open"]
        return {
            lines[start].lstrip("# "): "\n".join(lines[start + 1 : end])
            for start, end in zip(starts, [*starts[1:], None], strict=True)
        }

    @property
    def anchors(self):
        return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in self.sections}


README = Page("README.md")
PAGES = [README, *map(Page, sorted(ROOT.glob("docs/**/*.md")))]
