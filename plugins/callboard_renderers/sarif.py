"""The `sarif` renderer: findings as SARIF 2.1.0, for code scanning in CI."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from callboard import Report
from callboard_contracts.sarif import RUN_AS_SARIF
from callboard_renderers.codes import meaning
from callboard_support import sarif

_SETTINGS = "callboard.toml"


def render(report: Report) -> str:
    """Render the findings of `callboard check`, or of a code review."""
    if report.kind == "run":
        return report.render(RUN_AS_SARIF)
    diagnostics, described = report.data["diagnostics"], report.data.get("rules", {})
    codes = sorted({each["code"] for each in diagnostics})
    rules = [_rule(code, described.get(code) or meaning(code)) for code in codes]
    folders = (here := Path.cwd(), *here.parents)
    root = sarif.repository_root(here)
    settings = next((f / _SETTINGS for f in folders if (f / _SETTINGS).is_file()), root / _SETTINGS)
    return sarif.log("callboard", rules, results=[_result(d, root, settings) for d in diagnostics])


def _rule(code: str, description: str) -> dict[str, Any]:
    text = {"text": sarif.escape(description)}
    return {"id": code, "shortDescription": text, "fullDescription": text, "help": text}


def _result(diagnostic: Mapping[str, Any], root: Path, settings: Path) -> dict[str, Any]:
    """Build a result. GitHub refuses one with no location, so the settings stand in for a file."""
    text = " ".join(filter(None, [diagnostic["message"], diagnostic.get("fix")]))
    if diagnostic.get("plugin") and not diagnostic.get("path"):
        text = f"Plugin {diagnostic['plugin']}: {text}"
    place = {
        "artifactLocation": {"uri": sarif.uri(Path(diagnostic.get("path") or settings), root)},
        "region": {"startLine": diagnostic.get("line") or 1},
    }
    return {
        "ruleId": diagnostic["code"],
        "level": diagnostic["level"],
        "message": {"text": sarif.escape(text)},
        "locations": [{"physicalLocation": place}],
    }
