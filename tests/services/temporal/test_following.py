"""Following a run, when the server refuses a long poll because the history changed its branch."""

import asyncio
from itertools import chain, cycle, repeat

import pytest
from temporalio.api.common.v1 import GrpcStatus
from temporalio.service import RPCError, RPCStatusCode, WorkflowService

from callboard import OperationError, Workflow, agent

pytestmark = pytest.mark.service

MESSAGE = (
    "Current and request branch tokens, or current and request versioned transitions, don't match."
)
DETAIL = "type.googleapis.com/temporal.server.api.errordetails.v1.CurrentBranchChangedFailure"
FLOW = Workflow(id="w", steps=[{"id": name, "agent": "work"} for name in "abc"])


@pytest.fixture
def board_that_is_refused(make_board, employ, monkeypatch):
    """A real server refuses only in a rare race, so its answer is put in place of some pages."""

    def make(refusals):
        fetch, refused = WorkflowService.get_workflow_execution_history, asyncio.Event()

        async def refusing(service, request, **options):
            if request.wait_new_event and request.next_page_token and next(refusals):
                refused.set()
                status = GrpcStatus(details=[{"type_url": DETAIL}]).SerializeToString()
                raise RPCError(MESSAGE, RPCStatusCode.INVALID_ARGUMENT, status)
            return await fetch(service, request, **options)

        @agent
        async def work() -> str:
            await refused.wait()
            return "done"

        monkeypatch.setattr(WorkflowService, "get_workflow_execution_history", refusing)
        employ(board := make_board(work, engine="temporal"))
        return board

    return make


async def test_a_refusal_that_passes_loses_and_repeats_nothing(board_that_is_refused):
    board = board_that_is_refused(chain([True], cycle([True, False])))

    run = await board.run_workflow(FLOW, run_id="r")

    assert [(step.id, step.output) for step in run.steps] == [(name, "done") for name in "abc"]
    assert run.to_json() == (await board.runs.get("r")).to_json()


async def test_a_refusal_that_lasts_is_reported(board_that_is_refused):
    board = board_that_is_refused(repeat(True))

    with pytest.raises(OperationError, match="branch tokens") as raised:
        await board.run_workflow(FLOW, run_id="r")

    assert "runs resume" in raised.value.fix
