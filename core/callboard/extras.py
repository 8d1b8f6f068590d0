"""Which extra each optional part of Callboard needs, and how to install one."""

from __future__ import annotations

import json
from traceback import walk_tb

# Keyed by the importer, not by what it imports: several extras bring httpx2, and someone
# else's plugin that lacks numpy does not need our `semantic`. The longest name applies.
_EXTRAS = {
    "callboard.catalog.watcher": "watch",
    "callboard.testing.call_contracts": "models",
    "callboard_contracts.prices": "models",
    "callboard_examples": "models",
    "callboard_models": "models",
    "callboard_orka": "models",
    "callboard_remote": "remote",
    "callboard_remote.a2a.client": "server",
    "callboard_review": "review",
    "callboard_sectioned": "models",
    "callboard_server": "server",
    "callboard_server.mcp": "mcp",
    "callboard_support.a2a_parts": "server",
    "callboard_support.mcp_client": "mcp",
    "callboard_task": "semantic",
    "callboard_team": "review",
    "callboard_temporal": "temporal",
    "callboard_tools": "models",
    "callboard_tools.mcp": "mcp",
}


def extra_of(module: str) -> str | None:
    """Return the extra that has the libraries which one of Callboard's modules imports."""
    while module and module not in _EXTRAS:
        module = module.rpartition(".")[0]
    return _EXTRAS.get(module)


def extra_for(error: ModuleNotFoundError) -> str | None:
    """Return the extra that would mend a failed import, if the import was Callboard's own."""
    importers = [frame.f_globals.get("__name__", "") for frame, _ in walk_tb(error.__traceback__)]
    return extra_of(importers[-1]) if importers else None


def install_advice(extra: str) -> str:
    """Say how to install one of Callboard's extras, from where Callboard itself came.

    It is on no package index, so the advice never names it alone.
    """
    from importlib_metadata import distributions

    slim = next(iter(distributions(name="callboard-slim")), None)
    if slim is None:
        return f'In your clone of Callboard, run: pip install ".[{extra}]"'
    origin = json.loads(slim.read_text("direct_url.json") or "{}")
    if vcs := origin.get("vcs_info"):
        url = f"{vcs['vcs']}+{origin['url']}@{vcs['commit_id']}#subdirectory=core"
        return f'Run: pip install "callboard-slim[{extra}] @ {url}"'
    return f'In your clone of Callboard, run: pip install "./core[{extra}]"'
