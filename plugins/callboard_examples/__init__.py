"""`callboard examples`: writes the examples that steer tasks to agents, and checks them."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import callboard
from callboard import hookimpl, lazy_agent

if TYPE_CHECKING:
    from callboard import Agent, CatalogRule, Command, Environment, Service


@hookimpl
def callboard_agents() -> list[Agent]:
    """Add the agent behind `examples generate`."""
    does = "Write requests that an agent should get."
    return [lazy_agent(f"{__name__}.writer:example_writer", description=does, machinery=True)]


@hookimpl
def callboard_commands() -> list[Command]:
    """Add `callboard examples`."""
    summary = "Write examples that steer tasks to agents."
    return [callboard.Command("examples", summary, f"{__name__}.command:command")]


@hookimpl
def callboard_services() -> list[Service]:
    """Add the service, which is imported when it is first used."""
    from callboard_contracts.examples import EXAMPLES

    return [callboard.Service(EXAMPLES, f"{__name__}.editing:ExamplesEditor")]


@hookimpl
def callboard_catalog_rules(environment: Environment) -> list[CatalogRule]:
    """Add the rule `stale-examples`."""
    from callboard_examples.staleness import stale_examples

    finds = "Examples were written for an agent that has since changed, or is gone."
    return [callboard.CatalogRule("stale-examples", partial(stale_examples, environment), finds)]
