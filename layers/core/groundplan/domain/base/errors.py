"""Refusals. Each has a stable code, and a detail that says what to do."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Self

from groundplan.domain.base.model import Model


class FieldError(Model):
    field: str
    message: str


class Refusal(Exception):
    code = "refused"

    def __init__(self, detail: str, *, code: str | None = None, errors: Iterable[FieldError] = ()) -> None:
        super().__init__(detail)
        self.detail = detail
        self.code = code or self.code
        self.errors = list(errors)
        # The resource that the caller was kept from, for the audit log.
        self.denied: str | None = None

    def denying(self, resource: str) -> Self:
        self.denied = resource
        return self


class Unauthenticated(Refusal):
    code = "unauthenticated"


class Forbidden(Refusal):
    code = "forbidden"


class NotFound(Refusal):
    code = "not_found"


class Conflict(Refusal):
    code = "conflict"


class StaleRevision(Refusal):
    code = "stale_revision"


class TooLarge(Refusal):
    code = "too_large"


class Unavailable(Refusal):
    """Something that the request depends on did not answer; the same request may work later."""

    code = "unavailable"


class Invalid(Refusal):
    code = "invalid"

    @classmethod
    def field(cls, field: str, message: str) -> "Invalid":
        return cls(f"{field}: {message}", errors=[FieldError(field=field, message=message)])


class Faults:
    """Collects the bad fields of one request, so that all are reported at once."""

    def __init__(self) -> None:
        self.errors: list[FieldError] = []

    def add(self, field: str, message: str) -> None:
        if not self.full and (error := FieldError(field=field[:500], message=message)) not in self.errors:
            self.errors.append(error)

    @property
    def full(self) -> bool:
        """Nobody reads more, and looking for more would only keep the refusal waiting."""
        return len(self.errors) >= 300

    def refusal(self, code: str | None = None) -> Invalid:
        shown = " ".join(f"{e.field}: {e.message}" for e in self.errors[:10])
        more = f" And {len(self.errors) - 10} more." if len(self.errors) > 10 else ""
        return Invalid(shown + more, code=code, errors=self.errors)

    def raise_any(self, code: str | None = None) -> None:
        if self.errors:
            raise self.refusal(code)


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence to append, with its leading space, or nothing when no name is close."""
    by_lower = {candidate.lower(): candidate for candidate in known}
    close = get_close_matches(name.lower()[:200], by_lower, n=1)
    return f' Did you mean "{by_lower[close[0]]}"?' if close else ""
