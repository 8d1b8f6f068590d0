"""Ends a round of a `loop`: scores it, and notes what the next round should know."""

from __future__ import annotations

import asyncio
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from callboard_orka.nodes import CognitiveExtraction, Loop
from callboard_orka.scores import said_by, score_of
from callboard_orka.state import PAST_LOOPS, Output, State
from callboard_orka.templates import now, render


async def end_round(node: Loop, state: State) -> dict[str, Any]:
    """Return the loop's output, as it would be if this round were the last."""
    context, outputs = state.context, state.this_round
    score = score_of(node, outputs)
    if score is None:
        message = f"Round {state.round} of '{node.id}' gave no score, which counts as 0."
        context.emit("handoff:note", message=message)
        score = 0.0
    notes: dict[str, Any] = {"loop_number": state.round, "score": score, "timestamp": now()}
    notes |= _lessons(node.cognitive_extraction, outputs)
    notes |= {key: render(each, state, **notes) for key, each in node.past_loops_metadata.items()}
    past_loops = [*state.past_loops, notes][-PAST_LOOPS:]
    if node.persist_across_runs:
        await asyncio.to_thread(
            context.memory.add, state.loop_namespace, json.dumps(notes), key=context.idempotency_key
        )
    return {
        "input": state.input,
        "result": {id: output.stored for id, output in outputs.items()},
        "loops_completed": state.round,
        "final_score": score,
        "score_threshold": node.score_threshold,
        "threshold_met": score >= node.score_threshold,
        "past_loops": past_loops,
    }


def _lessons(extraction: CognitiveExtraction, outputs: Mapping[str, Output]) -> dict[str, str]:
    """Return what the patterns find. Where they find nothing, a validator's verdict stands in."""
    lessons = {"insights": "", "improvements": "", "mistakes": ""}
    for output in outputs.values():
        if output.stamp["type"].endswith("_validator"):
            lessons["improvements"] = output["rationale"]
            lessons["mistakes"] = ", ".join(output["failed_criteria"])
    for category in extraction.extract_patterns if extraction.enabled else ():
        found = " | ".join(dict.fromkeys(filter(None, _matches(extraction, category, outputs))))
        lessons[category] = found[: extraction.max_length_per_category] or lessons.get(category, "")
    return lessons


def _matches(
    extraction: CognitiveExtraction, category: str, outputs: Mapping[str, Output]
) -> Iterator[str]:
    for id, output in outputs.items():
        if category in extraction.agent_priorities.get(id, [category]):
            for pattern in extraction.extract_patterns[category]:
                for found in re.finditer(pattern, said_by(output), re.IGNORECASE | re.DOTALL):
                    yield " ".join((found[min(1, found.re.groups)] or "").split())
