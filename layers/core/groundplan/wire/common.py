"""Shapes that many routes share."""

from typing import Annotated

from pydantic import Field

from groundplan.domain.base.errors import FieldError
from groundplan.domain.base.model import Model

# A name that stands in an address.
Slug = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]*$", max_length=64)]
Label = Annotated[str, Field(pattern=r"^[^\x00-\x1f\x7f]+$", max_length=128)]
Markdown = Annotated[str, Field(max_length=20_000)]
Comment = Annotated[str, Field(max_length=2000)]
Reason = Annotated[str, Field(pattern=r"\S", max_length=500)]


class Problem(Model):
    type: str = "about:blank"
    title: str
    status: int
    code: str
    detail: str
    errors: list[FieldError] = []


class Health(Model):
    status: str
    version: str
    local: bool


class LogPage(Model):
    text: str
    next: str | None = Field(description="Where to go on from. Null once `complete`.")
    complete: bool
