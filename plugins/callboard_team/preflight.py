"""`preflight`: what a workflow must know and be allowed before it spends a token."""

from __future__ import annotations

import asyncio

from callboard import Context, names
from callboard_team.builds import find_build
from callboard_team.files import project_files
from callboard_team.languages import languages_of
from callboard_team.rights import secure

_UNKNOWN = "unknown"
"""No specialist claims this. With no language at all, a `select` would take the first of any."""


async def preflight(
    context: Context, language: str | None = None, *, builds: bool = False
) -> dict[str, str]:
    """Secure the rights to write and to run, and return the language to work in."""
    await secure(context, "This workflow edits the project and runs its tests.", "write", "exec")
    files = await asyncio.to_thread(project_files, context.path(context.environment.project))
    language = names.language((language or "").strip()) or next(iter(languages_of(files)), _UNKNOWN)
    fixer = context.select(capabilities=["fixing"], language=language).best
    # Another's fixer may know of a build that ours does not.
    if builds and fixer and fixer.source == context.agent.source:
        await find_build(context.environment, files)
    return {"language": language}
