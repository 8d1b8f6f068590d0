"""The `Agent` descriptor: the data that listing and selecting need, without any running code."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, Generic, Literal, TypeVar

from callboard import names
from callboard.catalog.redaction import masked
from callboard.errors import ValidationError
from callboard.parsing.labels import AUDIENCES, Audience, Labels, Status

T = TypeVar("T")
Schema = Mapping[str, Any]
Tier = Literal["project", "user", "plugin", "built-in"]

RIGHTS = ("read", "write", "exec", "net")
READ_ONLY_RIGHTS = ("read", "net")
DEFAULT_PRIORITY = 50
_BANDS = ((35, "specialist"), (65, "domain expert"))
"""Upper bounds, halfway between the documented bands of 10 to 30, 40 to 60 and 70 to 90."""
DESCRIBER_ATTRIBUTE = "__callboard_agent__"
"""The attribute in which `@agent` stores the function that builds the descriptor."""

_SUMMARY = (
    *("id", "name", "description", "source", "format", "path", "capabilities", "languages"),
    *("tags", "priority", "status", "examples", "tools", "denied_tools", "read_only"),
    *("provider", "model", "temperature", "shadowed_by"),
)
_DETAIL = (
    *("instructions", "input_schema", "output_schema", "band"),
    *("mcp_servers", "handoffs", "delegates", "extra"),
)


class Lazy(Generic[T]):
    """A field that takes a value, or a function that is called for it on first use."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, agent: object, owner: type | None = None) -> T | None:
        value: T | Callable[[], T | None] | None = vars(agent)[self._name] if agent else None
        if callable(value):
            value = vars(agent)[self._name] = value()
        return value

    def __set__(self, agent: object, value: T | Callable[[], T | None] | None) -> None:
        vars(agent)[self._name] = value


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Agent:
    """What the catalog knows about one agent. Only `name` is required.

    Attributes:
        name: The display name.
        slug: The second half of the id. By default it is derived from the name.
        description: What it does. Selection by task matches against this.
        format: The name of the provider that read it.
        path: The file that defines it.
        line: The line in that file.
        capabilities: What it can do, such as `coding` or `review`.
        languages: The programming languages that it handles. Empty means any.
        tags: Free labels. `internal` and `external` set its audience.
        priority: Lower is more specialised, and is chosen first.
        status: An inactive agent never runs.
        examples: Tasks that it suits, for selection.
        machinery: Whether it is only a part of workflows, which call it by name. It is never
            listed or selected, and a request to the server cannot call it.
        unlisted: Whether it is kept out of selection and of the plain list. A search finds it,
            and anyone may call it by name, unless another agent has that name.
        workflows: The workflows that begin with it. They are suggested when it suits a task.
        tools: The tools that it may use, as its format names them. None means unrestricted.
        denied_tools: The tools that it may not use.
        read_only: Whether it is barred from changing anything.
        mcp_servers: Its own MCP servers, by name.
        handoffs: The agents that its definition names.
        delegates: The only agents that it may delegate to, as names or globs. None means any.
        provider: The model provider that it asks for.
        model: The model that it asks for.
        temperature: The sampling temperature that it asks for.
        extra: The keys of its file that have no field here, as JSON values.
        runner: A runner's name, or an `async (input, context)` function or its import string.
        unavailable: Returns why it cannot run on this machine, or None if it can.
        instructions: Its system prompt, or a function that loads it on first use.
        input_schema: The JSON Schema of its input, or a function that loads it.
        output_schema: The JSON Schema of its output, or a function that loads it.
        source: The first half of the id. The catalog sets it. The fields below are for the
            catalog and for providers to set.
        tier: Who supplies it: the project, the user, a plugin or Callboard itself.
        dialect: The import string of its format's `Dialect`. Read it with `Dialect.of(agent)`.
        shadowed_by: The file of the agent that has the same id and takes precedence.
        rights_of: The function that works out `rights`.
        namespace: The plugin, crew or package that holds it. `namespace:slug` names it too.
        callable_if_named: Whether an agent that names it as a delegate may call it, even if it
            is hidden from models or inactive. An overlay that switches it off clears this.
        secondary: Whether it gives way to any other agent with the same id or short name. It is
            listed and selected as usual.
        path_in_source: For a downloaded source, such as a git repository, the path of its file
            there. Unlike `path`, it is the same on every machine.
        copy_of: For an unedited copy by `callboard export`, its origin's id, and then its file if
            that is in the project.

    Raises:
        ValidationError: The name is empty, or a label has the wrong type.
    """

    name: str
    slug: str = ""
    description: str | None = None
    format: str = "python"
    path: str | None = None
    line: int | None = None

    capabilities: Sequence[str] = ()
    languages: Sequence[str] = ()
    tags: Sequence[str] = ()
    priority: int = DEFAULT_PRIORITY
    status: Status = "active"
    examples: Sequence[str] = ()
    machinery: bool = False
    unlisted: bool = False
    workflows: Sequence[str] = ()

    tools: Sequence[str] | None = None
    denied_tools: Sequence[str] = ()
    read_only: bool = False
    mcp_servers: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    handoffs: Sequence[str] = ()
    delegates: Sequence[str] | None = None

    provider: str | None = None
    model: str | None = None
    temperature: float | None = None
    extra: Mapping[str, Any] = field(default_factory=dict)

    runner: str | Callable[..., Awaitable[Any]] = "model"
    unavailable: Callable[[], str | None] | None = None
    instructions: Lazy[str] = Lazy()
    input_schema: Lazy[Schema] = Lazy()
    output_schema: Lazy[Schema] = Lazy()

    # The catalog and the providers fill these in.
    source: str = ""
    tier: Tier = "plugin"
    dialect: str | None = None
    shadowed_by: str | None = None
    rights_of: Callable[[Agent], Iterable[str]] | None = None
    namespace: str | None = None
    secondary: bool = False
    callable_if_named: bool = False
    path_in_source: str | None = None
    copy_of: Sequence[str] = ()

    def __post_init__(self) -> None:
        _validate(self)
        pairs = [names.split_capability(each) for each in _unique_texts(self.capabilities)]
        languages = [
            *_unique_texts(self.languages),
            *(language for _, language in pairs if language),
        ]
        vars(self).update(
            slug=names.slug(self.slug or self.name),
            description=(self.description or "").strip() or None,
            path=self.path and str(self.path),
            capabilities=_unique_texts(capability for capability, _ in pairs),
            languages=_unique_texts(map(names.language, languages)),
            tools=None if self.tools is None else _unique_texts(self.tools),
            delegates=None if self.delegates is None else _unique_texts(self.delegates),
            **{key: _unique_texts(vars(self)[key]) for key in ("tags", "examples", "denied_tools")},
            handoffs=_unique_texts(self.handoffs),
            workflows=_unique_texts(self.workflows),
        )

    def __repr__(self) -> str:
        return f"<Agent {self.id}>"

    @property
    def id(self) -> str:
        """`source:slug`."""
        return f"{self.source}:{self.slug}"

    @property
    def reference(self) -> str:
        """A name that finds exactly this agent: its id, or `path#slug` if it is shadowed."""
        return f"{self.path}#{self.slug}" if self.shadowed_by and self.path else self.id

    @property
    def band(self) -> str:
        """The word for its priority: specialist, domain expert or generalist."""
        return next((name for most, name in _BANDS if self.priority <= most), "generalist")

    @property
    def audience(self) -> tuple[Audience, ...]:
        """The contexts in which it is visible. With neither tag, it is visible in both."""
        tags = {tag.lower() for tag in self.tags}
        return tuple(each for each in AUDIENCES if each in tags) or AUDIENCES

    @property
    def rights(self) -> tuple[str, ...]:
        """Those of `read`, `write`, `exec` and `net` that its own restrictions leave it.

        For an agent that is code, or that is in no catalog, only `read_only` counts.
        """
        usable = {*self.rights_of(self)} if self.rights_of else RIGHTS
        return tuple(r for r in (READ_ONLY_RIGHTS if self.read_only else RIGHTS) if r in usable)

    def replace(self, **changes: Any) -> Agent:
        """Return a copy with `changes`, which are not validated. Lazy fields stay unloaded."""
        return restore(vars(self) | changes)

    def to_json(self, *, detail: bool = False) -> dict[str, Any]:
        """Return the agent as `list` shows it, or with `detail` as `show` does."""
        data = summary_of(self) | {"rights": [*self.rights]}
        if detail:
            data |= _json_of(self, _DETAIL) | masked(self.mcp_servers, self.extra)
        return data


def summary_of(agent: Agent) -> dict[str, Any]:
    """Return an agent's JSON without `rights`, which take longer to work out than all the rest."""
    return _json_of(agent, _SUMMARY)


def restore(fields: Mapping[str, Any]) -> Agent:
    """Rebuild a descriptor from fields that have already been validated."""
    agent = object.__new__(Agent)
    vars(agent).update(fields)
    return agent


def own_slug(agent: Agent) -> str:
    """Return its slug within its namespace. A clash makes a downloaded agent's slug longer."""
    is_qualified = agent.path_in_source and agent.secondary
    return agent.slug.removeprefix(f"{agent.namespace}-") if is_qualified else agent.slug


def with_labels(agent: Agent, labels: Labels) -> Agent:
    """Return a copy with `labels` applied. Tags are added; `audience` replaces audience tags."""
    changes: dict[str, Any] = dict(labels)
    tags = [*agent.tags, *changes.pop("tags", ())]
    if audience := changes.pop("audience", None):
        tags = [*(tag for tag in tags if tag.lower() not in AUDIENCES), *audience]
    return Agent(**{**vars(agent), **changes, "tags": tags})


def descriptor_of(value: object) -> Agent | None:
    """Return the descriptor that `value` is, or that `@agent` gave it."""
    describe = getattr(value, DESCRIBER_ATTRIBUTE, None)
    descriptor = describe(value) if describe else value
    return descriptor if isinstance(descriptor, Agent) else None


def _json_of(agent: Agent, keys: Sequence[str]) -> dict[str, Any]:
    pairs = zip(keys, attrgetter(*keys)(agent), strict=True)
    return {key: list(value) if isinstance(value, tuple) else value for key, value in pairs}


def _unique_texts(values: Iterable[str]) -> tuple[str, ...]:
    texts = (values,) if isinstance(values, str) else tuple(values)
    if not all(isinstance(value, str) for value in texts):
        raise ValidationError(f"An agent's labels must be texts, not {texts!r}.")
    return tuple(dict.fromkeys(filter(None, texts)))


def _validate(agent: Agent) -> None:
    def refuse(problem: str) -> ValidationError:
        return ValidationError(f"The agent {agent.name!r} {problem}.", path=agent.path)

    if not isinstance(agent.name, str) or not agent.name.strip():
        raise refuse("needs a name")
    if not isinstance(agent.description, str | None):
        raise refuse("needs a text as its description")
    if type(agent.priority) is not int:
        raise refuse(f"needs a whole number as its priority, not {agent.priority!r}")
    if agent.status not in ("active", "inactive"):
        raise refuse(f"must be active or inactive, not {agent.status!r}")
