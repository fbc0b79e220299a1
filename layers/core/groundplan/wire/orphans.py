"""What a person says about objects that never reached the state."""

from typing import Annotated

from pydantic import Field

from groundplan.domain.base.model import Body
from groundplan.wire.common import Comment

_Text = Annotated[str, Field(min_length=1, max_length=2000, pattern=r"^[^\x00-\x1f]+$")]


class Identification(Body):
    address: _Text
    id: _Text = Field(description="The id by which its provider imports it.")
    reason: Comment | None = None


class OrphanName(Body):
    address: _Text
    id: str | None = Field(default=None, max_length=10_000, description="As listed, so null if it has none.")


class Dismissal(Body):
    orphans: list[OrphanName] = Field(min_length=1, max_length=100)
    reason: Comment | None = None
