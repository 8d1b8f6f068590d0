"""Which tools a name in an agent's file stands for."""

from __future__ import annotations

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Protocol

from callboard import Dialect


class NamedTool(Protocol):
    """The part of a `ToolDefinition` that a name is matched against."""

    @property
    def name(self) -> str:
        """Its own name."""

    @property
    def default(self) -> bool:
        """Whether an agent gets it without naming it."""


# Real files mix dialects, so a name means the same in every format, unless its dialect differs.
_ALIASES = {
    "read_file": """Read view NotebookRead read/readFile read_many_files file.read fs.read
        FileReadTool""",
    "list_files": """Glob LS list list_dir list_directory find_files fileSearch findTestFiles
        search/fileSearch search/listDirectory file.list DirectoryReadTool""",
    "search_files": """Grep grep_search search_file_content textSearch usages search/textSearch
        search/usages file.search DirectorySearchTool""",
    "list_files search_files": "search",
    "read_file list_files search_files": "codebase search/codebase",
    "write_file": "Write create createFile edit/createFile file.write fs.write FileWriterTool",
    "edit_file": "Edit MultiEdit replace str_replace patch file.edit file.modify",
    "write_file edit_file": "editFiles edit/editFiles apply_patch",
    "run_command": """Bash shell PowerShell execute terminal terminalCommand runCommands
        runInTerminal execute/runInTerminal runCommands/runInTerminal run_shell_command
        shell.execute""",
    "fetch_url": "WebFetch fetch web/fetch load_web_page url_context ScrapeWebsiteTool",
    "search_web": """WebSearch google_web_search google_search duckduckgo SerperDevTool
        BraveSearchTool""",
    "fetch_url search_web": "web",
    "delegate": "Agent Task subagent custom-agent runSubagent agent/runSubagent transfer_to_agent",
    "remember": "save_memory",
    "recall": "load_memory",
    "remember recall": "memory vscode/memory",
}


SPELLINGS = tuple(name for names in _ALIASES.values() for name in names.split())


@lru_cache(maxsize=4096)
def normalize(name: str) -> str:
    """Drop what formats and people vary in a tool's name: letter case and punctuation."""
    return re.sub(r"[\s_.#-]+", "", name.casefold()).removesuffix("/*")


_TOOLS_BY_NAME = {
    normalize(n): tuple(tools.split()) for tools, names in _ALIASES.items() for n in names.split()
}


def resolve_tool_name(
    name: str, dialect: Dialect, tools: Mapping[str, NamedTool], *, denies: bool
) -> tuple[str, ...]:
    """Return the tools that a name, alias or glob stands for in a format.

    A glob in a denial matches any tool. In a list of allowed tools it matches only the default
    ones, because the others must be asked for by name.
    """
    key = normalize(name)
    aliased = dialect.tool_aliases.get(key) or _TOOLS_BY_NAME.get(key, ())
    is_glob = not {*"*?["}.isdisjoint(name)

    def matches(tool: NamedTool) -> bool:
        if tool.name == name or tool.name in aliased:
            return True
        if aliased and not denies:  # `Bash` does not ask for a plugin's `bash`.
            return False
        # Match the raw name: normalizing drops the `_` of `re_*`, which must not match `read_file`.
        globs = is_glob and (denies or tool.default)
        return normalize(tool.name) == key or (
            globs and fnmatchcase(tool.name.lower(), name.lower())
        )

    return tuple(tool.name for tool in tools.values() if matches(tool))
