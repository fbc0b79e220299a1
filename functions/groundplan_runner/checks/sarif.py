"""Reads findings from SARIF 2.1.0.

A description that is missing or has the wrong type is left out. A report is refused only if findings may have
been lost, because the check would then pass by mistake.
"""

import json
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from groundplan.domain.base.model import Json
from groundplan.domain.checks.results import CheckFinding, Severity

_SEVERITIES: dict[str, Severity] = {"error": "error", "warning": "warning", "note": "note", "none": "note"}
_LARGEST_LINE = 2**31
_OBJECT_AT_LINE_START = re.compile(r"^[ \t\ufeff]*(?=\{)", re.MULTILINE)
# Each failed attempt to decode takes time in proportion to the text before it.
_MOST_FALSE_STARTS = 100
_TRACE_OF_SARIF = re.compile(
    r'"\$schema"\s*:\s*"[^"]{0,200}sarif|"version"\s*:\s*"2\.1\.0"\s*,\s*"runs"'
    r'|"runs"\s*:\s*\[\s*\{\s*"(tool|results)"'
)
_FILE_SCHEME = re.compile(r"^file:(//(localhost)?(?=/)|//)?", re.IGNORECASE)


class Unreadable(Exception):
    """Says why a report cannot be relied on."""


def read(text: str, module: Path) -> list[CheckFinding] | None:
    """None if the text holds no SARIF. It may hold several reports, and other lines between them."""
    reports, rest = _split(text)
    if _TRACE_OF_SARIF.search(rest):
        raise Unreadable("Its SARIF is damaged or incomplete.")
    if not reports:
        return None
    runs = (run for report in reports for run in _objects(report["runs"], "runs"))
    return [each for run in runs for each in _findings(run, module)]


def _split(text: str) -> tuple[list[Json], str]:
    """The reports, and the text around them."""
    reports = []
    rest = []
    kept_from = position = false_starts = 0
    decoder = json.JSONDecoder()
    while false_starts < _MOST_FALSE_STARTS and (start := _OBJECT_AT_LINE_START.search(text, position)):
        try:
            document, position = decoder.raw_decode(text, start.end())
        except (ValueError, RecursionError):
            false_starts += 1
            position = start.end() + 1
            continue
        if _is_report(document):
            reports.append(document)
            rest.append(text[kept_from : start.start()])
            kept_from = position
    return reports, "".join([*rest, text[kept_from:]])


def _is_report(document: Json) -> bool:
    """Other JSON can have the key `runs` too."""
    return "runs" in document and (
        _text(document, "version").startswith("2.1")
        or "sarif" in _text(document, "$schema")
        or any(_at(document, "runs", 0, key) is not None for key in ("tool", "results"))
    )


def _findings(run: Json, module: Path) -> Iterator[CheckFinding]:
    results = _objects([] if run.get("results") is None else run["results"], "results")
    failures = [one for one in _list(run, "invocations") if _at(one, "executionSuccessful") is False]
    # Some tools call any run with a finding unsuccessful.
    if failures and not results:
        cause = _text(failures[0], "toolExecutionNotifications", 0, "message", "text")
        raise Unreadable(f"Its SARIF says that the tool failed. {cause}".strip())
    components = [_at(run, "tool", "driver"), *_list(run, "tool", "extensions")]
    rules = {_text(rule, "id"): rule for one in reversed(components) for rule in _list(one, "rules")}
    for result in results:
        if _is_problem(result):
            rule = _rule(run, result, rules)
            place = _at(result, "locations", 0, "physicalLocation")
            line = _at(place, "region", "startLine")
            yield CheckFinding(
                rule=_rule_id(result) or _text(rule, "id"),
                severity=_severity(result, rule),
                file=_file(run, _at(place, "artifactLocation"), module),
                line=line if type(line) is int and 0 < line < _LARGEST_LINE else None,
                message=_message(result, rule),
            )


def _is_problem(result: Json) -> bool:
    statuses = {_text(one, "status") or "accepted" for one in _list(result, "suppressions")}
    return (
        statuses != {"accepted"}
        and _text(result, "kind") not in ("pass", "notApplicable")
        and _text(result, "baselineState") != "absent"
    )


def _rule_id(result: Json) -> str:
    return _text(result, "ruleId") or _text(result, "rule", "id")


def _rule(run: Json, result: Json, by_id: dict[str, Json]) -> Json:
    extension = _at(run, "tool", "extensions", _at(result, "rule", "toolComponent", "index"))
    component = extension or _at(run, "tool", "driver")
    index = result.get("ruleIndex", _at(result, "rule", "index"))
    named = by_id.get(_rule_id(result)) if _rule_id(result) else None
    return named or _at(component, "rules", index)


def _severity(result: Json, rule: Json) -> Severity:
    if stated := _SEVERITIES.get(_text(result, "level")):
        return stated
    if _text(result, "kind") in ("informational", "review", "open"):
        return "note"
    return _SEVERITIES.get(_text(rule, "defaultConfiguration", "level"), "warning")


def _message(result: Json, rule: Json) -> str:
    text = (
        _text(result, "message", "text")
        or _text(rule, "messageStrings", _text(result, "message", "id"), "text")
        or _text(rule, "shortDescription", "text")
    )
    # Trivy repeats the finding's other fields around its message.
    if text.startswith("Artifact: ") and (said := re.search(r"^Message: (.+)", text, re.MULTILINE)):
        text = said[1]
    return re.sub(
        r"\{([0-9]{1,2})\}",
        lambda slot: _text(result, "message", "arguments", int(slot[1]))[:1000] or slot[0],
        text,
        count=20,
    )


def _file(run: Json, location: Json, module: Path) -> str | None:
    if not _text(location, "uri"):
        location = _at(run, "artifacts", _at(location, "index"), "location")
    uri = _text(location, "uri")
    if not uri:
        return None
    base = _text(run, "originalUriBaseIds", _text(location, "uriBaseId"), "uri")
    path = posixpath.join(module, *(unquote(_FILE_SCHEME.sub("", part)) for part in (base, uri)))
    return posixpath.relpath(path.replace("\0", ""), module)


def _objects(value: Json, name: str) -> list[Json]:
    if not (isinstance(value, list) and all(isinstance(one, dict) for one in value)):
        raise Unreadable(f'In its SARIF, "{name}" is not a list of objects.')
    return value


def _at(value: Json, *path: Json) -> Json:
    """What these keys and indexes lead to, or None."""
    for step in path:
        if isinstance(value, dict) and isinstance(step, str):
            value = value.get(step)
        elif isinstance(value, list) and type(step) is int and 0 <= step < len(value):
            value = value[step]
        else:
            return None
    return value


def _text(value: Json, *path: Json) -> str:
    found = _at(value, *path)
    return found if isinstance(found, str) else ""


def _list(value: Json, *path: Json) -> list[Json]:
    found = _at(value, *path)
    return found if isinstance(found, list) else []
