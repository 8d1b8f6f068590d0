"""Reads other tools' agent files in place. Readers are named by import string, to load late."""

from __future__ import annotations

from collections.abc import Sequence

from callboard import FileProvider, SourceFinder, hookimpl

_MARKDOWN = (".md", ".markdown")
_JSON = (".json", ".jsonc")
_YAML = (".yaml", ".yml")
_WITHOUT_DIALECT = ("a2a", "langgraph", "unknown")
OPENCODE_PATHS = ("agents", "agent", "modes", "mode", "opencode.json", "opencode.jsonc")


def _keys(*keys: str) -> str:
    """Return an expression for a YAML or JSON text that has each key, at any depth."""
    return r"\A" + "".join(rf"(?=(?s:.*?)\b(?:{key})\"?:)" for key in keys)


def _header(*keys: str) -> str:
    """Return an expression for a Markdown text whose header has each key."""
    return r"\A\W{0,4}?---\s*\n" + "".join(rf"(?=(?:(?!---).*\n)*?(?:{key}):)" for key in keys)


_PATTERNS = {
    "marketplace": (r"(^|/)\.claude-plugin/marketplace\.json$", ""),
    "plugin": (r"(^|/)\.claude-plugin/plugin\.json$", ""),
    "extension": (r"(^|/)gemini-extension\.json$", ""),
    "skills": (r"(^|/)skill\.md$", ""),
    "tool-folder": (
        r"(^|/)\.(claude|cursor|gemini|github|codex|opencode|kiro|kilo|kilocode)"
        r"/(agents?|modes?|chatmodes)/([^./][^/]*/)*[^/]+\.(md|toml|json)$",
        "",
    ),
    "tool-file": (
        r"(^|/)(\.(roo|kilocode)modes|(opencode|kilo)\.jsonc?|\.codex/config\.toml)$",
        "",
    ),
    "copilot": (r"\.(agent|chatmode)\.md$", ""),
    "adk": (r"(^|/)root_agent\.ya?ml$", ""),
    "langgraph": (r"(^|/)langgraph\.json$", ""),
    "a2a": (r"(^|/)(agent-card|\.well-known/agent)\.json$", ""),
    "crewai": (r"\.ya?ml$|(^|/)agents/[^/]+\.jsonc?$", _keys("backstory", "role")),
    "cagent": (r"\.ya?ml$", _keys("agents", "instruction|instruction_file|toolsets")),
    "goose": (r"\.ya?ml$|recipe[^/]*(/[^/]+)?\.json$", _keys("title", "instructions|prompt")),
    "adk-member": (
        r"\.ya?ml$",
        _keys("agent_class|sub_agents|instruction", "name", "model|agent_class"),
    ),
    "header": (
        r"(?<!\.prompt)(?<!\.instructions)\.md$",
        _header("description", "name|tools|model|mode") + r"|^## System Prompt\s*$",
    ),
    "card": (r"(^|/)agents/([^/]+/)?[^/]+\.(json|ya?ml)$", _keys("name", "description")),
    "data": (
        r"(agents?|modes?)[^/]*(/[^/]+)?\.(json|ya?ml|toml)$",
        r"\b(developer_instructions|roleDefinition|system_?[pP]rompt|toolsSettings)\W?\s*[:=]",
    ),
}
_USER_VARIABLES = {
    ".claude": "CLAUDE_CONFIG_DIR",
    ".codex": "CODEX_HOME",
    ".config": "XDG_CONFIG_HOME",
}


@hookimpl
def callboard_catalog_providers() -> list[FileProvider | SourceFinder]:
    """Add each format, with its tool's default locations in the project and in the user's home."""
    claude, cursor, gemini = ([f".{tool}/agents"] for tool in ("claude", "cursor", "gemini"))
    copilot = [".github/agents", ".github/chatmodes"]
    skills = [".agents/skills", ".claude/skills"]
    configs = ["opencode.json", "opencode.jsonc"]
    codex = [".codex/agents", ".codex/config.toml"]
    crewai = [f"{folder}config/agents.yaml" for folder in ("", "src/*/", "src/*/crews/*/")]
    a2a = [".well-known/agent-card.json", ".well-known/agent.json", "agent-card.json"]
    return [
        _provider("claude", _MARKDOWN, claude, claude, reader="markdown"),
        _provider("copilot", _MARKDOWN, copilot, [".copilot/agents"], reader="markdown"),
        _provider("cursor", _MARKDOWN, cursor, cursor, reader="markdown"),
        _provider("gemini", _MARKDOWN, gemini, gemini),
        _provider(
            "skills",
            _MARKDOWN,
            [*skills, ".github/skills"],
            [*skills, ".copilot/skills"],
            reader="markdown",
        ),
        _provider(
            "opencode",
            _MARKDOWN + _JSON,
            [*(f".opencode/{path}" for path in OPENCODE_PATHS), *configs],
            [f".config/opencode/{path}" for path in OPENCODE_PATHS],
        ),
        _provider("codex", (".toml",), codex, codex),
        _provider("crewai", _YAML + _JSON, crewai),
        _provider("adk", _YAML, ["root_agent.yaml", "*/root_agent.yaml"]),
        _provider("langgraph", (".json",), ["langgraph.json"]),
        _provider("a2a", (".json",), a2a),
        # The finder knows where these are kept.
        _provider("kiro", (".md", ".json")),
        _provider("roo", (".roomodes", ".json", *_YAML)),
        _provider("kilo", (".md", ".kilocodemodes", ".yaml", *_JSON)),
        _provider("goose", (".json", *_YAML)),
        _provider("cagent", _YAML),
        _provider("unknown", (".toml", *_YAML, *_JSON)),
        SourceFinder("tool-folders", f"{__name__}.finding:find", _PATTERNS, _USER_VARIABLES),
    ]


def _provider(
    name: str,
    endings: Sequence[str],
    project: Sequence[str] = (),
    user: Sequence[str] = (),
    reader: str | None = None,
) -> FileProvider:
    """Describe a format, which the module of its name reads unless `reader` names another."""
    # The formats that are only Markdown look alike, so one module tells them apart.
    claim = f"detection:{name.upper()}.claim" if endings == _MARKDOWN else f"{name}:claim"
    claim, read = f"{__name__}.{claim}", f"{__name__}.{reader or name}:read"
    dialect = f"{__name__}.dialect:{name.upper()}" if name not in _WITHOUT_DIALECT else None
    vocabulary = f"{__name__}.vocabulary:VOCABULARY"
    return FileProvider(name, endings, claim, read, project, user, dialect, vocabulary)
