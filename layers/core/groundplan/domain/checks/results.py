"""What a check found. A plan stores the results of all its checks, so each is small."""

from typing import Literal, TypeAlias

from groundplan.domain.base.model import Model

# Worst first.
Severity: TypeAlias = Literal["error", "warning", "note"]

# The most that one result holds. The run's log has more.
FINDINGS = 50
RESULT_BYTES = 8 * 1024


class CheckFinding(Model):
    rule: str
    severity: Severity
    # From the module's folder.
    file: str | None = None
    line: int | None = None
    message: str

    @property
    def place(self) -> str | None:
        return f"{self.file}:{self.line}" if self.file and self.line else self.file

    @property
    def heading(self) -> str:
        return " ".join(filter(None, [self.severity, self.rule, self.place]))

    def __str__(self) -> str:
        return f"{self.heading}: {self.message}"


class CheckResult(Model):
    """All of its text is masked."""

    check: str
    passed: bool
    enforced: bool
    # It could not run, ran out of time or wrote a report that cannot be read. Then it has not passed.
    broke: bool = False
    # The worst, in that order.
    findings: list[CheckFinding] = []
    finding_count: int = 0
    # Unless findings explain the result: the end of what the check printed, and then why it did not pass.
    output: str = ""

    @property
    def denies(self) -> bool:
        return self.enforced and not self.passed

    @property
    def verdict(self) -> str:
        if self.passed:
            return "passes"
        return ("breaks" if self.broke else "fails") + (", and denies the plan" if self.enforced else "")

    @property
    def headings(self) -> list[str]:
        """Each once, since a block with `count` gets the same finding for each of its objects."""
        return list(dict.fromkeys(each.heading for each in self.findings))

    @property
    def cause(self) -> str:
        """Of one that has not passed, in a line that quotes no value, since it goes into mail and events."""
        if self.broke:
            return self.output.strip().rpartition("\n")[2]
        return "; ".join(self.headings[:5]) or "The run shows its output."

    def lines(self) -> list[str]:
        """Its findings, or else its output if it has not passed."""
        more = self.finding_count - len(self.findings)
        found = [*map(str, self.findings), *([f"And {more:,} more, which the log shows."] if more else [])]
        return found if self.passed else found + self.output.strip().splitlines()
