"""A value that may be secret."""

from pydantic import Field

from groundplan.domain.base.ids import digest
from groundplan.domain.base.model import Json, Model
from groundplan.domain.base.value_paths import ValuePath, part_of


class Sealed(Model):
    """JSON encrypted under a KMS data key of its own."""

    key: str
    data: str
    # A keyed hash, which tells equal secrets from different ones and allows no guessing.
    fingerprint: str


class Value(Model):
    plain: Json = None
    sealed: Sealed | None = None
    # The part of the sealed value that is meant. It is taken out when that is opened.
    path: ValuePath = Field(default=[], exclude_if=lambda path: not path)
    # Of a value that was sealed where it stood: the fingerprint that it had in clear. It therefore still
    # equals its copies in runs and earlier state versions. Those hold it in clear, so this reveals nothing.
    clear_fingerprint: str | None = Field(default=None, exclude_if=lambda value: value is None)
    # It is an output as a forecast expects it, so `unknowns.UNKNOWN` in it is not just text.
    foreseen: bool = Field(default=False, exclude_if=lambda value: not value)

    @property
    def secret(self) -> bool:
        return self.sealed is not None

    def part(self, path: ValuePath) -> "Value":
        """Raises Invalid if a plain value has no such part."""
        if self.sealed:
            return self.model_copy(update={"path": [*self.path, *path]})
        return Value(plain=part_of(self.plain, path), foreseen=self.foreseen)

    @property
    def fingerprint(self) -> str:
        if self.path:
            return digest([self.model_copy(update={"path": []}).fingerprint, self.path])
        return self.clear_fingerprint or (self.sealed.fingerprint if self.sealed else digest(self.plain))
