"""What an estimate says. The API imports this at its cold start, so it must not import the table of types."""

from collections.abc import Iterable
from datetime import date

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
            prices_as_of=min((part.prices_as_of for part in parts if part.prices_as_of), default=None),
            problem=next((part.problem for part in parts if part.problem), None),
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
                f"about {dollars(self.monthly_after)} a month ({self._change}), an estimate at list prices"
            ]
        if self.unpriced_count == 1:
            parts.append("1 object is not priced")
        elif self.unpriced_count:
            parts.append(f"{self.unpriced_count:,} objects are not priced")
        words = "; ".join(parts)
        return f"{words}. {self.problem}" if self.problem else words

    @property
    def _change(self) -> str:
        if not self.monthly_change:
            return "no change in what is priced" if self.unpriced_count else "no change"
        sign = "+" if self.monthly_change > 0 else "-"
        return sign + dollars(abs(self.monthly_change))
