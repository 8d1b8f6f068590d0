"""Callboard: one catalog of a team's agents, a reasoned choice among them, and durable runs.

These names, with the modules `commands`, `engines`, `names`, `programs`, `reading`, `storage` and
`testing`, are the public API. Each is imported on first use, so that a plugin or `--help` pays only
for what it uses.
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from callboard.base.declared_settings import Setting
    from callboard.base.diagnostics import Diagnostic
    from callboard.base.environment import Environment
    from callboard.base.errors import (
        CallboardError,
        LimitExceededError,
        NotFoundError,
        OperationError,
        PermissionDeniedError,
        TimedOutError,
        ValidationError,
    )
    from callboard.base.sandbox import Sandbox
    from callboard.base.settings import RemoteSource
    from callboard.base.trust import Need
    from callboard.board import Callboard
    from callboard.catalog.agent import Agent
    from callboard.catalog.catalog import Catalog
    from callboard.catalog.providers import CatalogProvider, FileProvider, RemoteProvider
    from callboard.catalog.source_file import SourceFile
    from callboard.execution.context import Context
    from callboard.execution.decorator import agent, lazy_agent
    from callboard.execution.grants import Grant
    from callboard.execution.policies import Decision, ErrorPolicy, Setback
    from callboard.execution.protocols import Asking, Memory, Model, Recollection, Tool, Toolbox
    from callboard.execution.runners import Runner, Service, TrustRule
    from callboard.hookspecs import hookimpl
    from callboard.host.commands import Command
    from callboard.rendering import OutputRenderer, Report
    from callboard.runs.events import Event, EventListener
    from callboard.runs.records import Failure
    from callboard.runs.run import Run
    from callboard.selection.choice import Choice
    from callboard.selection.query import Query
    from callboard.selection.ranking import Ranking, SelectionStrategy
    from callboard.workflow.extensions import AgentStep, WorkflowFormat, WorkflowRule
    from callboard.workflow.model import ErrorHandling, LocalAgent, Loop, Select, Step, Workflow

_NAMES_BY_MODULE = {
    "base.diagnostics": ["Diagnostic"],
    "base.environment": ["Environment"],
    "base.errors": [
        "CallboardError",
        "LimitExceededError",
        "NotFoundError",
        "OperationError",
        "PermissionDeniedError",
        "TimedOutError",
        "ValidationError",
    ],
    "base.trust": ["Need"],
    "board": ["Callboard"],
    "catalog.agent": ["Agent"],
    "catalog.catalog": ["Catalog"],
    "catalog.providers": ["CatalogProvider", "FileProvider", "RemoteProvider"],
    "base.declared_settings": ["Setting"],
    "base.settings": ["RemoteSource"],
    "catalog.source_file": ["SourceFile"],
    "execution.context": ["Context"],
    "base.sandbox": ["Sandbox"],
    "execution.decorator": ["agent", "lazy_agent"],
    "execution.grants": ["Grant"],
    "execution.policies": ["Decision", "ErrorPolicy", "Setback"],
    "execution.protocols": ["Asking", "Memory", "Model", "Recollection", "Tool", "Toolbox"],
    "execution.runners": ["Runner", "Service", "TrustRule"],
    "workflow.extensions": ["AgentStep", "WorkflowFormat", "WorkflowRule"],
    "host.commands": ["Command"],
    "hookspecs": ["hookimpl"],
    "rendering": ["OutputRenderer", "Report"],
    "runs.events": ["Event", "EventListener"],
    "runs.records": ["Failure"],
    "runs.run": ["Run"],
    "selection.choice": ["Choice"],
    "selection.query": ["Query"],
    "selection.ranking": ["Ranking", "SelectionStrategy"],
    "workflow.model": ["ErrorHandling", "LocalAgent", "Loop", "Select", "Step", "Workflow"],
}
_MODULES = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names}

__all__ = [
    "Agent",
    "AgentStep",
    "Asking",
    "Callboard",
    "CallboardError",
    "Catalog",
    "CatalogProvider",
    "Choice",
    "Command",
    "Context",
    "Decision",
    "Diagnostic",
    "Environment",
    "ErrorHandling",
    "ErrorPolicy",
    "Event",
    "EventListener",
    "Failure",
    "FileProvider",
    "Grant",
    "LimitExceededError",
    "LocalAgent",
    "Loop",
    "Memory",
    "Model",
    "Need",
    "NotFoundError",
    "OperationError",
    "OutputRenderer",
    "PermissionDeniedError",
    "Query",
    "Ranking",
    "Recollection",
    "RemoteProvider",
    "RemoteSource",
    "Report",
    "Run",
    "Runner",
    "Sandbox",
    "Select",
    "SelectionStrategy",
    "Service",
    "Setback",
    "Setting",
    "SourceFile",
    "Step",
    "TimedOutError",
    "Tool",
    "Toolbox",
    "TrustRule",
    "ValidationError",
    "Workflow",
    "WorkflowFormat",
    "WorkflowRule",
    "agent",
    "hookimpl",
    "lazy_agent",
]

if not TYPE_CHECKING:  # A type checker should still refuse a misspelt name.

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(f"module 'callboard' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"callboard.{_MODULES[name]}"), name)
        return value

    def __dir__():
        return __all__
