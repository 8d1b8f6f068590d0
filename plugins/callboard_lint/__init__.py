"""The lint rules of `callboard check` about agents."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import callboard
from callboard import Environment, hookimpl

_RULES = {
    "rules": {
        "indistinguishable": "Two active agents have the same words and labels.",
        "missing-handoff": "An agent names another that is not in the catalog.",
        "near-miss-capability": "A capability is a misspelling of a more common one.",
    },
    "definitions": {
        "empty-prompt": "An agent that a model runs has no instructions.",
        "missing-skill": "An agent names a skill that is not in the catalog.",
        "bypass-permissions": "An agent turns off its tool's permission prompts or sandbox.",
        "oversized-description": "Descriptions take too much of a tool's context.",
        "invisible-unicode": "A prompt holds characters that a model reads and a person cannot.",
    },
    "copies": {
        "near-duplicate": "Two agents with different names have nearly the same text.",
        "drifted-copy": "The copies of one agent for two tools have different prompts.",
    },
}


@hookimpl
def callboard_catalog_rules(environment: Environment) -> Iterator[callboard.CatalogRule]:
    """Register the rules. Each is named after the code of its diagnostics."""
    from callboard_lint.models import unknown_model

    for module, rules in _RULES.items():
        for name, description in rules.items():
            yield callboard.CatalogRule(
                name, f"{__name__}.{module}:{name.replace('-', '_')}", description
            )
    description = "An agent's model is misspelt, or is like no known model."
    yield callboard.CatalogRule("unknown-model", partial(unknown_model, environment), description)
