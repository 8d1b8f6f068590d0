"""`preflight`: what a workflow must know and be allowed before it spends a token."""

from __future__ import annotations

import asyncio

from callboard import Context, names
from callboard_team.files import project_files
from callboard_team.languages import languages_of
from callboard_team.rights import secure

_UNKNOWN = "unknown"
"""No specialist claims this. With no language at all, a `select` would take the first of any."""


async def prepare(context: Context, language: str | None) -> dict[str, str]:
    """Secure the rights to write and to run, and return the language to work in."""
    await secure(context, "This workflow edits the project and runs its tests.", "write", "exec")
    if language and language.strip():
        return {"language": names.language(language)}
    files = await asyncio.to_thread(project_files, context.path(context.environment.project))
    return {"language": next(iter(languages_of(files)), _UNKNOWN)}
