"""Who is asking: their role, what their token binds them to, and what they want to see."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal, get_args

from callboard import Agent, PermissionDeniedError, Query

Role = Literal["read", "run", "manage"]
ROLES: tuple[Role, ...] = get_args(Role)
"""Each may do all that those before it may."""

CONTEXT_HEADER, CONTEXT_VARIABLE = "x-agent-visibility-context", "AGENT_VISIBILITY_CONTEXT"
TAGS_HEADER, TAGS_VARIABLE = "x-agent-tags", "AGENT_TAGS"


@dataclass(frozen=True)
class View:
    """A part of the catalog: the agents of a context that have all of some tags."""

    context: str | None = None
    tags: tuple[str, ...] = ()

    @classmethod
    def of(cls, context: str | None = None, tags: Iterable[str] = ()) -> View:
        """Build a view from what a person would type."""
        query = Query.of(tags=tags, context=(context or "").strip())
        return cls(query.context, query.tags)

    def __bool__(self) -> bool:
        return bool(self.context or self.tags)

    def covers(self, agent: Agent) -> bool:
        """Say whether the agent is in this part."""
        own = {tag.casefold() for tag in agent.tags}
        return self.context in (None, *agent.audience) and own.issuperset(self.tags)


@dataclass(frozen=True)
class Caller:
    """The sender of a request, whatever its protocol."""

    role: Role
    name: str | None = None
    """The name of their token."""
    bound: View = View()
    """All that exists for them. It binds listing, running by name and editing."""
    wanted: View = View()
    """What they asked to see. It narrows listing and selecting, and stops no run."""

    @property
    def context(self) -> str | None:
        """The context that they list and select in. Their token's always wins."""
        return self.bound.context or self.wanted.context

    @property
    def tags(self) -> tuple[str, ...]:
        """The tags that they list and select by."""
        return (*self.bound.tags, *self.wanted.tags)

    @property
    def owner(self) -> str | None:
        """Whose runs and conversations they are confined to. None is everybody's."""
        return (self.name or "") if self.bound else None

    def wanting(self, context: str | None = None, tags: Iterable[str] = ()) -> Caller:
        """Return the caller with this context, if one is given, and these tags too."""
        view = View.of(context or self.wanted.context, [*self.wanted.tags, *tags])
        return replace(self, wanted=view)

    def by_default(self, context: str) -> Caller:
        """Return the caller in a protocol's own context, unless they have one."""
        return self if self.context else self.wanting(context)

    def may(self, role: Role) -> bool:
        """Say whether their role includes `role`."""
        return ROLES.index(self.role) >= ROLES.index(role)

    def require(self, role: Role) -> None:
        """Raise unless their role includes `role`."""
        if not self.may(role):
            raise PermissionDeniedError(
                f"This takes the role '{role}', and the token has '{self.role}'.",
                fix=f"'callboard tokens create NAME --role {role}' makes one that has it.",
            )
