"""A value that may be secret."""

from pydantic import Field

from groundplan.domain.base.ids import digest
from groundplan.domain.base.model import Json, Model


class Sealed(Model):
    """JSON encrypted under a KMS data key of its own."""

    key: str
    data: str
    # A keyed hash, which tells equal secrets from different ones and allows no guessing.
    fingerprint: str


class Value(Model):
    plain: Json = None
    sealed: Sealed | None = None
    # Of a value that was sealed where it stood: the fingerprint that it had in clear. It therefore still
    # equals its copies in runs and earlier state versions. Those hold it in clear, so this reveals nothing.
    clear_fingerprint: str | None = Field(default=None, exclude_if=lambda value: value is None)

    @property
    def secret(self) -> bool:
        return self.sealed is not None

    @property
    def fingerprint(self) -> str:
        return self.clear_fingerprint or (self.sealed.fingerprint if self.sealed else digest(self.plain))
