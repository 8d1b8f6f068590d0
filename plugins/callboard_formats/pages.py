"""Tells an agent's Markdown file from the documents that lie among them."""

from __future__ import annotations

import os
import re

from callboard import SourceFile

NAMING_KEYS = frozenset({"name", "description"})
AGENT_KEYS = frozenset(
    {"tools", "disallowedtools", "permission", "permissions", "readonly", "read_only", "mode"}
    | {"model", "capabilities"}
)
_SITE_KEYS = frozenset({"layout", "permalink", "sidebar_position", "nav_order"})
_SITE_FOLDER = re.compile(r"/(docs?|_posts|blog)/")
# Other tools' prompts, rules and commands have a header with a description too.
_OTHER_KINDS = re.compile(
    r"\.(prompt|instructions)\.md$|/\.[\w-]+/(commands?|rules|issue_template)/"
)
_ABOUT_THE_FOLDER = re.compile(
    r"(readme|changelog|contributing|licen[cs]e|code.of.conduct)([._][\w-]+)?(?<!\.agent)\.\w+"
)


def kind_of_document(file: SourceFile) -> str | None:
    """Return what the file plainly is, if that is not an agent."""
    keys = file.header_keys or frozenset()
    is_bare = keys.isdisjoint({"description", *AGENT_KEYS})
    if file.is_readme or (is_bare and _ABOUT_THE_FOLDER.fullmatch(file.name)):
        return "a README or the like"
    if not keys or file.tool or file.name.endswith((".agent.md", ".chatmode.md", "skill.md")):
        return None
    path = "/" + os.path.relpath(file.path, file.root).lower().replace(os.sep, "/")
    if _OTHER_KINDS.search(f"/{file.root.name}{path}"):
        return "another tool's prompt, rule, command or template"
    is_page = keys & _SITE_KEYS or ("title" in keys and _SITE_FOLDER.search(path))
    is_agent = keys >= NAMING_KEYS or keys & AGENT_KEYS
    return "a page of a site" if is_page and not is_agent else None
