"""Carries a step's text to those who follow its run, in the details of its heartbeats.

Temporal keeps only the latest details, and not in the history. So each has all the text so far.
"""

from __future__ import annotations

import json

from temporalio import activity
from temporalio.client import Client

from callboard_temporal import payloads


class Heartbeat:
    """Sends the heartbeats of one attempt at the current activity."""

    def __init__(self, key: str) -> None:
        self.text: dict[str, list[str]] = {}
        """For `RemoteCall.text`. The agent adds to it from other threads."""
        self.max_bytes = 0
        self._key = key
        self._details: list[bytes] = []
        self._is_full = False

    def send(self) -> None:
        """Send one, with the text so far, or else with the last that was within the limit."""
        if self.text and not self._is_full:
            texts = {writer: "".join(pieces) for writer, pieces in dict(self.text).items()}
            data = payloads.dump({self._key: texts})
            self._is_full = len(data) > self.max_bytes
            self._details = self._details if self._is_full else [data]
        activity.heartbeat(*self._details)


async def text_of(client: Client, workflow: str) -> dict[str, dict[str, str]]:
    """Return the text in the latest heartbeat of each step that is in progress."""
    now = (await client.get_workflow_handle(workflow).describe()).raw_description
    steps: dict[str, dict[str, str]] = {}
    for step in now.pending_activities:
        for data in await client.data_converter.decode(step.heartbeat_details.payloads):
            steps |= json.loads(data)
    return steps
