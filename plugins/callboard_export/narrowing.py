"""Fits an agent's restrictions to what a target can express, so that its rights never widen."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from callboard import Agent, AgentWriter, Loss
from callboard_contracts.tool_access import McpTool, Patterns, ToolAccess, ToolAccessService
from callboard_support.builtin_tools import DELEGATE, MEMORY, READ, SHELL, WEB, WRITE

MCP = "mcp"
"""Stands for the tools of all MCP servers, in `AgentWriter.tools`."""
_COMMON_TOOLS = (*READ, *WRITE, *SHELL, *WEB, *DELEGATE)
"""The built-in tools that a target is taken to have. That is all but those for memory."""
_OUTSIDE = "external_directory"


@dataclass
class CopyRestrictions:
    """An agent's restrictions in a target's terms. The fields are those of `AgentCopy`."""

    tools: list[str] | None = None
    denied_tools: list[str] = field(default_factory=list)
    allowed_patterns: dict[str, Sequence[str]] = field(default_factory=dict)
    denied_patterns: dict[str, Sequence[str]] = field(default_factory=dict)
    losses: list[Loss] = field(default_factory=list)


class Narrowing:
    """Works out the restrictions of one agent's copy for one target."""

    def __init__(
        self, agent: Agent, access: ToolAccess, writer: AgentWriter, service: ToolAccessService
    ) -> None:
        self._agent, self._access, self._writer, self._service = agent, access, writer, service
        self._restrictions = CopyRestrictions()
        self._why: dict[str, tuple[str, str]] = {}
        """For each built-in tool that had to go, the key to blame and the reason."""
        self._has_all_mcp = _has_all_mcp(agent, access)

    def restrictions(self) -> CopyRestrictions:
        """Return the copy's restrictions, and what was lost on the way."""
        restrictions, writer = self._restrictions, self._writer
        if is_unrestricted(self._agent, self._access):
            return restrictions
        fitting = self._fitting()
        unfit = [name for name in writer.tools if name not in fitting]
        if "tools" not in writer.keys:
            restrictions.denied_tools = unfit if "denied_tools" in writer.keys else []
            kept = self._without(restrictions.denied_tools)
            self._report_unexpressed(kept, fitting)
        elif self._can_stay_open():
            restrictions.denied_tools = [*unfit, *self._mcp_names(self._access.denied_mcp_tools)]
            restrictions.denied_tools += self._access.denied_other_tools
            kept = self._without(unfit)
        else:
            kept = {tool for name in fitting for tool in writer.tools[name]}
            restrictions.tools = [*self._broadest(fitting), *self._others()]
        self._report_narrowed(kept)
        self._report_confinement(kept)
        return restrictions

    def _fitting(self) -> list[str]:
        """Return the target's tools that give the agent nothing that it lacks."""
        fitting = [name for name, tools in self._writer.tools.items() if self._fits(name, tools)]
        # A command can name a file, so the shell would undo a denial that the target cannot hold.
        held = {tool for name in fitting for tool in self._writer.tools[name]}
        unheld = [
            pattern
            for tools in (READ, WRITE)
            if held.isdisjoint(tools)
            for tool in tools
            for pattern in self._access.built_in.get(tool, Patterns()).denied
        ]
        if unheld:
            self._why["run_command"] = "denied_tools", f"keep commands from {_few(unheld)}"
            fitting = [name for name in fitting if "run_command" not in self._writer.tools[name]]
        if self._agent.read_only:
            self._why["delegate"] = "read_only", "make its delegates read-only"
            fitting = [name for name in fitting if "delegate" not in self._writer.tools[name]]
        for patterns in (self._restrictions.allowed_patterns, self._restrictions.denied_patterns):
            for name in patterns.keys() - fitting:
                del patterns[name]
        return fitting

    def _fits(self, name: str, tools: Sequence[str]) -> bool:
        """Say whether the agent may have a tool of the target's, and record its patterns."""
        own = {t: self._access.built_in[t] for t in tools if t in self._access.built_in}
        if lacking := [t for t in tools if t not in own and not (t == MCP and self._has_all_mcp)]:
            for tool in own:
                self._why.setdefault(tool, ("tools", f"give that without {_few(lacking)}"))
            return False
        allowed: list[str] | None = None
        denied: list[str] = []
        for tool, patterns in own.items():
            key = "delegates" if tool == "delegate" else "tools"
            translated = {p: self._translate(tool, p, denies=True) for p in patterns.denied}
            if failed := [pattern for pattern, result in translated.items() if not result]:
                self._why |= dict.fromkeys(own, ("denied_tools", f"deny only {_few(failed)}"))
                return False
            denied += [each for result in translated.values() for each in result]
            if patterns.allowed is None:
                continue
            translated = {p: self._translate(tool, p, denies=False) for p in patterns.allowed}
            usable = [each for result in translated.values() for each in result]
            allowed = usable if allowed is None else [each for each in allowed if each in usable]
            if not allowed:
                self._why |= dict.fromkeys(own, (key, f"allow only {_few(patterns.allowed)}"))
                return False
            if failed := [pattern for pattern, result in translated.items() if not result]:
                self._lose(key, f"{tool} is not allowed on {_few(failed)}.")
        if allowed:
            self._restrictions.allowed_patterns[name] = [*dict.fromkeys(allowed)]
        if denied:
            self._restrictions.denied_patterns[name] = [*dict.fromkeys(denied)]
        return True

    def _translate(self, tool: str, pattern: str, *, denies: bool) -> Sequence[str]:
        translate = self._writer.pattern
        return (translate and translate(tool, pattern, denies)) or ()

    def _can_stay_open(self) -> bool:
        """Say whether denials can tell all of the restrictions, so that no list is needed."""
        access, writer = self._access, self._writer
        return (
            access.is_open
            and "denied_tools" in writer.keys
            and not self._agent.read_only
            and all(tool in access.built_in for tool in MEMORY)
            and all(
                access.built_in.get(t) == Patterns(None, [])
                for t in self._without(writer.tools) - {MCP}
            )
            and (writer.mcp_tool is not None or not access.denied_mcp_tools)
            and all(map(self._is_native, access.denied_other_tools))
        )

    def _is_native(self, name: str) -> bool:
        """Say whether a name that Callboard does not know can be passed on as it is."""
        return self._agent.format == self._writer.name and not {*"( "} & {*name}

    def _without(self, denied: Iterable[str]) -> set[str]:
        taken = {tool for name in denied for tool in self._writer.tools[name]}
        return {*_COMMON_TOOLS, MCP} - taken

    def _broadest(self, names: Sequence[str]) -> Iterator[str]:
        """Leave out each name that another one includes."""
        tools = {name: {*self._writer.tools[name]} for name in names}
        return (name for name in names if not any(tools[name] < each for each in tools.values()))

    def _others(self) -> list[str]:
        """Return the rest of a closed list: MCP tools, and the target's own names."""
        access = self._access
        names, lost = [], []
        for each in access.mcp_tools:
            plain, spelled = "/".join(each), self._mcp_names([each])
            # A server called `shell` must not come to mean the shell.
            meant = {tool for name in (plain, *spelled) for tool in self._service.meaning(name)}
            if spelled and meant <= access.built_in.keys():
                names += spelled
            else:
                lost.append(plain)
        # An unknown name could be another way to a tool that is denied.
        denials = (self._agent.denied_tools, access.denied_other_tools, access.denied_mcp_tools)
        has_denials = self._agent.read_only or any(denials) or bool(self._why)
        native = [] if has_denials else [*filter(self._is_native, access.other_tools)]
        lost += [name for name in access.other_tools if name not in native]
        lost += [tool for tool in MEMORY if tool in access.built_in and not access.is_open]
        if lost:
            self._lose("tools", f"It does without {_few(lost)}.")
        if access.is_open and not self._agent.read_only:
            self._lose(
                "tools", "It gets only the tools that are listed, and no others of its host."
            )
        return [*dict.fromkeys([*names, *native])]

    def _mcp_names(self, tools: Iterable[McpTool]) -> list[str]:
        name = self._writer.mcp_tool
        return [name(*each) for each in tools] if name else []

    def _report_unexpressed(self, kept: set[str], fitting: Sequence[str]) -> None:
        """Report what a target with no tool list gives the copy, and the origin lacks."""
        name, own = self._writer.name, self._access.built_in
        held = {tool for each in fitting for tool in self._writer.tools[each]}
        gained = [tool for tool in _COMMON_TOOLS if tool in kept and tool not in own]
        gained += ["MCP tools"] * (MCP in kept and not self._has_all_mcp)
        gained = gained or [tool for tool in MEMORY if tool not in own]
        if self._agent.read_only and not kept.isdisjoint((*WRITE, *SHELL)):
            self._unsafe("read_only", f"A file cannot make an agent read-only in {name}.")
        elif gained:
            self._unsafe("tools", f"In {name} it would gain {_few(gained)}.")
        patterned = [t for t in own if t in kept - held and (own[t].allowed or own[t].denied)]
        if patterned:
            key = "delegates" if patterned == ["delegate"] else "tools"
            self._unsafe(key, f"{name} cannot hold {_few(patterned)} to a pattern or a list.")

    def _report_confinement(self, kept: set[str]) -> None:
        """Report OpenCode's denial of other folders, which limits tools without being one."""
        denied = {name.partition("(")[0] for name in self._access.denied_other_tools}
        reaches_files = not kept.isdisjoint((*READ, *WRITE, *SHELL))
        if _OUTSIDE in denied and reaches_files and self._writer.name != "opencode":
            message = f"A file cannot deny {_OUTSIDE} in {self._writer.name}."
            self._unsafe("permission", f"{message} It might reach files outside the project.")

    def _report_narrowed(self, kept: set[str]) -> None:
        by_reason: dict[tuple[str, str], list[str]] = {}
        for tool in (t for t in _COMMON_TOOLS if t in self._access.built_in and t not in kept):
            by_reason.setdefault(self._why.get(tool, ("tools", "offer such a tool")), []).append(
                tool
            )
        for (key, reason), tools in by_reason.items():
            self._lose(key, f"It loses {', '.join(tools)}: {self._writer.name} cannot {reason}.")

    def _lose(self, key: str, message: str) -> None:
        self._restrictions.losses.append(Loss(key, message, "narrowed"))

    def _unsafe(self, key: str, message: str) -> None:
        self._restrictions.losses.append(Loss(key, message, "unsafe"))


def is_unrestricted(agent: Agent, access: ToolAccess) -> bool:
    """Say whether an agent may use every tool on anything."""
    patterns = map(access.built_in.get, (*_COMMON_TOOLS, *MEMORY))
    return _has_all_mcp(agent, access) and all(each == Patterns(None, []) for each in patterns)


def _has_all_mcp(agent: Agent, access: ToolAccess) -> bool:
    is_denied = access.denied_mcp_tools or access.denied_other_tools
    return access.is_open and not (agent.read_only or is_denied)


def _few(names: Iterable[str], most: int = 4) -> str:
    unique = [*dict.fromkeys(names)]
    return ", ".join(unique[:most]) + f" and {len(unique) - most} more" * (len(unique) > most)
