"""For plugins that add a subcommand: the shared options, and the way that results are shown."""

from callboard.cli.options import filters, with_terminal
from callboard.cli.running import conclude, drive, grant_for, read_input, starting
from callboard.cli.terminal import Terminal

__all__ = [
    "Terminal",
    "conclude",
    "drive",
    "filters",
    "grant_for",
    "read_input",
    "starting",
    "with_terminal",
]
