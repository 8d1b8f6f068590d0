"""`/agents`: every agent, for management, and the routes that edit them."""

import os
from datetime import UTC, datetime
from typing import Annotated, Any, Literal
from urllib.parse import quote

from fastapi import Depends, Header, Request, Response
from pydantic import Field, StringConstraints, model_validator

from callboard import Agent, PermissionDeniedError, ValidationError
from callboard.names import fold, slug
from callboard_server.api import shapes
from callboard_server.api.routing import CatalogPage, TheCaller, TheGateway, Viewer, router
from callboard_server.caller import Caller
from callboard_server.directory import disclosed
from callboard_server.editing.editor import Editor
from callboard_server.editing.fields import REMOVABLE, fields_of, revision_of, servers_of
from callboard_server.errors import FieldError

routes = router("management", "/agents")

Status = Literal["active", "inactive"]
Label = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=200, pattern=r"^[^,\x00-\x1f]+$")
]
Name = Annotated[str, StringConstraints(pattern=r"^\w[\w.:-]*$", max_length=200)]
Line = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[^\x00-\x1f]+$")]
_EXECUTABLE = frozenset({"command", "script", "scriptfile", "hooks"})
_TOLD = frozenset(
    {"id", "source", "format", "path", "shadowed_by", "created_at", "modified_at"}
    | {"reference", "editable", "deletable"}
)
"""What an answer tells, and no request sets."""


class AgentChanges(shapes.Body):
    """The keys to change. Those that are left out stay as they are."""

    name: str = ""
    description: str | None = None
    system_prompt: str | None = None
    visibility: Literal["public", "internal", "all"] = "all"
    """It replaces the tags `external` and `internal`."""
    tags: list[Label] = []
    status: Status = "active"
    priority: int = Field(default=50, ge=-1_000_000, le=1_000_000)
    capabilities: list[Label] = []
    languages: list[Label] = []
    examples: list[Line] = []
    model: Line | None = None
    tools: list[Line] | None = None
    skills: list[Name] | None = None
    mcp_servers: dict[Name, dict[str, Any]] | None = None
    """Each is `{}`, or what the file already says of it."""
    type: Literal["autonomous", "procedural"] = "autonomous"
    """It cannot be changed, and neither can the schemas."""
    parameters_schema: dict[str, Any] | None = None
    output_schema: dict[str, Any] | None = None

    @model_validator(mode="before")
    @classmethod
    def _only_what_is_meant(cls, data: Any) -> Any:
        """Clients send back what they were told, and null for a key that they do not use."""
        if not isinstance(data, dict):
            return data
        meant = {
            key: value
            for key, value in data.items()
            if key not in _TOLD and (value is not None or key in REMOVABLE)
        }
        for key in meant:
            if fold(key) in _EXECUTABLE:
                message = f"A request cannot set '{key}', which the server would start."
                raise PermissionDeniedError(message, fix="Edit the file by hand.")
        return meant

    def given(self) -> dict[str, Any]:
        """Return what the request sets, but for the name."""
        return self.model_dump(exclude_unset=True, exclude={"name"})


class NewAgent(AgentChanges):
    """An agent to write to the project's `agents/`."""

    name: str
    description: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class NewStatus(shapes.Body):
    """Switches an agent on or off."""

    status: Status


async def _editor(request: Request) -> Editor:
    editor: Editor = request.app.state.editor
    return editor


async def _revisions(
    if_match: Annotated[str, Header(description="The ETag of the agent as it was read.")] = "*",
) -> list[str]:
    tags = [each.strip().removeprefix("W/").strip('"') for each in if_match.split(",")]
    return [] if "*" in tags else tags


TheEditor = Annotated[Editor, Depends(_editor)]
Revisions = Annotated[list[str], Depends(_revisions)]


@routes.get("", response_model=list[shapes.Blueprint])
def list_blueprints(gateway: TheGateway, caller: Viewer, page: CatalogPage) -> Any:
    """List the active agents of a context, or with no context every agent."""
    return [
        _blueprint(caller, each) for each in page.of(gateway.directory.agents(caller, all=True))
    ]


@routes.post("", response_model=shapes.Blueprint, status_code=201)
def create_blueprint(
    editor: TheEditor, caller: TheCaller, body: NewAgent, request: Request, response: Response
) -> Any:
    """Create an agent."""
    agent = editor.create(caller, body.name, body.given())
    response.headers["Location"] = f"{request.url.path}/{quote(agent.id, safe=':')}"
    return _opened(editor, caller, agent, response)


@routes.patch("/{name:path}/status", response_model=shapes.Blueprint)
def set_blueprint_status(
    editor: TheEditor,
    caller: TheCaller,
    name: str,
    body: NewStatus,
    revisions: Revisions,
    response: Response,
) -> Any:
    """Switch an agent on or off."""
    agent = editor.update(caller, name, body.model_dump(), revisions)
    return _opened(editor, caller, agent, response)


@routes.get("/{name:path}", response_model=shapes.Blueprint)
def show_blueprint(
    gateway: TheGateway, editor: TheEditor, caller: TheCaller, name: str, response: Response
) -> Any:
    """Return an agent, the keys of it that can be edited, and its ETag."""
    return _opened(editor, caller, gateway.directory.agent(caller, name), response)


@routes.patch("/{name:path}", response_model=shapes.Blueprint)
def update_blueprint(
    gateway: TheGateway,
    editor: TheEditor,
    caller: TheCaller,
    name: str,
    body: AgentChanges,
    revisions: Revisions,
    response: Response,
) -> Any:
    """Change an agent: its file if that is the project's own, and otherwise the overlay."""
    if body.name and slug(body.name) != slug(gateway.directory.agent(caller, name).name):
        fix = "Create one with the new name, and delete this one."
        message = "An agent cannot be renamed, as others call it by name."
        raise FieldError("name", ValidationError(message, fix=fix))
    return _opened(editor, caller, editor.update(caller, name, body.given(), revisions), response)


@routes.delete("/{name:path}", status_code=204)
def delete_blueprint(editor: TheEditor, caller: TheCaller, name: str, revisions: Revisions) -> None:
    """Delete an agent's file."""
    editor.delete(caller, name, revisions)


def _opened(editor: Editor, caller: Caller, agent: Agent, response: Response) -> dict[str, Any]:
    response.headers["ETag"] = f'"{revision_of(agent)}"'
    can = {"editable": sorted(editor.editable(agent)), "deletable": editor.deletable(agent)}
    return _blueprint(caller, agent) | can


def _blueprint(caller: Caller, agent: Agent) -> dict[str, Any]:
    keys = "id", "name", "source", "format", "path", "shadowed_by", "reference"
    place = {key: getattr(agent, key) for key in keys}
    fields = fields_of(agent) | {"mcp_servers": servers_of(disclosed(caller, agent))}
    return place | fields | _times(agent.path)


def _times(path: str | None) -> dict[str, str | None]:
    try:
        stat = os.stat(path or "")
    except OSError:
        return {"created_at": None, "modified_at": None}
    created = getattr(stat, "st_birthtime", min(stat.st_ctime, stat.st_mtime))
    times = {"created_at": created, "modified_at": stat.st_mtime}
    return {key: datetime.fromtimestamp(time, UTC).isoformat() for key, time in times.items()}
