"""The base of every model."""

from typing import Any, ClassVar, TypeAlias

from pydantic import BaseModel, ConfigDict

# Any JSON value. pydantic's own JsonValue would make every validator and the OpenAPI document recursive.
Json: TypeAlias = Any


class Model(BaseModel):
    """Ignores unknown fields, so that an older reader opens what a newer writer made."""

    model_config = ConfigDict(defer_build=True, hide_input_in_errors=True)

    # Fields of a view that no edit can overwrite, and that its ETag therefore leaves out.
    UNTAGGED: ClassVar[set[str]] = set()


class Body(Model):
    """What a user sends. A misspelt field must not pass silently."""

    model_config = ConfigDict(extra="forbid")
