"""The VS Code extension, a client of the server's HTTP API, and the command that packs it."""

from callboard import Command, hookimpl


@hookimpl
def callboard_commands() -> list[Command]:
    """Add `vscode`."""
    summary = "Write the VS Code extension as a VSIX file."
    return [Command("vscode", summary, "callboard_vscode.command:command")]
