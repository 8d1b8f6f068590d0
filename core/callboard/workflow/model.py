"""The workflow language as pydantic models. Files and Python programs use the same keys."""

from __future__ import annotations

from typing import Annotated, Any, ClassVar, Literal, Self, Unpack, get_args

from pydantic import Field, PrivateAttr, model_validator
from pydantic.alias_generators import to_camel

from callboard.agents.decorator import AgentOptions
from callboard.agents.runners import Expansion
from callboard.catalog.agent import Agent
from callboard.workflow import fields
from callboard.workflow.fields import Id, JsonSchema, Names, OneOrMany, Part, Seconds, Slug
from callboard.workflow.origin import Origin

StepKind = Literal[
    "agent", "select", "workflow", "approval", "wait_for", "parallel", "for_each", "loop", "steps"
]
_KINDS: tuple[StepKind, ...] = get_args(StepKind)[:-1]
"""The kinds that a key of their own marks. `steps` also holds the body of a loop."""
Steps = Annotated[list["Step"], Field(min_length=1), OneOrMany]


class ErrorHandling(Part):
    """What happens after a step fails. A step inherits the keys that it does not set itself."""

    _shorthand: ClassVar = "policy"

    policy: Slug = "stop"
    """`stop`, `continue`, `retry`, `fallback`, or a plugin's policy."""
    max_retries: Annotated[int, Field(ge=0)] = 3
    """How many more attempts `retry` makes after the first."""
    backoff: Seconds = 1.0
    """Seconds to wait before the first retry. The wait doubles each time."""
    fallback_agent: str | None = None
    """The agent that gets the same input under `fallback`, or when the retries run out."""
    ignore_codes: fields.ErrorCodes = []
    """Error codes after which the run continues, whatever the policy."""
    options: dict[str, Any] = {}
    """Settings for a plugin's policy."""


class Select(Part):
    """Selects the agent when the step runs, by these filters and the step's task."""

    _synonyms: ClassVar = {"capabilities": "capability", "tag": "tags"}
    _shorthand: ClassVar = "capability"

    capability: Names = []
    """The capabilities that the agent must have."""
    language: str | None = None
    """The programming language that the agent must work in."""
    tags: Names = []
    """The tags that the agent must have."""
    context: Annotated[Literal["external", "internal"], fields.LowerCase] = "internal"
    """The audience that the agent must be visible to."""
    fallback: bool = True
    """Whether the chat agent answers when no agent matches."""
    judge: bool | None = None
    """Whether a model picks among the first candidates. By default `judge` under `[task]`."""


class Loop(Part):
    """Repeats a step's `steps` until a condition holds."""

    until: str | bool = False
    """An expression, evaluated after each round. The loop ends when it is true."""
    max: Annotated[int, Field(ge=1)] = 10
    """The maximum number of rounds."""


class LocalAgent(Part):
    """An agent that exists only inside the workflow or step that defines it.

    Give either `uses` or `instructions`. The other keys mean what they do for any agent.
    """

    id: Id
    """The name by which steps call it."""
    name: str | None = None
    """A name for display."""
    uses: str | None = None
    """An existing agent to reuse. Its restrictions can be tightened but not lifted."""
    instructions: str | None = None
    """The prompt of a new, model-backed agent."""
    description: str | None = None
    capabilities: Names = []
    languages: Names = []
    tags: Names = []
    examples: list[str] = []
    priority: int = 50
    model: str | None = None
    temperature: float | None = None
    tools: Names | None = None
    denied_tools: Names = []
    read_only: bool = False
    input_schema: JsonSchema | None = None
    output_schema: JsonSchema | None = None
    extra: dict[str, Any] = {}
    """Passed to the agent unchanged, as `context.agent.extra`."""

    @model_validator(mode="after")
    def _check_uses_or_instructions(self) -> Self:
        if (self.uses is None) == (self.instructions is None):
            raise ValueError("an agent needs either 'uses' or 'instructions'")
        if self.uses and (
            fixed := self.model_fields_set & {"tools", "input_schema", "output_schema"}
        ):
            raise ValueError(f"'{min(fixed)}' of an existing agent cannot be changed")
        return self


class Step(Part):
    """One step of a workflow.

    Exactly one of `agent`, `select`, `workflow`, `approval`, `wait_for`, `parallel`, `for_each`
    and `loop` sets its kind. With none of them, it is a group of `steps`.
    """

    _synonyms: ClassVar = {"if": "when", "inputs": "input"}

    id: Id
    """Unique in the workflow. Later steps read the output as `$steps.ID`."""
    name: str | None = None
    description: str | None = None

    agent: str | None = None
    """Call this agent."""
    select: Select | None = None
    """Call the agent that is selected when the step runs."""
    workflow: str | None = None
    """Run another workflow, given by name or by a path relative to this file."""
    approval: str | None = None
    """Wait until a person approves this question."""
    wait_for: Annotated[str, Field(min_length=1)] | None = None
    """Wait until data is sent to the run under this name. The data is the output."""
    parallel: Steps | None = None
    """Run these steps concurrently. The output maps each one's id to its output."""
    for_each: str | list[Any] | None = None
    """Run `steps` for each item of a list, or of a reference or expression that gives one."""
    loop: Loop | None = None
    """Run `steps` repeatedly. The output has `rounds`, `met` and `result`."""
    steps: Steps | None = None
    """Steps that run in order: the body of a `for_each`, a `loop` or a group."""

    as_: str = Field(
        default="item", validation_alias="as", serialization_alias="as", pattern=r"^\w+$"
    )
    """The variable that holds the current `for_each` item."""
    concurrency: Annotated[int, Field(ge=1)] | None = None
    """How many items or branches run at once: by default one item, and every branch."""
    schema_: JsonSchema | None = Field(
        default=None, validation_alias="schema", serialization_alias="schema"
    )
    """The JSON Schema that the data for `wait_for` must fit."""
    message: str | None = None
    """What people see while `wait_for` waits. It may be a template."""
    agents: Annotated[list[LocalAgent], OneOrMany] = []
    """Agents that are visible only inside this step."""

    input: Any = None
    """May contain `$references` and `{{ templates }}`. By default, the previous step's output."""
    task: str | None = None
    """What the agent should do, in words. It may be a template."""
    reason: str | None = None
    """Why the work is handed to this agent. It is recorded with the handoff."""
    from_: str | None = Field(default=None, validation_alias="from", serialization_alias="from")
    """A note for readers. It has no effect: the order of the steps decides who hands over."""
    when: str | bool = True
    """An expression. If it is false, the step is skipped and passes its input on."""
    timeout: Annotated[Seconds, Field(gt=0)] | None = None
    """The time limit, in seconds or as a duration such as `30s`, `5m` or `2d`."""
    error_handling: ErrorHandling | None = None
    """Overrides the inherited error handling, for this step and those inside it."""
    fallback_agent: str | None = None
    """Shorthand for `error_handling.fallback_agent`."""
    ignore_codes: Names | None = None
    """Shorthand for `error_handling.ignore_codes`."""

    @property
    def kind(self) -> StepKind:
        """The step's kind, named after the key that sets it."""
        for kind in _KINDS:
            if getattr(self, kind) is not None:
                return kind
        return "steps"

    @property
    def handling(self) -> ErrorHandling | None:
        """The step's own `error_handling` merged with its shorthands, or None if it sets none."""
        if self.fallback_agent is None and self.ignore_codes is None:
            return self.error_handling
        own = self.error_handling.model_dump(exclude_unset=True) if self.error_handling else {}
        short = {"fallback_agent": self.fallback_agent, "ignore_codes": self.ignore_codes}
        return ErrorHandling.model_validate(short | own)

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        kinds, given = [k for k in _KINDS if getattr(self, k) is not None], self.model_fields_set
        if len(kinds) > 1:
            repeats = kinds[1] in ("for_each", "loop")
            way = f"; put '{kinds[0]}' in a step of its own, under 'steps'" if repeats else ""
            raise ValueError(f"a step cannot have both '{kinds[0]}' and '{kinds[1]}'{way}")
        if not kinds and self.steps is None:
            raise ValueError(f"a step needs one of {', '.join(_KINDS)} or steps")
        kind = self.kind
        if kind in ("for_each", "loop") and self.steps is None:
            raise ValueError(f"'{kind}' needs 'steps'")
        for key, allowed in _ONLY_FOR.items():
            if key in given and kind not in allowed:
                raise ValueError(f"'{key.rstrip('_')}' does not apply to a step with '{kind}'")
        for code in self.ignore_codes or ():
            fields.check_error_code(code)
        return self


_ONLY_FOR = {
    "steps": ("for_each", "loop", "steps"),
    "as_": ("for_each",),
    "concurrency": ("for_each", "parallel"),
    "task": ("agent", "select", "workflow"),
    "schema_": ("wait_for",),
    "message": ("wait_for",),
    "timeout": ("agent", "select", "workflow", "wait_for", "parallel", "for_each", "loop", "steps"),
}


class Output(Part):
    """The renderers that turn a successful run into a document."""

    _shorthand: ClassVar = "approach"

    approach: Slug | None = None
    """The renderer of the main document."""
    cross_cutting: Names = []
    """Renderers whose text is appended to the document."""
    error_key: str | None = None
    """A key of the result. If it holds a reason, the command prints that too, and exits 1."""


class Workflow(Part, Expansion):
    """Steps that run in order. An agent may return a workflow, which then runs under its step.

    Invalid keys or values raise `ValidationError` when it is constructed. Agent names and
    references are checked later, before it runs.
    """

    _synonyms: ClassVar = {"input": "input_schema"}

    schema_: str | None = Field(
        default=None, validation_alias="$schema", serialization_alias="$schema"
    )
    id: Id
    """Identifies the workflow. In a file, it defaults to the file's name."""
    name: str | None = None
    description: str | None = None
    input_schema: JsonSchema | None = None
    """The JSON Schema of the run's input."""
    agents: Annotated[list[LocalAgent], OneOrMany] = []
    """Agents that are visible to every step, and nowhere outside the workflow."""
    error_handling: ErrorHandling | None = None
    """The default error handling of every step."""
    steps: Steps
    result: Any = None
    """The run's output, which may contain references. By default, the last step's output."""
    output: Output | None = None

    _origin: Origin = PrivateAttr(default_factory=Origin)
    _bound_input: tuple[Any] | None = PrivateAttr(None)

    @property
    def origin(self) -> Origin:
        """The file that it was read from and the plugin that ships it, if any."""
        return self._origin

    @property
    def qualified_id(self) -> str:
        """Its id, as `plugin:id` if a plugin ships it."""
        return f"{self._origin.plugin}:{self.id}" if self._origin.plugin else self.id

    def with_origin(self, origin: Origin) -> Workflow:
        """Return a copy whose diagnostics and relative paths refer to `origin`."""
        copy = self.model_copy()
        copy._origin = origin
        return copy

    def with_input(self, input: Any) -> Workflow:
        """Return a copy that runs on `input`, not the agent's input, when an agent returns it.

        Pass text from users or models this way. Inside a step it would be read as a template.
        """
        copy = self.model_copy()
        copy._bound_input = (input,)
        return copy

    def input_or(self, default: Any) -> Any:
        """Return the input set by `with_input`, or `default` if none was set."""
        return self._bound_input[0] if self._bound_input else default

    def as_agent(self, **options: Unpack[AgentOptions]) -> Agent:
        """Return an agent that runs this workflow.

        Args:
            **options: The options of the `agent` decorator. `name` defaults to the workflow's id,
                and `description` to its description.
        """

        async def expand(input: Any, context: object) -> Workflow:
            return self

        defaults: dict[str, Any] = {"name": self.id, "description": self.description}
        return Agent(
            **{**defaults, **options},
            format="workflow",
            runner=expand,
            input_schema=self.input_schema,
        )

    def to_json(self) -> dict[str, Any]:
        """Return the data of an equivalent workflow file, with only the keys that were set."""
        return self.model_dump(mode="json", by_alias=True, exclude_unset=True)


def file_schema() -> dict[str, Any]:
    """Return the JSON Schema of a workflow file, shorthands and camelCase included."""
    schema = Workflow.model_json_schema()
    schema["required"].remove("id")  # It defaults to the file's name.
    parts: list[tuple[type[Part], dict[str, Any]]] = [(Workflow, schema)]
    parts += [(p, schema["$defs"][p.__name__]) for p in Part.__subclasses__() if p is not Workflow]
    for part, own in parts:
        properties = own["properties"]
        properties |= {to_camel(key): value for key, value in properties.items() if "_" in key}
        properties |= {key: properties[name] for key, name in part._synonyms.items()}
        if part._shorthand:
            own["type"] = ["object", "string"]
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}
