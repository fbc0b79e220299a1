"""What a reference to a resource finds."""

from dataclasses import dataclass

from groundplan.domain.base.model import Json
from groundplan_runner.tofu.redaction import child, has_mark


@dataclass(frozen=True)
class Attributes:
    """`unknown` and `sensitive` are marks as in tofu's JSON plan: true, or of the same shape as the value."""

    value: Json
    unknown: Json = False
    sensitive: Json = False

    @property
    def is_known(self) -> bool:
        return not has_mark(self.unknown)

    @property
    def is_sensitive(self) -> bool:
        return has_mark(self.sensitive)

    def at(self, steps: list[str]) -> "Attributes | None":
        """None when there is no such attribute."""
        if not steps or self.unknown is True:
            return self
        for key, rest in self._keys(steps):
            sensitive = self.sensitive is True or child(self.sensitive, key)
            if found := Attributes(child(self.value, key), child(self.unknown, key), sensitive).at(rest):
                return found
        return None

    def _keys(self, steps: list[str]) -> list[tuple[str | int, list[str]]]:
        """A key can hold dots, as `tls.crt` does."""
        if isinstance(self.value, list):
            return [(at, steps[1:]) for at in range(len(self.value)) if str(at) == steps[0]]
        known = {key for side in (self.value, self.unknown) if isinstance(side, dict) for key in side}
        ends = range(len(steps), 0, -1)
        return [(key, steps[end:]) for end in ends if (key := ".".join(steps[:end])) in known]
