"""What a file format tells other plugins about its agents, so that none needs its name."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from callboard.imports import resolve

if TYPE_CHECKING:
    from callboard.agents.context import Context
    from callboard.catalog.agent import Agent


@dataclass(frozen=True)
class PromptInput:
    """What one call of an agent has to fill its prompt's placeholders with.

    Attributes:
        context: The running agent's context.
        values: The input, if it is an object.
        prompt: The task, or else the input as text.
    """

    context: Context
    values: Mapping[str, Any]
    prompt: str


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """How one file format writes prompts and names tools. A `FileProvider` declares it.

    Attributes:
        render_prompt: Fills the placeholders in a prompt, in one pass. By default a prompt is
            sent as it is written.
        prompt_variables: Returns the environment variables that an agent's prompt reads, which
            need the user's trust.
        tool_aliases: The built-in tools that a name stands for, where the format differs from
            the others. The names are in lower case.
        implicit_tools: Built-in tools that the format's tool lists never name, because it has
            other keys to turn them on.
        unreadable_files: Returns the paths, as in `.gitignore`, that the format's own tool
            keeps an agent from reading although no file says so.
        layout: How a file holds an agent, for editors: `front-matter` is Markdown with a YAML
            header, `sections` is Markdown with a heading for each field, and `folder` is a JSON
            file with companions. None means that only `keys` may be changed.
        keys: The keys that an editor may change, for each of `description`, `instructions`,
            `tools` and `model`. The first that a file has is used, or else the first. A dot leads
            into a table. In Markdown they are the header's, and the instructions are the body.
        entries: Where a YAML, JSON or TOML file has an agent's keys, in the order to try. An empty
            text is the top level, and a last `*` is the key, or the item's `slug`, that names it.
    """

    render_prompt: Callable[[str, PromptInput], str] = lambda text, input: text
    prompt_variables: Callable[[Agent], Iterable[str]] = lambda agent: ()
    tool_aliases: Mapping[str, Sequence[str]] = field(default_factory=dict)
    implicit_tools: Sequence[str] = ()
    unreadable_files: Callable[[Agent], Sequence[str]] = lambda agent: ()
    layout: Literal["front-matter", "sections", "folder"] | None = None
    keys: Mapping[str, Sequence[str]] = field(default_factory=dict)
    entries: Sequence[str] = ("",)

    @classmethod
    def of(cls, agent: Agent) -> Dialect:
        """Return the dialect of an agent's format, or the defaults if it declares none."""
        dialect: Dialect = resolve(agent.dialect) if agent.dialect else cls()
        return dialect
