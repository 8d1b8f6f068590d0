"""OpenCode: Markdown files and `opencode.json`, in both schemas, merged field by field."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from functools import reduce
from typing import Any, NamedTuple

from callboard import Agent, Diagnostic, SourceFile
from callboard.names import slug
from callboard.reading import Fields
from callboard_formats import markdown, restrictions
from callboard_formats.detection import OPENCODE
from callboard_formats.model_names import split_model
from callboard_formats.reporting import isolate_errors
from callboard_formats.settings_files import configs_that_mention, settings_files
from callboard_formats.vocabulary import RESTRICTION_KEYS
from callboard_support.permission_rules import READS_ENV_FILES, PermissionRule, all_rules, allows

_CONFIGS = ("opencode.json", "opencode.jsonc")
_RULE_KEYS = ("tools", "permission", "permissions")
_SECTIONS = ("mode", "agent", "agents")
_FOLDERS = ("mode", "modes", "agent", "agents")
_BUILT_IN = frozenset({"build", "plan", "general", "explore", "title", "summary", "compaction"})
_MODES = {"primary": (True, False), "subagent": (False, True), "all": (True, True)}
"""Whether people, and whether models, may call an agent."""
_INCLUDE = re.compile(r"\{file:([^{}]+)\}")


class _Layer(NamedTuple):
    """One file's definition of an agent. `section` is its JSON section, or its folder's name."""

    file: SourceFile
    fields: Fields
    section: str


def claim(file: SourceFile) -> int:
    """Claim `opencode.json`, and Markdown in OpenCode's format."""
    if file.name.endswith((".json", ".jsonc")):
        return 100 * (file.name in _CONFIGS)
    return OPENCODE.claim(file)


def read(file: SourceFile) -> Iterator[Agent]:
    """Yield each agent that no later file of the same scope redefines."""
    if file.name not in _CONFIGS:
        if markdown.is_agent(file):
            name = file.fields.text("name") or _path_name(file)
            yield from _resolve(_Layer(file, file.fields, _folder(file)), name)
        return
    file.fields.respell("agent", "agents")
    for section in _SECTIONS:
        entries = file.fields.table(section)
        for name in entries:
            with isolate_errors(file):
                yield from _resolve(_Layer(file, entries.only(name).table(name), section), name)


def _folder(file: SourceFile) -> str:
    return file.root.name if file.tool == "opencode" else ""


def _path_name(file: SourceFile) -> str:
    if file.tool != "opencode":
        return markdown.stem(file)
    return file.path.relative_to(file.root).with_name(markdown.stem(file)).as_posix()


def _resolve(own: _Layer, name: str) -> Iterator[Agent]:
    """Merge a definition over the weaker ones, unless a later file of its scope will do so."""
    below: list[_Layer] = []
    for files in _scopes(own.file, name):
        paths = [each.path for each in files]
        if own.file.path not in paths:
            below += _layers(files, name)
            continue
        index = paths.index(own.file.path)
        if not any(_layers(files[index + 1 :], name)):
            yield from _describe([*below, *_layers(files[:index], name), own], name)
        return
    yield from _describe([own], name)


def _scopes(file: SourceFile, name: str) -> Iterator[list[SourceFile]]:
    """Yield the user's files that could define an agent, then the project's, weakest first."""
    if file.tool == "opencode" or file.name in _CONFIGS:
        paths = [*_CONFIGS, *(f"{folder}/{name}.md" for folder in _FOLDERS if ".." not in name)]
        if file.name not in _CONFIGS:
            paths.append(file.path.relative_to(file.root.parent).as_posix())
        yield [*file.settings([f".config/opencode/{path}" for path in paths], ())]
        yield [*file.settings((), [*_CONFIGS, *(f".opencode/{path}" for path in paths)])]


def _layers(files: list[SourceFile], name: str) -> Iterator[_Layer]:
    for file in files:
        if file.name in _CONFIGS:
            tables = (
                (s, each.table(s)) for each in configs_that_mention([file], name) for s in _SECTIONS
            )
            yield from (_Layer(file, t.table(name), section) for section, t in tables if name in t)
        elif slug(file.fields.text("name") or name) == slug(name):
            yield _Layer(file, file.fields, file.path.parents[name.count("/")].name)


def _describe(layers: list[_Layer], name: str) -> Iterator[Agent]:
    own = layers[-1]
    merged = reduce(_merge, (layer.fields.data for layer in layers))
    fields = Fields(own.file.document, merged, own.fields.address).without("prompt", "system")
    fields.respell(*RESTRICTION_KEYS)
    prompt = next(filter(None, map(_prompt, reversed(layers))), None)
    if name in _BUILT_IN and not prompt and not fields.text("description"):
        message = f"'{name}' only adjusts an agent that lives inside OpenCode, and is left out."
        fix = "If it should be listed, give it a prompt."
        note = Diagnostic("note", "not-an-agent", message, fix, str(own.file.path), fields.line())
        own.file.document.diagnostics.append(note)
        return
    model, _, variant = (fields.text("model") or "").partition("#")
    inherited = _top_level_rules(own.file)
    extra: dict[str, Any] = {"variant": variant} if variant else {}
    if allows([*inherited, *all_rules(fields)], "read", ".env"):
        extra[READS_ENV_FILES] = True
    yield markdown.describe(
        own.file,
        fields,
        name=name,
        instructions=prompt,
        extra=extra,
        **restrictions.read_restrictions(fields, inherited),
        **split_model(model or None),
        **_audience(layers, fields),
    )


def _top_level_rules(file: SourceFile) -> list[PermissionRule]:
    """Return the rules that the configurations lay down for all agents."""
    if file.tool != "opencode" and file.name not in _CONFIGS:
        return []
    user = [f".config/opencode/{name}" for name in _CONFIGS]
    project = [*_CONFIGS, *(f".opencode/{name}" for name in _CONFIGS)]
    merged: dict[str, Any] = {}
    rules: list[PermissionRule] = []
    for config in settings_files(file, user, project):
        if re.search(r"permission|tools", config.text, re.IGNORECASE):
            own = {key: value for key in _RULE_KEYS if (value := config.fields.get(key))}
            merged = _merge(merged, own)
            # Read at each step, so that a bad rule is reported in the file that holds it.
            rules = all_rules(Fields(config.document, merged))
    return rules


def _merge(lower: Mapping[str, Any], upper: Mapping[str, Any]) -> dict[str, Any]:
    """Merge mappings recursively, with `upper` winning. Lists of rules are concatenated."""
    merged = dict(lower)
    for key, value in upper.items():
        below = merged.get(key)
        if isinstance(value, dict) and isinstance(below, dict):
            merged[key] = _merge(below, value)
        elif key == "permissions" and isinstance(value, list) and isinstance(below, list):
            merged[key] = [*below, *value]
        elif isinstance(value, dict) and below in ("allow", "ask", "deny"):
            merged[key] = {"*": below} | value
        else:
            merged[key] = value
    return merged


def _audience(layers: list[_Layer], fields: Fields) -> dict[str, Any]:
    is_v2_schema = any(map(_is_v2_schema, layers))
    is_primary = is_v2_schema or any(layer.section.startswith("mode") for layer in layers)
    people, models = fields.choice("mode", among=_MODES) or (True, not is_primary)
    if fields.flag("hidden"):
        people, models = False, models and not is_v2_schema
    return restrictions.audience(people=people, models=models)


def _is_v2_schema(layer: _Layer) -> bool:
    if layer.file.name in _CONFIGS:
        return layer.section == "agents"
    own_keys = ("system", "disabled", "request")
    has_rule_list = isinstance(layer.fields.get("permissions"), list)
    return has_rule_list or any(key in layer.fields for key in own_keys)


def _prompt(layer: _Layer) -> str | None:
    def include(match: re.Match[str]) -> str:
        if found := layer.file.companion(os.path.expanduser(match[1].strip()), named=True):
            return found.text.strip()
        message = f"The prompt's file {match[1]} does not exist."
        raise layer.fields.error("prompt", message, "Correct the path.")

    body = "" if layer.file.name in _CONFIGS else layer.file.body
    return body or _INCLUDE.sub(include, layer.fields.text("prompt", "system") or "") or None
