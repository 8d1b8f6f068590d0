"""The records through which a plugin adds a target to `callboard export`."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Any, Literal

from callboard.catalog.agent import Agent
from callboard.plugin.manager import Hook

Key = Literal["tools", "denied_tools", "mcp_servers", "audience", "handoffs", "temperature"]


@dataclass(frozen=True)
class Loss:
    """Something that a copy does not keep of its origin.

    Attributes:
        key: The key of the agent that it concerns, such as `tools` or `model`.
        message: What is lost, as a sentence.
        kind: `dropped` if it is only left out, `narrowed` if the copy may do less than its origin,
            and `unsafe` if it may do more or would not work. That refuses the agent, unless the
            user gives `--allow-loss`.
    """

    key: str
    message: str
    kind: Literal["dropped", "narrowed", "unsafe"] = "dropped"


@dataclass(frozen=True, kw_only=True)
class AgentCopy:
    """An agent in a target's own terms, already narrowed to what its writer can express.

    Attributes:
        origin: The agent that is copied.
        project: The project that the copy is for.
        name: At most 64 lower-case letters, digits and single hyphens.
        description: What it does. It is never empty.
        instructions: Its prompt.
        model: The target's name for its model, if there is one.
        tools: The only tools that it may use. None means all but `denied_tools`.
        denied_tools: The tools that it may not use, if `tools` is None.
        allowed_patterns: For some tools, the only patterns that they may be used on.
        denied_patterns: For some tools, the patterns that they may not be used on.
        mcp_servers: Its servers, as in `Agent.mcp_servers`. Each secret is a `${VARIABLE}`.
        handoffs: The agents that it hands off to: the origin's name for each, and the copy's.
        extra: The other keys of its file. Remove those that you write; the rest count as lost.
        losses: What the copy does not keep. Add your own.
    """

    origin: Agent
    project: Path
    name: str
    description: str
    instructions: str
    model: str | None = None
    tools: Sequence[str] | None = None
    denied_tools: Sequence[str] = ()
    allowed_patterns: Mapping[str, Sequence[str]] = field(default_factory=dict)
    denied_patterns: Mapping[str, Sequence[str]] = field(default_factory=dict)
    mcp_servers: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    handoffs: Mapping[str, str] = field(default_factory=dict)
    extra: dict[str, Any] = field(default_factory=dict)
    losses: list[Loss] = field(default_factory=list)


@dataclass(frozen=True)
class AgentWriter:
    """Writes agents in one tool's format.

    It declares what the format can express. `callboard export` narrows, refuses or reports all
    the rest before it calls `write`, so a writer that declares nothing cannot widen a right.

    Attributes:
        name: The value of `--to` that selects it.
        path: Where a copy goes in the project, such as `.acme/agents/{name}.md`. If `{name}` is a
            folder, a skill's own files are copied into it.
        write: Returns the file's text.
        keys: What the file can hold. With `tools` it can list the only tools to use, and with
            `denied_tools` it can take some away.
        tools: Each of the target's tools, and the built-in tools that it amounts to. `mcp` stands
            for the tools of all MCP servers.
        mcp_tool: Takes a server and a tool, which may be `*`, and returns the target's name.
        pattern: Takes a built-in tool, a pattern on it and whether that denies. It returns the
            target's patterns that are at least as strict, or None. An agent's delegates are
            patterns on `delegate`.
        model: Takes `NAME` or `PROVIDER:NAME`, and returns the target's name for it or None.
        comment: How the format writes a comment, for the line that marks a copy as generated.
        skills: The writer for the tool's folder of skills, if it has one. If that writer cannot
            express a skill's restrictions, the skill is written as an agent.
    """

    name: str
    path: str
    write: Callable[[AgentCopy], str]
    _: KW_ONLY
    keys: Collection[Key] = ()
    tools: Mapping[str, Sequence[str]] = field(default_factory=dict)
    mcp_tool: Callable[[str, str], str] | None = None
    pattern: Callable[[str, str, bool], Sequence[str] | None] | None = None
    model: Callable[[str], str | None] | None = None
    comment: str = "# {}"
    skills: AgentWriter | None = None

    def __post_init__(self) -> None:
        path = Path(self.path)
        is_inside = not path.anchor and ".." not in path.parts
        if not is_inside or self.path.count("{name}") != 1 or "{name}" in path.parts[0]:
            raise ValueError(f"{self.path} must be in a folder of the project, with one {{name}}")


AGENT_WRITERS = Hook.of("callboard_agent_writers", AgentWriter)
