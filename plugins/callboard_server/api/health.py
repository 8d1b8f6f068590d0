"""The routes for health and diagnostics."""

from contextlib import suppress
from typing import Annotated, Any

from fastapi import Query, Request

from callboard import CallboardError
from callboard.services import MODELS
from callboard_server.api import schemas
from callboard_server.api.dependencies import CallerDep, FacadeDep
from callboard_server.api.pagination import CatalogPage
from callboard_server.api.routing import router

routes = router("health")


@routes.head("/health", include_in_schema=False)
@routes.get("/health", openapi_extra={"security": []})
async def liveness() -> dict[str, str]:
    """Say that the server is up. It needs no token."""
    return {"status": "healthy"}


@routes.get("/api/health", response_model=schemas.Health)
async def health(facade: FacadeDep, caller: CallerDep, request: Request) -> Any:
    """Return the counts of agents, problems and runs, the model server, and who is asking."""
    board, catalog, models = facade.board, facade.catalog, None
    with suppress(CallboardError):  # The plugin that talks to models may be switched off.
        models = _for_default_model(await board.service(MODELS).status())
    problems = [d for d in catalog.diagnostics(caller, board.diagnostics) if d.level != "note"]
    bound = {"context": caller.binding.context, "tags": caller.binding.tags}
    return {
        "status": "healthy",
        "version": request.app.version,
        "project": None if caller.binding else str(board.environment.project),
        "agents": len(catalog.agents(caller)),
        "problems": len(problems),
        "runs": {"active": facade.runs.active, "limit": facade.options.max_runs},
        "models": models,
        "caller": {"name": caller.name, "role": caller.role, **bound},
    }


def _for_default_model(status: dict[str, Any]) -> dict[str, Any]:
    """Report a local server that is down as an error only if the default model depends on it."""
    server, default = status["server"], status["default"]
    if default and not default.startswith(f"{server['name']}:"):
        return status | {"server": server | {"error": None}}
    return status | {"error": status["error"] or server["error"]}


@routes.get("/api/diagnostics", response_model=schemas.Diagnostics)
def list_diagnostics(
    facade: FacadeDep,
    caller: CallerDep,
    page: CatalogPage,
    check: Annotated[bool, Query(description="Also lint, as `callboard check` does.")] = False,
) -> Any:
    """List the problems of the settings, the sources and the plugins."""
    found = facade.board.check().diagnostics if check else facade.board.diagnostics
    shown = page.of(facade.catalog.diagnostics(caller, found))
    return {"diagnostics": [each.to_json() for each in shown]}
