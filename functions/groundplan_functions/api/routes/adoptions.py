from groundplan.services.manifests import adopt as manifest_adopt
from groundplan.services.platform import platform
from groundplan.wire.manifests import Adoption, ManifestRow
from groundplan_functions.api.routing import Routes, caller

routes = Routes()


@routes.post("/v1/adoptions")
def adopt(body: ManifestRow) -> Adoption:
    """Make a resource on an existing state and plan it, or go on with one that was begun

    A plan that changes anything waits for a person, whatever the settings and policies say.
    """
    return manifest_adopt.adopt(platform(), caller(), body)


@routes.get("/v1/adoptions/<resource>")
def read_adoption(resource: str) -> Adoption:
    """Read how a resource's adoption stands, and what its plan found"""
    return manifest_adopt.read(platform(), caller(), resource)
