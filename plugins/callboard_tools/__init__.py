"""The built-in tools, and the services `tools`, `sandbox`, `web-search` and `tool-access`."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import callboard
from callboard import Environment, RightsRule, hookimpl


@hookimpl
def callboard_settings() -> list[callboard.Setting]:
    """Declare the keys of `[tools]`."""
    from callboard_tools.options import SETTINGS

    return SETTINGS


@hookimpl
def callboard_services() -> list[callboard.Service]:
    """Register the services. Each is imported on first use."""
    from callboard.services import SANDBOX, TOOLS, WEB_SEARCH
    from callboard_contracts.tool_access import TOOL_ACCESS

    return [
        callboard.Service(TOOLS, f"{__name__}.toolbox:ToolService"),
        callboard.Service(SANDBOX, f"{__name__}.sandbox.service:SandboxService"),
        callboard.Service(WEB_SEARCH, f"{__name__}.web.search:WebSearchService"),
        callboard.Service(TOOL_ACCESS, f"{__name__}.access:AccessService"),
    ]


@hookimpl
def callboard_tools() -> list[Callable[..., object]]:
    """Register the built-in tools."""
    from callboard_tools.builtin import commands, delegation, editing, files, memory, web

    return [
        files.read_file,
        files.list_files,
        files.search_files,
        editing.write_file,
        editing.edit_file,
        commands.run_command,
        web.fetch_url,
        web.search_web,
        memory.remember,
        memory.recall,
        delegation.delegate,
    ]


@hookimpl
def callboard_trust_rules() -> list[callboard.TrustRule]:
    """Have `callboard trust` ask about the MCP servers that the project's agents name."""
    return [callboard.TrustRule("mcp-servers", f"{__name__}.mcp.trust:requirements")]


@hookimpl
def callboard_rights_rules() -> list[RightsRule]:
    """Say that an agent which a model runs has the rights of its tools."""
    return [RightsRule("model", f"{__name__}.rights:of_model_agent")]


@hookimpl
def callboard_catalog_rules(environment: Environment) -> list[callboard.CatalogRule]:
    """Have `callboard check` look for tools that do not exist."""
    from callboard_tools.lint import unknown_tool

    description = "An agent lists a tool that is misspelt or does not exist."
    return [callboard.CatalogRule("unknown-tool", partial(unknown_tool, environment), description)]
