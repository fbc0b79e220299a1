"""Objects, and the graphs of them."""

from datetime import datetime
from typing import Literal

from pydantic import ConfigDict, Field

from groundplan.domain.base.model import Model

TextFormat = Literal["mermaid", "dot"]
RESOURCE_PLANE = "groundplan"


def _absent(value: object) -> bool:
    return value is None


class ObjectView(Model):
    id: str
    urn: str
    plane: str = Field(description="aws, azure, google, alicloud, ant, kubernetes or custom.")
    type: str
    name: str
    cloud_id: str = Field(description="The ARN on AWS, the id on other clouds, or empty.")
    status: str = Field(description="applied, tainted, failed, planned, orphaned or unknown.")


class Node(ObjectView):
    """In a subtree, an object's id is its URN, and each resource is a node of the plane `groundplan`."""

    module: str | None = Field(default=None, exclude_if=_absent, description="For one in a child module.")
    planned: Literal["add", "change", "replace", "destroy"] | None = Field(
        default=None, exclude_if=_absent, description="In a plan, for one that it touches."
    )
    resource: str | None = Field(default=None, exclude_if=_absent, description="In a subtree.")

    @property
    def is_resource(self) -> bool:
        return self.plane == RESOURCE_PLANE


class Edge(Model):
    """`from` depends on `to`."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    source: str = Field(alias="from")
    target: str = Field(alias="to")
    kind: Literal["parent", "reference"] | None = Field(
        default=None, exclude_if=_absent, description="Between two resources."
    )

    @classmethod
    def of(cls, source: str, target: str, kind: Literal["parent", "reference"] | None = None) -> "Edge":
        return cls.model_validate({"from": source, "to": target, "kind": kind})


class Graph(Model):
    """An edge comes on the page of its `from` node."""

    nodes: list[Node]
    edges: list[Edge]
    next: str | None


class FoundObject(ObjectView):
    resource: str
    resource_name: str
    resource_path: str = ""
    address: str = ""
    provider_id: str = Field(default="", description="The id that plans print, or empty.")
    template: str
    tags: dict[str, str] = Field(description="The resource's tags at its last apply.")
    labels: list[str]
    owners: list[str] = Field(
        description="Who has the role owner on it or above it, as `principal:NAME` or `group:NAME`."
    )
    creator: str = Field(description="Who created the resource.")
    run: str = Field(description="The run that created the object, or first found it in the state.")
    requester: str = Field(description="Who started that run.")
    run_at: datetime


class ObjectFilter(Model):
    type: str | None = None
    # Its ARN or other cloud id, the id that plans print, or the end of its ARN. In any letter case.
    id: str | None = None
    ancestor: str | None = None
