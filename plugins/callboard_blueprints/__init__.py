"""Blueprints: a folder with an `agent.json` for each agent, which may run a script."""

from __future__ import annotations

import os

import callboard
from callboard import FileProvider, hookimpl

_FOLDER = ".agent-orchestrator/agents"


@hookimpl
def callboard_catalog_providers() -> list[FileProvider]:
    """Add the format, with the folder that the orchestrator's own variables name."""
    named = os.environ.get("AGENT_ORCHESTRATOR_AGENTS_DIR")
    if not named and (project := os.environ.get("AGENT_ORCHESTRATOR_PROJECT_DIR")):
        named = os.path.join(project, _FOLDER)
    claim, read = f"{__name__}.reader:claim", f"{__name__}.reader:read"
    # Listed as a project path, so that it needs trust if it is outside the project.
    folders = [os.path.abspath(named), _FOLDER] if named else [_FOLDER]
    dialect = f"{__name__}.dialect:DIALECT"
    return [FileProvider("blueprints", (".json", ".md"), claim, read, folders, dialect=dialect)]


@hookimpl
def callboard_runners() -> list[callboard.Runner]:
    """Add the runner of procedural blueprints."""
    return [callboard.Runner("script", f"{__name__}.script:run")]


@hookimpl
def callboard_trust_rules() -> list[callboard.TrustRule]:
    """Have `callboard trust` ask about their scripts."""
    return [callboard.TrustRule("script", f"{__name__}.script:trust_requirements")]
