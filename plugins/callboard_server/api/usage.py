"""The route that adds up what runs have used."""

from typing import Annotated, Any

from fastapi import Query

from callboard_server.api import schemas
from callboard_server.api.dependencies import CallerDep, FacadeDep
from callboard_server.api.routing import router

routes = router("usage")


@routes.get("/api/usage", response_model=schemas.Usage)
async def show_usage(
    facade: FacadeDep,
    caller: CallerDep,
    by: Annotated[str, Query(description="`agent`, `model`, `workflow` or `meta.KEY`.")] = "agent",
    since: Annotated[float, Query(ge=0, description="In seconds since the epoch.")] = 0,
) -> Any:
    """Return the tokens and the cost of the runs since a time, as `callboard usage` does."""
    return {"by": by, "rows": await facade.runs.usage(caller, by, since)}
