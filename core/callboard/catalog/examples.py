"""Reads `callboard.examples.yaml`, which gives agents more examples without editing their files."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from callboard.catalog.agent import Agent
from callboard.diagnostics import Diagnostic
from callboard.environment import Environment
from callboard.errors import CallboardError
from callboard.parsing.cached import read_cached
from callboard.parsing.fields import Fields
from callboard.stamps import Stamp, is_settled, stamp

FILE_NAME = "callboard.examples.yaml"
VERSION = 1


@dataclass(frozen=True)
class ExamplesFile:
    """The examples that people and a model wrote, by agent id, and the file's problems."""

    examples: Mapping[str, Sequence[str]] = field(default_factory=dict)
    generated: Mapping[str, Sequence[str]] = field(default_factory=dict)
    diagnostics: Sequence[Diagnostic] = ()
    stamp: Stamp = field(default=None, compare=False)
    """Set only if it is old enough to show that the file has not changed."""

    def refreshed(self, environment: Environment) -> ExamplesFile:
        """Return the file as it is now. One that cannot be read gives an error and no examples."""
        path = environment.project / FILE_NAME
        if (now := stamp(path)) is None:
            return ExamplesFile()
        if now == self.stamp:
            return self
        settled = now if is_settled(now) else None
        try:
            document = read_cached(environment, path, environment.limits)
            examples, generated = _examples(Fields(document, document.data or {}))
        except CallboardError as error:
            return ExamplesFile({}, {}, [error.to_diagnostic("unreadable")], settled)
        return ExamplesFile(examples, generated, document.diagnostics, settled)

    def added_to(self, agents: Iterable[Agent]) -> Iterable[Agent]:
        """Yield each agent, with the file's examples after its own."""
        for agent in agents:
            if more := (*self.examples.get(agent.id, ()), *self.generated.get(agent.id, ())):
                yield agent.replace(examples=tuple(dict.fromkeys((*agent.examples, *more))))
            else:
                yield agent


def _examples(top: Fields) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
    if (version := top.integer("version") or VERSION) > VERSION:
        message = f"The file has version {version}, and this Callboard reads up to {VERSION}."
        raise top.error("version", message, "Upgrade Callboard.")
    examples, generated = {}, {}
    for id, entry in top.table("agents").entries():
        examples[id] = [*filter(None, entry.texts("examples") or ())]
        generated[id] = [*filter(None, entry.table("generated").texts("examples") or ())]
        entry.warn_of_rest()
    top.warn_of_rest()
    return examples, generated
