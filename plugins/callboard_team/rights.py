"""Asks for several rights at once, so that a refusal names all that the user must add."""

from __future__ import annotations

from callboard import Context, PermissionDeniedError


async def granted(context: Context, doing: str, *rights: str) -> bool:
    """Say whether the agent has these rights, once a user at a terminal has been asked."""
    try:
        for right in rights:
            await context.permit(right, doing)
    except PermissionDeniedError:
        return False
    return True


async def secure(context: Context, doing: str, *rights: str) -> None:
    """Raise unless the agent has these rights, or its user now gives them."""
    if await granted(context, doing, *rights):
        return
    for ruled_out in sorted({*rights} - context.grant.ceiling):
        context.grant.require(ruled_out)  # No --allow would help, and its error says so.
    lacking = " and ".join(right for right in rights if right not in context.grant.rights)
    fix = f"Start it with --allow {','.join(rights)}."
    raise PermissionDeniedError(f"{doing} The run was not allowed {lacking}.", fix=fix)
