"""Takes secrets, and what differs between machines and runs, out of recorded text."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from callboard import Context
from callboard.names import find_secrets, mask_secrets

_MASK = "***"
_MIN_SECRET_CHARS = 12
"""A shorter value of a variable may be an ordinary word, such as `postgres`."""
_REDACTED_KEY = r"\[\w+_API_KEY\]"
"""What the core leaves of a key in a tool's result, on a machine where that key is set."""
_SECRET_ARGUMENT = re.compile(r"(?i)(password|passphrase|secret|token|api.?key|authorization)$")


class Scrubber:
    """Rewrites the texts in JSON values for one model call."""

    def __init__(self, context: Context) -> None:
        self._locals = {
            "<callboard:project>": str(context.environment.project),
            "<callboard:run>": context.run_id,
        }
        secrets = [
            each for each in find_secrets(dict(os.environ)) if len(each) >= _MIN_SECRET_CHARS
        ]
        longest_first = sorted(secrets, key=len, reverse=True)
        self._secrets = re.compile("|".join([*map(re.escape, longest_first), _REDACTED_KEY]))

    def portable(self, value: Any) -> Any:
        """Put placeholders for the project's folder and the run's id."""

        def replace(text: str) -> str:
            for placeholder, local in self._locals.items():
                if Path(local).name:  # A project at `/` would match every slash.
                    text = re.sub(rf"(?<![\w.-]){re.escape(local)}(?![\w-])", placeholder, text)
            return text.encode(errors="replace").decode()

        return _map_texts(replace, value)

    def localized(self, value: Any) -> Any:
        """Undo `portable`, with this project's folder and this run's id."""
        pattern = re.compile("|".join(self._locals))
        return _map_texts(lambda text: pattern.sub(lambda at: self._locals[at[0]], text), value)

    def masked(self, value: Any) -> Any:
        """Mask the values of secret variables, and whatever else has the form of a secret."""
        value = _map_texts(lambda text: self._secrets.sub(_MASK, text), value)
        return mask_secrets(value, lambda key: bool(_SECRET_ARGUMENT.search(key)))


def _map_texts(change: Callable[[str], str], value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _map_texts(change, item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_map_texts(change, item) for item in value]
    return change(value) if isinstance(value, str) else value
