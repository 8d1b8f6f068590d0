"""What a run has to say, for a document to draw on. Nothing is made up, and nothing is lost."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from callboard.names import fold
from callboard_documents import markup


class Dossier:
    """Hands out each part of a run's output once."""

    def __init__(self, run: Mapping[str, Any]) -> None:
        self._run = run
        output = run["output"]
        self._left = dict(output) if isinstance(output, dict) else output
        self._outputs = [step["output"] for step in reversed(run["steps"])]

    def take(self, *keys: str) -> Any:
        """Return the value of the first such key in the output, else in the latest step's."""
        for output in (self._left, *self._outputs):
            spellings = {fold(key): key for key in output} if isinstance(output, dict) else {}
            for key in filter(None, (spellings.get(fold(each)) for each in keys)):
                return output.pop(key) if output is self._left else output[key]
        return None

    def rest(self) -> Any:
        """Return what has not been taken of the output."""
        return self._left

    def request(self) -> Any:
        """Return what the run was started with: its input, else its first task."""
        request = self._run["input"]
        if isinstance(request, dict) and len(request) == 1:
            (only,) = request.values()
            request = only if isinstance(only, str) and " " in only else request
        tasks = (step["task"] for step in self._run["steps"] if step["task"])
        return next(tasks, None) if markup.is_empty(request) else request

    def head(self, kind: str, status: str) -> str:
        """Write the title, and where the document came from."""
        run = self._run
        title = self.take("title") or run["workflow"]
        facts = {
            "Status": status if run["status"] == "succeeded" else self._shortfall(),
            "Date": f"{datetime.fromtimestamp(run['created'], UTC):%Y-%m-%d}",
            "Source": f"run {run['run_id']} of {run['workflow']}",
        }
        pairs = "\n".join(f"- **{name}**: {markup.line(fact)}" for name, fact in facts.items())
        return markup.joined(markup.heading(f"{kind}: {markup.line(title)}", 1), pairs)

    def _shortfall(self) -> str:
        status, error = self._run["status"], self._run["error"]
        state = "failed" if status == "failed" else f"is {status}"
        return f"Incomplete, as the run {state}" + (f": {error['message']}" if error else "")
