"""The resources that refer to one resource's outputs."""

from pydantic import Field

from groundplan.domain.base.model import Body, Model


class Referrer(Model):
    id: str
    path: str
    template: str
    outputs: list[str] = Field(description="Those that it refers to.")


class ReferrerPage(Model):
    items: list[Referrer]
    unnamed: int = Field(description="Further ones on this page that you may not read.")
    next: str | None


class Severance(Body):
    referrers: list[str] = Field(default=[], max_length=20, description="Ids or paths.")
    unnamed: bool = Field(default=False, description="Also those that you may not read, 20 for each call.")


class Severed(Model):
    count: int
    has_more: bool = Field(description="Ask for `unnamed` again, to sever the rest.")
