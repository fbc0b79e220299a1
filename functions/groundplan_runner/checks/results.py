"""A check's outcome as people see it: masked, and short enough for the log and for the plan."""

import re
from typing import get_args

from groundplan.domain.checks.results import FINDINGS, RESULT_BYTES, CheckFinding, CheckResult, Severity
from groundplan.wire.jobs import CheckSpec
from groundplan_runner.checks.command import Outcome
from groundplan_runner.masking import Secrets

LOGGED_FINDINGS = 1000
LOGGED_CHARACTERS = 16_000
# At four bytes a character, this is still within RESULT_BYTES.
OUTPUT_CHARACTERS = 1500
RULE_CHARACTERS = 100
FILE_CHARACTERS = 200
MESSAGE_CHARACTERS = 400

# Colours, other control characters, and the halves of surrogate pairs that JSON allows and UTF-8 does not.
_UNPRINTABLE = re.compile(r"\x1b\[[0-9;]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def for_plan(check: CheckSpec, outcome: Outcome, secrets: Secrets) -> CheckResult:
    result = CheckResult(
        check=check.name,
        passed=outcome.failure is None,
        enforced=check.enforce,
        broke=outcome.broke,
        findings=_worst(outcome, FINDINGS, secrets),
        finding_count=len(outcome.findings),
    )
    if not outcome.findings:
        output = "\n".join(filter(None, [outcome.printed, outcome.failure]))
        result.output = _masked(output, secrets)[-OUTPUT_CHARACTERS:]
    while result.findings and len(result.model_dump_json().encode()) > RESULT_BYTES:
        result.findings.pop()
    return result


def for_log(check: CheckSpec, outcome: Outcome, secrets: Secrets) -> str:
    lines = _masked(outcome.printed, secrets)[-LOGGED_CHARACTERS:].splitlines()
    lines += map(str, _worst(outcome, LOGGED_FINDINGS, secrets))
    if len(outcome.findings) > LOGGED_FINDINGS:
        lines.append(f"And {len(outcome.findings) - LOGGED_FINDINGS:,} more.")
    verdict = "passed."
    if outcome.failure:
        verdict = f"{'broke' if outcome.broke else 'failed'}. {_masked(outcome.failure, secrets)}"
    return "\n  ".join([f"Check {check.name}: {verdict}", *lines])


def _worst(outcome: Outcome, count: int, secrets: Secrets) -> list[CheckFinding]:
    def shown(text: str, characters: int) -> str:
        return " ".join(_masked(text, secrets).split())[:characters]

    order = get_args(Severity)
    return [
        CheckFinding(
            rule=shown(finding.rule, RULE_CHARACTERS),
            severity=finding.severity,
            file=shown(finding.file, FILE_CHARACTERS) if finding.file else None,
            line=finding.line,
            message=shown(finding.message, MESSAGE_CHARACTERS),
        )
        for finding in sorted(outcome.findings, key=lambda finding: order.index(finding.severity))[:count]
    ]


def _masked(text: str, secrets: Secrets) -> str:
    """Comes before any cut, since half a secret would not be recognised.

    It masks twice: a secret may hold a control character, and a colour may begin in the middle of one.
    """
    return secrets.mask(_UNPRINTABLE.sub("", secrets.mask(text)))
