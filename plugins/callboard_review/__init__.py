"""Agents that analyse code without running it, and the workflow `code-review`."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import lazy_loader

from callboard import OutputRenderer, hookimpl
from callboard_contracts.sarif import RUN_AS_SARIF

if TYPE_CHECKING:
    from callboard_review import results as results
else:
    __getattr__, _, _ = lazy_loader.attach(__name__, submodules=["results"])


@hookimpl
def callboard_agents() -> list[Callable[..., object]]:
    """Register the agents. Each imports its analyser only when it runs."""
    from callboard_review import agents
    from callboard_review.security_prompt import security_hardening_prompt_builder as builder

    return [
        *(agents.clean_code_scorer, agents.security_hardening, agents.documentation_generator),
        *(agents.change_analyser, agents.diff_reviewer, agents.review_verdict),
        builder,
    ]


@hookimpl
def callboard_workflows() -> list[Path]:
    """Register the `code-review` workflow."""
    return [Path(__file__).with_name("code-review.yaml")]


@hookimpl
def callboard_output_renderers() -> list[OutputRenderer]:
    """Register the renderers of the workflow's report."""
    return [
        OutputRenderer("review-report", f"{__name__}.report.renderer:render", kinds=["run"]),
        OutputRenderer(RUN_AS_SARIF, f"{__name__}.report.sarif:render", kinds=["run"]),
    ]
