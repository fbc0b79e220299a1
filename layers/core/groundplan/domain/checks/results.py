"""What a check found. A plan stores the results of all its checks, so each is small."""

from typing import Literal, TypeAlias

from groundplan.domain.base.model import Model

# Worst first.
Severity: TypeAlias = Literal["error", "warning", "note"]

# The most that one result holds. The run's log has more.
FINDINGS = 50
RESULT_BYTES = 8 * 1024


class Finding(Model):
    rule: str
    severity: Severity
    # From the module's folder.
    file: str | None = None
    line: int | None = None
    message: str

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.file and self.line else self.file
        return " ".join(filter(None, [self.severity, self.rule, place])) + f": {self.message}"


class CheckResult(Model):
    """All of its text is masked."""

    check: str
    passed: bool
    enforced: bool
    # It could not run, ran out of time or wrote a report that cannot be read. Then it has not passed.
    broke: bool = False
    # The worst, in that order.
    findings: list[Finding] = []
    finding_count: int = 0
    # Unless findings explain the result: the end of what the check printed, and then why it did not pass.
    output: str = ""

    @property
    def denies(self) -> bool:
        return self.enforced and not self.passed
