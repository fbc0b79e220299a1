"""If-Match for what has no revision number: the tag is a hash of what was read."""

from groundplan.domain.base.errors import StaleRevision
from groundplan.domain.base.ids import digest
from groundplan.domain.base.model import Model


def tag_of(view: Model) -> str:
    return digest(view.model_dump(mode="json", exclude=view.UNTAGGED))[:32]


def require_unchanged(view: Model, tag: str | None) -> None:
    if tag is not None and tag != tag_of(view):
        raise StaleRevision("It has changed since you read it. Read it again, then repeat your change.")
