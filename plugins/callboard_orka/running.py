"""The agent `orka:node`, which runs whichever node its local name carries."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from callboard import Context, OperationError, TimedOutError, ValidationError, Workflow
from callboard_orka import answering, fetching, looping, planning, steering
from callboard_orka.nodes import node_in
from callboard_orka.state import Output, State, as_text

Work = Callable[[Any, State], Awaitable[dict[str, Any] | Workflow]]

_WORK: Mapping[str, Work] = {
    "local_llm": answering.answer,
    "openai-answer": answering.answer,
    "openai-binary": answering.answer,
    "openai-classification": answering.answer,
    "duckduckgo": fetching.search,
    "memory": fetching.remember,
    "join": steering.join,
    "router": steering.route,
    "failover": steering.fail_over,
    "failing": steering.fail,
    "loop": looping.end_round,
    "loop_validator": planning.validate,
    "graph-scout": planning.scout,
    "plan_validator": planning.validate,
    "path_executor": planning.execute,
}
_NO_ANSWER = re.compile(r"(none\.?|\[?error\b\]?:.*)?", re.IGNORECASE | re.DOTALL)


async def run(input: Any, context: Context) -> Any:
    """Return the node's stamped output, or the steps of a path."""
    node = node_in(context.agent.extra)
    if node is None or not isinstance(input, dict):
        fix = "Run one with 'callboard workflow run FILE --input input=TEXT'."
        raise ValidationError("This agent runs only as a step of an OrKa file.", fix=fix)
    state = State(input, context)
    if node.type == "answer":
        return steering.final_answer(state)
    work = planning.report_path if "ran" in input else _WORK[node.type]
    try:
        async with asyncio.timeout(node.timeout):
            output = await work(node, state)
    except TimeoutError as error:
        message = f"'{node.id}' did not finish within {node.timeout:g} s."
        raise TimedOutError(message, fix="Raise its timeout.") from error
    if isinstance(output, Workflow):
        return output
    stamped = state.stamped(node, output)
    if input.get("must_answer"):
        said = as_text(Output(stamped).response).strip()
        if _NO_ANSWER.fullmatch(said):
            raise OperationError(f"'{node.id}' had no answer. {said[:200]}".strip())
    return stamped
