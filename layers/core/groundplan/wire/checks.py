"""Checks."""

from datetime import datetime
from typing import Annotated

from pydantic import Field

from groundplan.domain.base import limits
from groundplan.domain.base.model import Body, Model
from groundplan.domain.identity.roles import ORGANIZATION
from groundplan.wire.common import Comment, Slug

_Command = Annotated[
    list[Annotated[str, Field(max_length=8000, pattern=r"^[^\x00]*$")]],
    Field(min_length=1, max_length=100, description="A program and its arguments. No shell reads them."),
]
_Tools = Annotated[
    list[Annotated[str, Field(max_length=200)]],
    Field(max_length=10, description="conda-forge packages at exact versions, such as `tflint=0.62.1`."),
]
_Seconds = Annotated[int, Field(ge=1, le=1800, description="The command's time limit.")]


class NewCheck(Body):
    name: Slug
    scope: str = Field(
        default=ORGANIZATION,
        max_length=limits.PATH,
        description="`organization`, or a resource's id or path.",
    )
    description: Comment = ""
    command: _Command
    tools: _Tools = []
    enforce: bool = Field(default=False, description="If it fails or breaks, the plan is denied.")
    on_destroy: bool = Field(
        default=True, description="Whether it also runs after a plan that destroys the resource."
    )
    seconds: _Seconds = 300


class CheckChange(Body):
    description: Comment | None = None
    command: _Command | None = None
    tools: _Tools | None = None
    enforce: bool | None = None
    on_destroy: bool | None = None
    seconds: _Seconds | None = None


class CheckView(Model):
    name: str
    scope: str
    description: str
    command: list[str]
    tools: list[str]
    enforce: bool
    on_destroy: bool
    seconds: int
    revision: int
    creator: str
    created_at: datetime
