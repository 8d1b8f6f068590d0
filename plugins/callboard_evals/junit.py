"""The `junit` renderer: a test suite for each eval file, for a CI server to show."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from callboard import Report
from callboard.names import printable
from callboard_support.prompts import as_text

_NOT_XML = re.compile("[\ufffe\uffff]")
"""What XML forbids besides the characters that `printable` escapes."""


def render(report: Report) -> str:
    """Render the report of `callboard eval`."""
    root = Element("testsuites", name="callboard eval", **_counts(report.data["cases"]))
    for file, group in groupby(report.data["cases"], key=lambda case: case["file"]):
        cases = [*group]
        suite = SubElement(root, "testsuite", _counts(cases), name=_safe(file))
        suite.extend([_test_case(case) for case in cases])
    indent(root)
    # ASCII, so that the declaration is true whatever the encoding of stdout.
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "us-ascii").decode()}'


def _counts(cases: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    return {
        "tests": str(len(cases)),
        "failures": str(sum(not case["passed"] for case in cases)),
        "errors": "0",
        "time": f"{sum(case['seconds'] for case in cases):.3f}",
    }


def _test_case(case: Mapping[str, Any]) -> Element:
    name, file, time = _safe(case["name"]), _safe(case["file"]), f"{case['seconds']:.3f}"
    element = Element("testcase", name=name, classname=file, file=file, time=time)
    if failures := case["failures"]:
        lines = [f"{each['assertion']}: {each['message']}" for each in failures]
        if len(runs := case["runs"]) > 1:
            lines.append(f"{sum(run['passed'] for run in runs)} of {len(runs)} runs passed.")
        if case["transcript"]:
            lines.append(f"transcript: {case['transcript']}")
        message, kind = _safe(lines[0].partition("\n")[0]), failures[0]["assertion"]
        SubElement(element, "failure", message=message, type=kind).text = _safe("\n".join(lines))
    if case["output"] is not None:
        SubElement(element, "system-out").text = _safe(as_text(case["output"]))
    return element


def _safe(text: str) -> str:
    return _NOT_XML.sub("\ufffd", printable(text))
