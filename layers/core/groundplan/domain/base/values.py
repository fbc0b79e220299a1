"""A value that may be secret."""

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

    @property
    def secret(self) -> bool:
        return self.sealed is not None

    @property
    def fingerprint(self) -> str:
        return self.sealed.fingerprint if self.sealed else digest(self.plain)
