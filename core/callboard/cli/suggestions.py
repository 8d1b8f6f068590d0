"""Points from a selection to the workflows that would do the whole task."""

from __future__ import annotations

import shlex
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from callboard.cli.terminal import Terminal
    from callboard.selection.choice import Choice

_MAX_REPEATED_CHARS = 80


def suggest_workflows(terminal: Terminal, choice: Choice) -> None:
    """Print the command that gives the task to each of the choice's workflows."""
    task = choice.query.task or ""
    shown = task if len(task) <= _MAX_REPEATED_CHARS and task.isprintable() else "TASK"
    for name in choice.workflows:
        terminal.say("note: A workflow may suit this task better than one agent:", "cyan")
        terminal.say(f"  {shlex.join(['callboard', 'workflow', 'run', name, shown])}", "cyan")
