"""Public API for plugins that add a subcommand.

Every command uses `with_terminal`, and prints through the `Terminal` that it receives. One that
starts a run adds `with_run_options`, and calls `read_input`, `grant_for`, `drive` and `conclude`.
One that serves or waits handles Ctrl-C with `run_interruptibly` or `interruptible`.
"""

from callboard.cli.execution import conclude, drive, grant_for, read_input, with_run_options
from callboard.cli.interrupts import interruptible, run_interruptibly
from callboard.cli.options import (
    metadata_option,
    with_ask,
    with_engine,
    with_metadata,
    with_terminal,
)
from callboard.cli.terminal import Terminal

__all__ = [
    "Terminal",
    "conclude",
    "drive",
    "grant_for",
    "interruptible",
    "metadata_option",
    "read_input",
    "run_interruptibly",
    "with_ask",
    "with_engine",
    "with_metadata",
    "with_run_options",
    "with_terminal",
]
