"""The routes for health and diagnostics."""

from typing import Annotated, Any

from fastapi import Query, Request

from callboard import Callboard, CallboardError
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
async def health(
    facade: FacadeDep,
    caller: CallerDep,
    request: Request,
    models: Annotated[bool, Query(description="Check the models, which can take seconds.")] = True,
) -> Any:
    """Return the counts of agents, problems and runs, the model server, and who is asking."""
    board, catalog = facade.board, facade.catalog
    problems = [d for d in catalog.diagnostics(caller, board.diagnostics) if d.level != "note"]
    bound = {"context": caller.binding.context, "tags": caller.binding.tags}
    return {
        "status": "healthy",
        "version": request.app.version,
        "project": None if caller.binding else str(board.environment.project),
        "agents": len(catalog.agents(caller)),
        "problems": len(problems),
        "runs": {"active": facade.runs.active, "limit": facade.options.max_runs},
        **({"models": await _model_status(board)} if models else {}),
        "caller": {"name": caller.name, "role": caller.role, **bound},
    }


async def _model_status(board: Callboard) -> dict[str, Any] | None:
    """Report a local server that is down as an error only if the default model depends on it."""
    try:
        status = await board.service(MODELS).status()
    except CallboardError:  # The plugin that talks to models may be switched off.
        return None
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
