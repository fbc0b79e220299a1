"""The real things that a resource manages."""

from collections.abc import Mapping
from typing import Literal

from groundplan.domain.base.masking import has_secret_id
from groundplan.domain.base.model import Json, Model

Plane = Literal["aws", "azure", "google", "alicloud", "ant", "kubernetes", "custom"]


class ManagedObject(Model):
    id: str
    address: str
    module: str = ""
    # Of a Kubernetes object: the namespace that it is in, or that it is.
    namespace: str = ""
    plane: Plane
    type: str
    name: str
    cloud_id: str = ""
    # Its attribute `id`, which plans print.
    provider_id: str = ""
    status: Literal["applied", "tainted", "failed", "planned"] = "applied"
    depends_on: list[str] = []
    planned: Literal["add", "change", "replace", "destroy"] | None = None


class Orphan(Model):
    """An object that an apply made, or began to make, and that never reached state."""

    address: str
    id: str | None = None
    importable: bool = True
    # False when it was only planned: a runner that dies may not have told of all that it began.
    begun: bool = True
    # An admin gave the id. One that tofu reported is imported only if it proves to lead to this object.
    identified: bool = False

    @property
    def awaits_import(self) -> bool:
        """Whether the next plan will try to import it."""
        return bool(self.id) and self.importable


_PLANES: dict[str, Plane] = {
    "aws": "aws",
    "awscc": "aws",
    "azurerm": "azure",
    "azuread": "azure",
    "azapi": "azure",
    "google": "google",
    "google-beta": "google",
    "alicloud": "alicloud",
    "ant": "ant",
    "kubernetes": "kubernetes",
}


def plane_of(provider: str) -> Plane:
    """`provider` is a source address, `[host/]namespace/name`, or a bare name."""
    return _PLANES.get(provider.rpartition("/")[2].lower(), "custom")


def terraform_id(provider: str, type: str, name: str, module: str = "", key: str = "") -> str:
    """Kusion's `providerNamespace:providerName:type:name`, with the module's path and the key in the name.

    Only that last part can hold a colon: `hashicorp:aws:aws_subnet:module.vpc.private["a:1"]`.
    """
    namespace, provider_name = ["hashicorp", *provider.split("/")][-2:]
    return f"{namespace}:{provider_name}:{type}:{module}{'.' if module else ''}{name}{key}"


def cloud_id_of(plane: Plane, attributes: Mapping[str, Json]) -> str:
    names = {"aws": ["arn"], "alicloud": ["arn", "id"], "kubernetes": [], "custom": []}.get(plane, ["id"])
    return next((value for name in names if isinstance(value := attributes.get(name), str) and value), "")


def provider_id_of(address: str, attributes: Mapping[str, Json]) -> str:
    found = attributes.get("id")
    return found if isinstance(found, str) and len(found) <= 2048 and not has_secret_id(address) else ""
