"""`callboard vscode`."""

from __future__ import annotations

import shlex
from pathlib import Path

import click

from callboard import OperationError
from callboard.commands import Terminal, with_terminal
from callboard_vscode import vsix


@click.command("vscode")
@with_terminal(None)
@click.option(
    "--output",
    "-o",
    default="callboard.vsix",
    type=click.Path(dir_okay=False, path_type=Path),
    show_default=True,
    help="The file to write.",
)
def command(terminal: Terminal, output: Path) -> None:
    """Write the VS Code extension as a VSIX file.

    It shows the agents of a running 'callboard serve', and lets you chat with them.
    """
    package = vsix.build()
    try:
        output.write_bytes(package)
    except OSError as error:
        message = f"Cannot write {output}: {error.strerror}."
        raise OperationError(message, fix="Choose another --output.") from error
    if output.suffix.lower() == ".vsix":
        advice = f"Install it with: code --install-extension {shlex.quote(str(output))}"
    else:
        advice = "VS Code installs it only under a name that ends in .vsix."
    terminal.say(f"Wrote {output}. {advice}")
