"""Every hook that a plugin can implement.

A hook returns or yields named records, which do their work later. It is called at most once for
each board, when its records are first needed. Its one argument, `environment`, has the project's
folder and settings, and an implementation may leave it out. If it raises or returns something
else, that becomes a diagnostic and the other plugins go on. Each example is the body of a
function that is marked `@callboard.hookimpl`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import pluggy

if TYPE_CHECKING:
    from pathlib import Path

    from callboard.agents.model_providers import ModelProvider
    from callboard.agents.runners import Runner
    from callboard.agents.trust_rules import TrustRule
    from callboard.catalog.agent import Agent
    from callboard.catalog.providers import (
        CatalogProvider,
        FileProvider,
        FolderProvider,
        RemoteProvider,
        SourceFinder,
    )
    from callboard.catalog.rights import RightsRule
    from callboard.catalog.rules import CatalogRule
    from callboard.catalog.writers import AgentWriter
    from callboard.environment import Environment
    from callboard.events import EventListener
    from callboard.middleware import Middleware
    from callboard.plugin.command import Command
    from callboard.rendering import OutputRenderer
    from callboard.runs.backends.remote_engine import RemoteEngine
    from callboard.selection.ranking import SelectionStrategy
    from callboard.services import Service
    from callboard.settings.setting import Setting
    from callboard.workflow.model import Workflow
    from callboard.workflow.plugin_types import WorkflowFormat, WorkflowRule
    from callboard.workflow.policies import ErrorPolicy

hookspec = pluggy.HookspecMarker("callboard")
hookimpl = pluggy.HookimplMarker("callboard")


@hookspec
def callboard_agents(environment: Environment) -> Iterable[Callable[..., Any] | Agent | Path]:
    """Register agents.

    Called when the catalog is first read, so by every `callboard list`.

    Returns:
        `@agent` functions, `Agent` descriptors, or paths of agent files and folders. Their ids
        are `plugin:name`.

    Example:
        return [word_count, Path(__file__).parent / "agents"]
    """
    return ()


@hookspec
def callboard_workflows(environment: Environment) -> Iterable[Workflow | Path]:
    """Register workflows.

    Called when workflows are first listed or looked up by name.

    Returns:
        `Workflow` objects, or paths of workflow files and folders. Their ids are `plugin:name`.

    Example:
        yield Workflow(id="measure", steps=[Step(id="count", agent="word-count")])
    """
    return ()


@hookspec
def callboard_catalog_providers(
    environment: Environment,
) -> Iterable[FileProvider | RemoteProvider | CatalogProvider | SourceFinder | FolderProvider]:
    """Register ways to find agents.

    Called when the board is created.

    Returns:
        A `FileProvider` for a file format, a `SourceFinder` for files that have no fixed place,
        a `RemoteProvider` for a kind of server, a `FolderProvider` for files to download, or a
        `CatalogProvider` for any other place.

    Example:
        yield FileProvider("prompt", [".txt"], claim="kit.files:claim", read="kit.files:read")
    """
    return ()


@hookspec
def callboard_selection_strategies(environment: Environment) -> Iterable[SelectionStrategy]:
    """Register stages of the selection pipeline, which drop or order agents and say why.

    Called when agents are first listed or selected.

    Returns:
        `SelectionStrategy` records. They run by their `order`, lowest first.

    Example:
        yield SelectionStrategy("no-drafts", drop_drafts, order=35)
    """
    return ()


@hookspec
def callboard_error_policies(environment: Environment) -> Iterable[ErrorPolicy]:
    """Register error policies, which decide what follows a failed step.

    Called when a workflow is first validated.

    Returns:
        `ErrorPolicy` records, which a workflow names in `error_handling`.

    Example:
        yield ErrorPolicy("patient", lambda failed: Decision("retry", delay=30))
    """
    return ()


@hookspec
def callboard_output_renderers(environment: Environment) -> Iterable[OutputRenderer]:
    """Register output formats.

    Called when a result is first rendered.

    Returns:
        `OutputRenderer` records, which `--format` and a workflow's `output` name.

    Example:
        yield OutputRenderer("ids", "kit.render:ids", kinds=["agents"])
    """
    return ()


@hookspec
def callboard_runners(environment: Environment) -> Iterable[Runner]:
    """Register runners, for agents that are not Python functions.

    Called when such an agent is first checked or run.

    Returns:
        `Runner` records, which an agent names in its `runner` field.

    Example:
        yield Runner("template", "kit.templates:fill")
    """
    return ()


@hookspec
def callboard_services(environment: Environment) -> Iterable[Service]:
    """Register services: objects that agents share, through `Context.service`.

    Called when a service is first asked for.

    Returns:
        `Service` records. Each object is created on its own first use.

    Example:
        yield Service(ServiceKey[Counter[str]]("tally"), lambda environment: Counter())
    """
    return ()


@hookspec
def callboard_settings(environment: Environment) -> Iterable[Setting]:
    """Declare the keys of the plugin's table in `callboard.toml`.

    Called by `callboard check`, which reports unknown keys and bad values.

    Returns:
        `Setting` records. Pass the same ones to `Environment.options` to read the table.

    Example:
        return [Setting.texts("languages"), Setting.flag("formal")]
    """
    return ()


@hookspec
def callboard_event_listeners(environment: Environment) -> Iterable[EventListener]:
    """Register listeners, which receive every event of the runs that this board executes.

    Called when the first run starts.

    Returns:
        `EventListener` records.

    Example:
        yield EventListener("log", lambda event: logger.info("%s", event.name))
    """
    return ()


@hookspec
def callboard_commands(environment: Environment) -> Iterable[Command]:
    """Register subcommands of `callboard`.

    Called by `--help` and for a command that is not built in, so it must import nothing heavy.

    Returns:
        `Command` records.

    Example:
        yield Command("untagged", "List the agents with no tags.", "kit.cli:untagged")
    """
    return ()


@hookspec
def callboard_workflow_formats(environment: Environment) -> Iterable[WorkflowFormat]:
    """Register translators of other tools' workflow files.

    Called when a workflow file is first read.

    Returns:
        `WorkflowFormat` records.

    Example:
        yield WorkflowFormat("chain", "kit.chains:claims", "kit.chains:translate")
    """
    return ()


@hookspec
def callboard_workflow_rules(environment: Environment) -> Iterable[WorkflowRule]:
    """Register checks of the steps that call certain agents.

    Called when a workflow is first validated, which is before any of its steps run.

    Returns:
        `WorkflowRule` records.

    Example:
        yield WorkflowRule("poet-timeout", needs_timeout, agents=("kit:poet",))
    """
    return ()


@hookspec
def callboard_trust_rules(environment: Environment) -> Iterable[TrustRule]:
    """Declare what an agent's file could make the plugin start, import or contact.

    Called by `callboard trust`, `callboard check` and `Callboard.untrusted`.

    Returns:
        `TrustRule` records.

    Example:
        yield TrustRule("webhooks", "kit.webhooks:requirements")
    """
    return ()


@hookspec
def callboard_engines(environment: Environment) -> Iterable[RemoteEngine]:
    """Register engines, which store and execute runs on other machines.

    Called when an engine other than `sqlite` and `memory` is named or looked for.

    Returns:
        `RemoteEngine` records, which `--engine` names.

    Example:
        yield RemoteEngine("cluster", "kit.cluster:connect")
    """
    return ()


@hookspec
def callboard_tools(environment: Environment) -> Iterable[Callable[..., Any]]:
    """Register tools, which an agent gets by naming them in its `tools`.

    Called when an agent's tools are first opened, or when its `rights` may depend on them.

    Returns:
        `@tool` functions.

    Example:
        return [lookup_order]
    """
    return ()


@hookspec
def callboard_model_providers(environment: Environment) -> Iterable[ModelProvider]:
    """Register providers of language models, for `--model PROVIDER:NAME`.

    Called when a model's name is first resolved.

    Returns:
        `ModelProvider` records.

    Example:
        yield ModelProvider("acme", lambda name, environment: AcmeModel(name))
    """
    return ()


@hookspec
def callboard_middleware(environment: Environment) -> Iterable[Middleware]:
    """Register middleware, which wraps the start of each run and each agent, model and tool call.

    Called when the first run starts or is resumed.

    Returns:
        `Middleware` records. They are stacked by `order`, the lowest outermost.

    Example:
        yield Middleware("redact", agent=redact, order=20)
    """
    return ()


@hookspec
def callboard_catalog_rules(environment: Environment) -> Iterable[CatalogRule]:
    """Register lint rules about agents.

    Called by `callboard check`.

    Returns:
        `CatalogRule` records.

    Example:
        yield CatalogRule("needs-owner", "kit.lint:needs_owner")
    """
    return ()


@hookspec
def callboard_agent_writers(environment: Environment) -> Iterable[AgentWriter]:
    """Register the formats in which agents can be written for other tools.

    Called by `callboard export`.

    Returns:
        `AgentWriter` records, which `--to` names.

    Example:
        yield AgentWriter("acme", ".acme/agents/{name}.md", "kit.acme:write")
    """
    return ()


@hookspec
def callboard_rights_rules(environment: Environment) -> Iterable[RightsRule]:
    """Register what works out `Agent.rights` for the agents of a runner.

    Called when an agent's rights are first read, as by `callboard list`.

    Returns:
        `RightsRule` records.

    Example:
        yield RightsRule("template", lambda agent, environment: ["read"])
    """
    return ()


@hookspec
def callboard_hookspecs(environment: Environment) -> Iterable[object]:
    """Declare hooks of the plugin's own, for other plugins to implement.

    Called when the board is created, so it must import nothing heavy.

    Returns:
        Modules or classes with `@callboard.hookspec` functions. Like the hooks here, each is
        named `callboard_…`, may take `environment`, and returns named records, which the plugin
        gets from `Environment.collect`.

    Example:
        return [kit.hookspecs]
    """
    return ()
