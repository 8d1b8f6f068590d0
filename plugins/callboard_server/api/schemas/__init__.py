"""The API's response models, from which OpenAPI and the TypeScript types are generated.

They describe the same JSON that `--format json` prints.
"""

from callboard_server.api.schemas.agents import (
    AgentDetail,
    BestAgent,
    Blueprint,
    Choice,
    ListedAgent,
    Place,
)
from callboard_server.api.schemas.common import Body, Diagnostics, Json, Problem
from callboard_server.api.schemas.conversations import ConversationDetail, Conversations, Reply
from callboard_server.api.schemas.health import Health
from callboard_server.api.schemas.runs import Document, Markdown, Run, Runs, RunStatus, Usage
from callboard_server.api.schemas.workflows import WorkflowDetail, Workflows

__all__ = [
    "AgentDetail",
    "BestAgent",
    "Blueprint",
    "Body",
    "Choice",
    "ConversationDetail",
    "Conversations",
    "Diagnostics",
    "Document",
    "Health",
    "Json",
    "ListedAgent",
    "Markdown",
    "Place",
    "Problem",
    "Reply",
    "Run",
    "RunStatus",
    "Runs",
    "Usage",
    "WorkflowDetail",
    "Workflows",
]
