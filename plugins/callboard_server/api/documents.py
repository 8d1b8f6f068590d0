"""The routes that give a run's document, and any Markdown, in a form that is safe to draw."""

import asyncio
from typing import Any

from callboard_server import markdown
from callboard_server.api import schemas
from callboard_server.api.dependencies import CallerDep, FacadeDep
from callboard_server.api.routing import router
from callboard_server.facade.documents import document_of

routes = router("documents", "/api")


class Text(schemas.Body):
    """A text in Markdown."""

    text: str


@routes.get("/runs/{run_id}/document", response_model=schemas.Document)
async def show_document(facade: FacadeDep, caller: CallerDep, run_id: str) -> Any:
    """Return the document that the workflow's `output` makes of a successful run."""
    run = await facade.runs.get(caller, run_id)
    text = await asyncio.to_thread(document_of, facade.board, facade.runs, caller, run)
    return {"text": text, "nodes": await asyncio.to_thread(markdown.parse, text or "")}


@routes.post("/markdown", response_model=schemas.Markdown)
def parse_markdown(body: Text) -> Any:
    """Parse Markdown. HTML, links and images stay as they were typed. Nothing is stored."""
    return {"nodes": markdown.parse(body.text)}
