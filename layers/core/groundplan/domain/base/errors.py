"""Refusals. Each has a stable code, and a detail that says what to do."""

import heapq
from collections.abc import Iterable
from difflib import get_close_matches
from itertools import pairwise
from typing import Self

from groundplan.domain.base.model import Model

_NAMES_COMPARED = 20
_MOST_HINTS = 20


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
        # What the caller was kept from, for the audit log: a resource's id, or the organization.
        self.denied: str | None = None
        # `detail` is for the caller. This is for events and batches, which other people read.
        self.shared_detail = detail

    def denying(self, scope: str | None) -> Self:
        """Marks a refusal for lack of a right, also one that reads as "not found" or as a bad field."""
        self.denied = scope
        return self

    def shared_as(self, detail: str) -> Self:
        """For a refusal whose `detail` names something that only the caller is known to have a role on."""
        self.shared_detail = detail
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


class Unreadable(Unavailable):
    """A stored record is damaged, or was written by a newer release."""

    code = "unreadable_record"

    def __init__(self, kind: str, id: str, cause: str, *, code: str | None = None) -> None:
        super().__init__(f"The {kind} {id} cannot be read. {cause}", code=code)
        self.kind = kind
        self.id = id


class Invalid(Refusal):
    code = "invalid"

    @classmethod
    def field(cls, field: str, message: str) -> "Invalid":
        return cls(f"{field}: {message}", errors=[FieldError(field=field, message=message)])


class Faults:
    """Collects the bad fields of one request, so that all are reported at once."""

    def __init__(self) -> None:
        self.errors: list[FieldError] = []
        self._denied: str | None = None
        self._denial = ""
        self._hints = 0

    def add(self, field: str, message: str, denying: str | None = None) -> None:
        """`denying` names the scope that the caller lacks a right on, as for a refusal."""
        field = field[:500]
        if denying and not self._denied:
            self._denied, self._denial = denying, f"{field}: {message}"
        if not self.full and not any(each.field == field and each.message == message for each in self.errors):
            self.errors.append(FieldError(field=field, message=message))

    def hint(self, name: str, known: Iterable[str]) -> str:
        """`did_you_mean` for a request's first few unknown names, so that thousands are refused quickly."""
        self._hints += 1
        return did_you_mean(name, known) if self._hints <= _MOST_HINTS else ""

    @property
    def full(self) -> bool:
        """Nobody reads more, and looking for more would only keep the refusal waiting."""
        return len(self.errors) >= 300

    def refusal(self, code: str | None = None) -> Invalid:
        shown = " ".join(f"{e.field}: {e.message}" for e in self.errors[:10])
        more = f" And {len(self.errors) - 10} more." if len(self.errors) > 10 else ""
        refusal = Invalid(shown + more, code=code, errors=self.errors)
        # Those who read the denied scope's audit log have no claim to the request's other faults.
        return refusal.denying(self._denied).shared_as(self._denial) if self._denied else refusal

    def raise_any(self, code: str | None = None) -> None:
        if self.errors:
            raise self.refusal(code)


def closest(name: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    """The known name that is most like `name`, in any letter case, if one is alike enough."""
    by_lower = {candidate.lower(): candidate for candidate in known}
    wanted = name.lower()[:200]
    pairs = set(pairwise(wanted))

    def overlap(candidate: str) -> float:
        return len(pairs.intersection(pairwise(candidate))) / (len(wanted) + len(candidate) + 1)

    # difflib is slow, so it sees only the names that share the most pairs of letters.
    likely = heapq.nlargest(_NAMES_COMPARED, by_lower, key=overlap)
    close = get_close_matches(wanted, likely, n=1, cutoff=cutoff)
    return by_lower[close[0]] if close else None


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence to append, with its leading space, or nothing when no name is close."""
    close = closest(name, known)
    return f' Did you mean "{close}"?' if close else ""
