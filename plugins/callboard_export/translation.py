"""Turns an agent into the text of its copy for one target, and lists what that loses."""

from __future__ import annotations

import hashlib
import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from callboard import (
    Agent,
    AgentCopy,
    AgentWriter,
    Callboard,
    CallboardError,
    Dialect,
    Loss,
    OperationError,
)
from callboard.names import find_secrets, fold, slug
from callboard.reading import Document
from callboard_contracts.skills import has_files, is_skill
from callboard_contracts.tool_access import TOOL_ACCESS, Patterns, ToolAccess
from callboard_export.copies import takes_files
from callboard_export.narrowing import Narrowing, is_unrestricted
from callboard_support.permission_rules import READS_ENV_FILES

LEFT_OUT = "It is left out."
"""The message for a key that is simply not written. The report puts all those on one line."""
_MAX_NAME_CHARS = 64
# Windows has no files of these names, and a README is no agent.
_RESERVED_NAME = re.compile(r"con|prn|aux|nul|(com|lpt)\d|readme")
_ALREADY_READ = ("agents", "hidden", READS_ENV_FILES)
"""Keys of `extra` that only repeat the agent's delegates, audience and restrictions."""
_RULE_KEYS = ("permission", "permissions")
_GUARDING_HOOK = re.compile(r"(?i)pre_?tool_?use|before_?tool|permission_?request")
_LABELS = ("capabilities", "languages", "input_schema", "output_schema")


def exported_name(own: str) -> str:
    """Return a name that every tool and file system accepts."""
    letters = "".join(c for c in unicodedata.normalize("NFKD", own) if not unicodedata.combining(c))
    name = "-".join(re.findall(r"[a-z0-9]+", letters.lower()))
    if (
        not name
        or len(name) > _MAX_NAME_CHARS
        or any(c.isalnum() and not c.isascii() for c in letters)
    ):
        suffix = hashlib.sha256(own.encode(errors="replace")).hexdigest()[:8]
        name = f"{name[: _MAX_NAME_CHARS - 9].rstrip('-') or 'agent'}-{suffix}"
    return f"{name}-agent" if _RESERVED_NAME.fullmatch(name) else name


class Translator:
    """Translates the agents of one board."""

    def __init__(self, board: Callboard) -> None:
        self._board = board
        self._service = board.service(TOOL_ACCESS)
        self._access: dict[Agent, ToolAccess] = {}
        aliases = board.environment.options("models").get("aliases")
        pairs = aliases.items() if isinstance(aliases, Mapping) else ()
        self._aliases = {alias.lower(): str(model) for alias, model in pairs}

    def translate(self, agent: Agent, writer: AgentWriter) -> tuple[str, list[Loss]]:
        """Return the copy's text and its losses.

        Raises:
            CallboardError: The agent's settings are invalid, or the writer failed.
        """
        if is_skill(agent) and takes_files(writer):
            agent = self._with_own_allowed_tools(agent)
        if agent not in self._access:
            self._access[agent] = self._with_exported_delegates(agent, self._service.of(agent))
        try:
            copy = self._copy(agent, self._access[agent], writer)
            text = re.sub(r"\r\n?", "\n", writer.write(copy))
            text.encode()  # Half a surrogate pair must fail here, before anything is written.
        except Exception as error:
            message = f"The writer {writer.name} failed: {str(error).rstrip('.')}."
            raise OperationError(message, fix=getattr(error, "fix", None)) from error
        losses = [*copy.losses, *_differences(copy, writer), *_keys_left_out(copy, writer)]
        return text, [*dict.fromkeys(losses)]

    def is_safe(self, agent: Agent, writer: AgentWriter) -> bool:
        """Say whether a writer can copy an agent without `--allow-loss`."""
        try:
            return all(loss.kind != "unsafe" for loss in self.translate(agent, writer)[1])
        except CallboardError:
            return False

    def _with_own_allowed_tools(self, skill: Agent) -> Agent:
        """Hand a skill's `allowed-tools` on as it is, if that is its only restriction.

        The copy then means to each reader what its origin does.
        """
        unrestricted = skill.replace(tools=None)
        if not (skill.tools and is_unrestricted(unrestricted, self._service.of(unrestricted))):
            return skill
        header = _header(skill)
        if not (own := header.get("allowedtools")) or {"tools", *_RULE_KEYS} & header.keys():
            return skill
        text = own if isinstance(own, str) else " ".join(skill.tools)
        return unrestricted.replace(extra={**skill.extra, "allowed-tools": text})

    def _copy(self, agent: Agent, access: ToolAccess, writer: AgentWriter) -> AgentCopy:
        restrictions = Narrowing(agent, access, writer, self._service).restrictions()
        # Readers count an agent's delegates among its handoffs.
        delegates = () if "handoffs" in agent.extra else agent.delegates or ()
        handoffs = {n: self._name_of(n, agent) for n in agent.handoffs if n not in delegates}
        return AgentCopy(
            origin=agent,
            project=self._board.environment.project,
            name=exported_name(agent.slug),
            description=agent.description or agent.name,
            instructions=(agent.instructions or "").strip(),
            model=self._model(agent, writer),
            mcp_servers=dict(_servers(access, writer, restrictions.losses)),
            handoffs=handoffs,
            extra={key: value for key, value in agent.extra.items() if key not in _ALREADY_READ},
            **vars(restrictions),
        )

    def _with_exported_delegates(self, agent: Agent, access: ToolAccess) -> ToolAccess:
        if not (patterns := access.built_in.get("delegate")):
            return access
        allowed = patterns.allowed and [self._name_of(name, agent) for name in patterns.allowed]
        denied = [
            self._name_of(name.rpartition(":")[2] if "*" in name else name, agent)
            for name in patterns.denied
        ]
        return replace(access, built_in={**access.built_in, "delegate": Patterns(allowed, denied)})

    def _name_of(self, name: str, near: Agent) -> str:
        """Return the name that another agent has among the copies. A glob stays as it is."""
        if {*"*?["} & {*name}:
            return name
        found = self._board.catalog.matches(name, near.source)
        return exported_name(found[0].slug if found else name.rpartition(":")[2])

    def _model(self, agent: Agent, writer: AgentWriter) -> str | None:
        if not (agent.model and writer.model):
            return None
        own = f"{agent.provider}:{agent.model}" if agent.provider else agent.model
        names = filter(None, [own, self._aliases.get(agent.model.lower())])
        return next(filter(None, map(writer.model, names)), None)


def _header(skill: Agent) -> dict[str, Any]:
    """Return a skill's header by folded keys, or nothing if it is not plain YAML."""
    import yaml

    try:
        header = next(yaml.safe_load_all(Document.open(skill.path or "").text))
        return {fold(key): value for key, value in header.items()}
    except (yaml.YAMLError, AttributeError, ValueError):
        return {}


def _servers(
    access: ToolAccess, writer: AgentWriter, losses: list[Loss]
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield the servers whose tools the copy may use, each with the names of those tools."""
    for name, server in access.servers.items():
        tools = [each.tool for each in access.mcp_tools if each.server == name]
        if not tools:
            message = f"The server {name} is left out, as its tools cannot be restricted."
            losses.append(Loss("mcp_servers", message, "narrowed"))
        elif "mcp_servers" not in writer.keys:
            message = f"Set up the server {name} in the tool's own settings."
            losses.append(Loss("mcp_servers", message))
        else:
            yield name, {**_without_secrets(name, server, losses), "tools": tools}


def _without_secrets(name: str, server: Mapping[str, Any], losses: list[Loss]) -> dict[str, Any]:
    """Put a variable in the place of each secret that is written out."""
    variables: dict[str, str] = {}

    def hidden(value: Any, key: str, secrets: list[str]) -> Any:
        if isinstance(value, Mapping):
            prefix = "" if key == "env" else f"{name}_"
            return {k: hidden(v, f"{prefix}{k}", find_secrets({k: v})) for k, v in value.items()}
        if not isinstance(value, str):
            return [hidden(each, key, secrets) for each in value]
        for secret in sorted((each for each in secrets if each in value), key=len, reverse=True):
            variable = re.sub(r"\W", "_", key.upper(), flags=re.ASCII)
            while variables.setdefault(variable, secret) != secret:
                variable += "_2"
            if default := re.search(rf"\$\{{(\w+):-{re.escape(secret)}\}}", value):
                value = value.replace(default[0], f"${{{default[1]}}}")
            value = value.replace(secret, f"${{{variable}}}")
        return value

    result = {
        key: hidden(value, key if key == "env" else f"{name}_secret", find_secrets(value))
        for key, value in server.items()
    }
    if variables:
        message = f"A secret of the server {name} is not copied. Set {', '.join(variables)}."
        losses.append(Loss("mcp_servers", message))
    return result


def _differences(copy: AgentCopy, writer: AgentWriter) -> Iterator[Loss]:
    """Yield a loss for each part of the origin that the target will treat in another way."""
    agent, target, dialect = copy.origin, writer.name, Dialect.of(copy.origin)
    if {copy.name} != {agent.slug, slug(agent.name)}:
        yield Loss("name", f"It is called {copy.name}.")
    if not agent.description:
        yield Loss("description", "It has none, so its name stands in.")
    if agent.model and not copy.model:
        yield Loss("model", f"{target} has no model known as {agent.model}, and uses its default.")
    if "{" in copy.instructions and dialect.render_prompt is not Dialect().render_prompt:
        yield Loss("instructions", f"{target} does not fill the placeholders of {agent.format}.")
    if is_skill(agent) and not takes_files(writer):
        if "$ARGUMENTS" in copy.instructions:
            yield Loss("instructions", f"{target} does not fill $ARGUMENTS.")
        if has_files(agent):
            yield Loss("files", "It is written as an agent, so without the skill's other files.")
    if dialect.unreadable_files(agent) and agent.format != target:
        yield Loss(
            "tools", f"{agent.format} hides files such as .env by default; {target} may not."
        )


def _keys_left_out(copy: AgentCopy, writer: AgentWriter) -> Iterator[Loss]:
    """Yield a loss for each key that the writer did not write."""
    agent, target = copy.origin, writer.name
    held = {
        "audience": len(agent.audience) == 1,
        "handoffs": bool(copy.handoffs),
        "temperature": agent.temperature is not None,
    }
    keys = [key for key, is_set in held.items() if is_set and key not in writer.keys]
    keys += [key for key in _LABELS if getattr(agent, key)]
    keys += ["tags"] * any(tag.lower() not in agent.audience for tag in agent.tags)
    keys += ["priority"] * (agent.priority != Agent(name="any").priority)
    for key in (*keys, *copy.extra):
        if fold(key) == "hooks" and _GUARDING_HOOK.search(str(copy.extra[key])):
            yield Loss(key, "Its hooks may block tool calls, and are never copied.", "unsafe")
        elif key == "allowed-tools" and is_skill(agent) and takes_files(writer):
            yield Loss(key, "Its allowed-tools cannot be kept.", "unsafe")
        elif key == "audience":
            yield Loss(key, f"{target} offers it to both people and models.")
        elif fold(key) in _RULE_KEYS:
            if "'ask'" in repr(copy.extra[key]):
                yield Loss(key, f"The settings of {target} decide when the user is asked.")
        else:
            yield Loss(key, LEFT_OUT)
