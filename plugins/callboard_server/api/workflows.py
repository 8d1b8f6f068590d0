"""Listing and showing workflows."""

from typing import Any

from callboard import Workflow
from callboard_server.api import shapes
from callboard_server.api.routing import CatalogPage, TheCaller, TheGateway, router

routes = router("workflows", "/api/workflows")


@routes.get("", response_model=shapes.Workflows)
def list_workflows(gateway: TheGateway, caller: TheCaller, page: CatalogPage) -> Any:
    """List the workflows of the project and of plugins."""
    found, problems = gateway.directory.workflows(caller)
    return {
        "workflows": [_summary(each) for each in page.of(found)],
        "diagnostics": [each.to_json() for each in problems],
    }


@routes.get("/{name:path}", response_model=shapes.WorkflowDetail)
def show_workflow(gateway: TheGateway, caller: TheCaller, name: str) -> Any:
    """Return the workflow with this name, or this path inside the project, checked."""
    workflow = gateway.directory.workflow(caller, name)
    review = gateway.board.check_workflow(workflow)
    return _summary(workflow) | {
        "input_schema": review.input_schema,
        "definition": workflow.to_json(),
        "graph": review.graph and review.graph.to_json(),
        "diagnostics": [each.to_json() for each in review.diagnostics],
    }


def _summary(workflow: Workflow) -> dict[str, Any]:
    told = {key: getattr(workflow, key) for key in ("name", "description", "input_schema")}
    return {"id": workflow.qualified_id, "path": workflow.origin.path, **told}
