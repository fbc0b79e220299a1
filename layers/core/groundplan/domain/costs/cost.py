"""What an estimate says. The API imports this at its cold start, so it must not import the table of types."""

from collections.abc import Iterable
from datetime import date

from pydantic import Field

from groundplan.domain.base.model import Model

MOST_NAMED = 100


def cents(amount: float) -> float:
    """Rounds half a cent up. Without the nudge, 730 hours at $0.0225 would fall just below the half."""
    return round(amount + 1e-9, 2)


def dollars(amount: float) -> str:
    return f"${amount:,.2f}"


class ObjectCost(Model):
    address: str
    # 0 where the object does not exist, and None where it is not priced.
    monthly_before: float | None = None
    monthly_after: float | None = None
    # What makes up the amount after the plan, or else the amount before it.
    components: list[str] = []
    # What the amount assumes or leaves out.
    notes: list[str] = []
    not_priced: str | None = None


class Cost(Model):
    """The fixed monthly cost before and after a plan, at on-demand list prices."""

    currency: str = "USD"
    monthly_before: float = 0.0
    monthly_after: float = 0.0
    # The first addresses of the objects that are not priced.
    unpriced: list[str] = []
    unpriced_count: int = 0
    # How many of those are priced, or gone, after the plan.
    unpriced_gone: int = 0
    # The date of the oldest price.
    prices_as_of: date | None = None
    # Says that prices could not be fetched.
    problem: str | None = None

    @classmethod
    def total(cls, costs: Iterable["Cost"]) -> "Cost":
        parts = list(costs)
        return cls(
            monthly_before=cents(sum(part.monthly_before for part in parts)),
            monthly_after=cents(sum(part.monthly_after for part in parts)),
            unpriced=[address for part in parts for address in part.unpriced][:MOST_NAMED],
            unpriced_count=sum(part.unpriced_count for part in parts),
            unpriced_gone=sum(part.unpriced_gone for part in parts),
            prices_as_of=min((part.prices_as_of for part in parts if part.prices_as_of), default=None),
            problem=next((part.problem for part in parts if part.problem), None),
        )

    @property
    def is_nothing(self) -> bool:
        """All of its objects are known to be free."""
        return not (self.monthly_before or self.monthly_after or self.unpriced_count)

    @property
    def afterwards(self) -> "MonthlyCost":
        return MonthlyCost(
            monthly=self.monthly_after, unpriced_count=self.unpriced_count - self.unpriced_gone
        )

    @property
    def monthly_change(self) -> float:
        return cents(self.monthly_after - self.monthly_before)

    def __str__(self) -> str:
        if self.unpriced_count and not (self.monthly_before or self.monthly_after):
            # "About $0.00" would read as free.
            parts = ["no estimate"]
        else:
            parts = [
                f"about {dollars(self.monthly_after)} a month ({self.change_in_words}), "
                "an estimate at list prices"
            ]
        if self.unpriced_count == 1:
            parts.append("1 object is not priced")
        elif self.unpriced_count:
            parts.append(f"{self.unpriced_count:,} objects are not priced")
        words = "; ".join(parts)
        return f"{words}. {self.problem}" if self.problem else words

    @property
    def change_in_words(self) -> str:
        if not self.monthly_change:
            return "no change in what is priced" if self.unpriced_count else "no change"
        sign = "+" if self.monthly_change > 0 else "-"
        return sign + dollars(abs(self.monthly_change))


class MonthlyCost(Model):
    """What exists costs about this much a month, at list prices."""

    currency: str = "USD"
    monthly: float = 0.0
    unpriced_count: int = Field(default=0, description="How many objects are not priced, and so not counted.")

    def __str__(self) -> str:
        plural = "1 object is" if self.unpriced_count == 1 else f"{self.unpriced_count:,} objects are"
        if self.unpriced_count and not self.monthly:
            return f"no estimate; {plural} not priced"
        words = f"about {dollars(self.monthly)} a month, an estimate at list prices"
        return f"{words}; {plural} not priced" if self.unpriced_count else words


class ResourceCost(MonthlyCost):
    resource: str
    path: str


def dearest(costs: Iterable[ResourceCost]) -> list[ResourceCost]:
    named = (each for each in costs if each.monthly or each.unpriced_count)
    return sorted(named, key=lambda each: (-each.monthly, each.path))[:20]


class CostSum(MonthlyCost):
    """The sum of resources' last estimates."""

    resources: int = Field(default=0, description="How many hold infrastructure.")
    without_estimate: int = Field(
        default=0, description="How many of those have none yet, and are not counted."
    )
    by_template: dict[str, float] = {}
    dearest: list[ResourceCost] = Field(default=[], description="The 20 resources that cost most.")
    next: str | None = Field(
        default=None, description="Set if there are more. Add the next reply to this one."
    )

    def add(self, template: str, cost: MonthlyCost | None) -> None:
        self.resources += 1
        if cost is None:
            self.without_estimate += 1
            return
        self.monthly = cents(self.monthly + cost.monthly)
        self.unpriced_count += cost.unpriced_count
        if cost.monthly:
            self.by_template[template] = cents(self.by_template.get(template, 0) + cost.monthly)

    def followed_by(self, other: "CostSum") -> "CostSum":
        names = {*self.by_template, *other.by_template}
        return CostSum(
            monthly=cents(self.monthly + other.monthly),
            unpriced_count=self.unpriced_count + other.unpriced_count,
            resources=self.resources + other.resources,
            without_estimate=self.without_estimate + other.without_estimate,
            by_template={
                n: cents(self.by_template.get(n, 0) + other.by_template.get(n, 0)) for n in sorted(names)
            },
            dearest=dearest([*self.dearest, *other.dearest]),
            next=other.next,
        )

    def __str__(self) -> str:
        if self.without_estimate and self.without_estimate == self.resources:
            return "no estimate until the next apply"
        lacking = f"; {self.without_estimate:,} of {self.resources:,} resources have no estimate yet"
        return (
            ("so far " if self.next else "") + super().__str__() + (lacking if self.without_estimate else "")
        )
