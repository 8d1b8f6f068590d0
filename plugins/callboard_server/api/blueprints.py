"""`/agents`: every agent, for management, and the routes that edit them."""

import os
from datetime import UTC, datetime
from typing import Annotated, Any, Literal
from urllib.parse import quote

from fastapi import Depends, Header, Request, Response
from pydantic import Field, StringConstraints, model_validator

from callboard import Agent, PermissionDeniedError, ValidationError
from callboard.names import fold, slug
from callboard_server.api import schemas
from callboard_server.api.dependencies import CallerDep, FacadeDep, FilteredCallerDep
from callboard_server.api.pagination import CatalogPage
from callboard_server.api.routing import router
from callboard_server.auth.caller import Caller
from callboard_server.editing.editor import Editor
from callboard_server.editing.fields import REMOVABLE, fields_of, revision_of, servers_of
from callboard_server.errors import FieldError
from callboard_server.facade.catalog import redacted

routes = router("management", "/agents")

Status = Literal["active", "inactive"]
Label = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=200, pattern=r"^[^,\x00-\x1f]+$")
]
Name = Annotated[str, StringConstraints(pattern=r"^\w[\w.:-]*$", max_length=200)]
Line = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[^\x00-\x1f]+$")]
_EXECUTABLE_KEYS = frozenset({"command", "script", "scriptfile", "hooks"})
_READ_ONLY_KEYS = frozenset(
    {"id", "source", "format", "path", "shadowed_by", "created_at", "modified_at"}
    | {"reference", "editable", "locked", "written", "deletable", "undeletable", "deletes"}
)
"""Keys of a response that are ignored in a request."""


class AgentChanges(schemas.Body):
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
    def _drop_ignored_keys(cls, data: Any) -> Any:
        """Drop read-only keys and unused nulls, which clients send back. Reject commands."""
        if not isinstance(data, dict):
            return data
        kept = {
            key: value
            for key, value in data.items()
            if key not in _READ_ONLY_KEYS and (value is not None or key in REMOVABLE)
        }
        for key in kept:
            if fold(key) in _EXECUTABLE_KEYS:
                message = f"A request cannot set '{key}', which the server would start."
                raise PermissionDeniedError(message, fix="Edit the file by hand.")
        return kept

    def given(self) -> dict[str, Any]:
        """Return the fields that the request sets, except the name."""
        return self.model_dump(exclude_unset=True, exclude={"name"})


class NewAgent(AgentChanges):
    """An agent to write to the project's `agents/`."""

    name: str
    description: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class NewStatus(schemas.Body):
    """Switches an agent on or off."""

    status: Status


class Edit:
    """What a route needs to edit an agent and to describe the result."""

    def __init__(self, request: Request, response: Response, caller: CallerDep) -> None:
        self.editor: Editor = request.app.state.editor
        self.caller = caller
        self.response = response

    def result(self, agent: Agent) -> dict[str, Any]:
        """Return an agent with what can be edited, and set the ETag."""
        self.response.headers["ETag"] = f'"{revision_of(agent)}"'
        return _blueprint(self.caller, agent) | self.editor.describe(agent)


async def _revisions(
    if_match: Annotated[str, Header(description="The ETag of the agent as it was read.")] = "*",
) -> list[str]:
    tags = [each.strip().removeprefix("W/").strip('"') for each in if_match.split(",")]
    return [] if "*" in tags else tags


EditDep = Annotated[Edit, Depends()]
Revisions = Annotated[list[str], Depends(_revisions)]


@routes.get("", response_model=list[schemas.Blueprint])
def list_blueprints(facade: FacadeDep, caller: FilteredCallerDep, page: CatalogPage) -> Any:
    """List the active agents of a context, or with no context every agent."""
    agents = [each for each in facade.catalog.agents(caller, all=True) if not each.unlisted]
    return [_blueprint(caller, each) for each in page.of(agents)]


@routes.post("", response_model=schemas.Blueprint, status_code=201)
def create_blueprint(edit: EditDep, body: NewAgent, request: Request) -> Any:
    """Create an agent."""
    agent = edit.editor.create(edit.caller, body.name, body.given())
    edit.response.headers["Location"] = f"{request.url.path}/{quote(agent.id, safe=':')}"
    return edit.result(agent)


@routes.patch("/{name:path}/status", response_model=schemas.Blueprint)
def set_blueprint_status(edit: EditDep, name: str, body: NewStatus, revisions: Revisions) -> Any:
    """Switch an agent on or off."""
    return edit.result(edit.editor.update(edit.caller, name, body.model_dump(), revisions))


@routes.get("/{name:path}", response_model=schemas.Blueprint)
def show_blueprint(facade: FacadeDep, edit: EditDep, name: str) -> Any:
    """Return an agent, the keys of it that can be edited, and its ETag."""
    return edit.result(facade.catalog.agent(edit.caller, name))


@routes.patch("/{name:path}", response_model=schemas.Blueprint)
def update_blueprint(
    facade: FacadeDep, edit: EditDep, name: str, body: AgentChanges, revisions: Revisions
) -> Any:
    """Change an agent: its own keys in its file, and labels there or in the overlay."""
    if body.name and slug(body.name) != slug(facade.catalog.agent(edit.caller, name).name):
        fix = "Create one with the new name, and delete this one."
        message = "An agent cannot be renamed, as others call it by name."
        raise FieldError("name", ValidationError(message, fix=fix))
    return edit.result(edit.editor.update(edit.caller, name, body.given(), revisions))


@routes.delete("/{name:path}", status_code=204)
def delete_blueprint(edit: EditDep, name: str, revisions: Revisions) -> None:
    """Delete what `deletes` lists: an agent's files or entry, and its overlay."""
    edit.editor.delete(edit.caller, name, revisions)


def _blueprint(caller: Caller, agent: Agent) -> dict[str, Any]:
    keys = "id", "name", "source", "format", "path", "shadowed_by", "reference"
    place = {key: getattr(agent, key) for key in keys}
    fields = fields_of(agent) | {"mcp_servers": servers_of(redacted(caller, agent))}
    return place | fields | _times(agent.path)


def _times(path: str | None) -> dict[str, str | None]:
    try:
        stat = os.stat(path or "")
    except OSError:
        return {"created_at": None, "modified_at": None}
    created = getattr(stat, "st_birthtime", min(stat.st_ctime, stat.st_mtime))
    times = {"created_at": created, "modified_at": stat.st_mtime}
    return {key: datetime.fromtimestamp(time, UTC).isoformat() for key, time in times.items()}
