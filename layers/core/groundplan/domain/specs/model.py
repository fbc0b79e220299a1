"""A Spec that has passed its checks."""

import hashlib
import re
from typing import Literal, NamedTuple

from groundplan.domain.base.model import Json, Model
from groundplan.domain.graph.objects import Plane, plane_of

# The output of a generator that holds its Spec.
GENERATED = "spec"
IMPORT_ID = "kusionstack.io/import-id"
READY_TIMEOUT = "readyTimeoutSeconds"

ResourceType = Literal["Terraform", "Kubernetes"]

_PROVIDER = re.compile(
    r"(?:(?P<host>[a-z0-9.-]+(?::\d+)?)/)?(?P<namespace>[a-z0-9][a-z0-9-]*)/(?P<name>[a-z][a-z0-9-]*)"
    r"/v?(?P<version>\d{1,9}\.\d{1,9}\.\d{1,9}(?:-[a-z0-9.-]+)?)",
    re.I | re.ASCII,
)
# The two public registries serve the same providers, and each engine uses its own.
_PUBLIC_HOSTS = ("registry.terraform.io", "registry.opentofu.org")


class Provider(Model):
    """`host` is empty for a public registry."""

    host: str = ""
    namespace: str
    name: str
    version: str
    settings: dict[str, Json] = {}

    @classmethod
    def of(cls, address: Json, settings: dict[str, Json]) -> "Provider | None":
        if not (isinstance(address, str) and (found := _PROVIDER.fullmatch(address.strip().lower()))):
            return None
        host = "" if found["host"] in _PUBLIC_HOSTS else found["host"] or ""
        return cls(**found.groupdict() | {"host": host}, settings=settings)

    @property
    def source(self) -> str:
        return "/".join(filter(None, (self.host, self.namespace, self.name)))

    @property
    def is_built_in(self) -> bool:
        return (self.namespace, self.name) == ("builtin", "terraform")


class Place(NamedTuple):
    """Tells one object of a cluster from all others, whichever version of its API names it."""

    group: str
    kind: str
    namespace: str
    name: str


class SpecResource(Model):
    id: str
    type: ResourceType
    attributes: dict[str, Json]
    # What it names in `dependsOn`, what it refers to, and its namespace and definition.
    needs: list[str] = []
    provider: Provider | None = None
    resource_type: str = ""
    import_id: str | None = None
    ready_timeout: int | None = None

    @property
    def plane(self) -> Plane:
        return plane_of(self.provider.name) if self.provider else "kubernetes"

    @property
    def address(self) -> str:
        """Of a Terraform resource in the compiled module. It depends on nothing but the id."""
        name = self.id.split(":", 3)[3]
        if not re.fullmatch(r"[A-Za-z_][\w-]*", name, re.ASCII):
            mark = hashlib.sha256(name.encode()).hexdigest()[:8]
            name = "_".join(["", *re.findall(r"[\w-]+", name, re.ASCII), mark])
        return f"{self.resource_type}.{name}"

    @property
    def place(self) -> Place:
        """Of a Kubernetes resource, as the Spec writes it."""
        group, metadata = self.attributes["apiVersion"].rpartition("/")[0], self.attributes["metadata"]
        return Place(group, self.attributes["kind"], metadata.get("namespace") or "", metadata["name"])

    @property
    def defines(self) -> tuple[str, str] | None:
        """The group and kind, if this is a CustomResourceDefinition."""
        match self.attributes:
            case {
                "kind": "CustomResourceDefinition",
                "spec": {"group": str(group), "names": {"kind": str(kind)}},
            }:
                return group, kind
        return None


class Spec(Model):
    """Each resource comes after those that it needs."""

    resources: list[SpecResource] = []

    def of(self, type: ResourceType) -> list[SpecResource]:
        return [resource for resource in self.resources if resource.type == type]
