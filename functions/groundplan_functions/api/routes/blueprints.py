from groundplan.domain.base.paging import Items
from groundplan.services.blueprints import blueprints
from groundplan.services.platform import platform
from groundplan.wire.blueprints import BlueprintSummary, BlueprintView, InstanceSummary, NewBlueprint
from groundplan_functions.api.routing import Cursor, Limit, Routes, caller

routes = Routes()


@routes.post("/v1/blueprints", 201)
def publish_blueprint(body: NewBlueprint) -> BlueprintView:
    """Publish a version of a blueprint

    To order an instance, start a batch with `blueprint`.
    """
    return blueprints.publish(platform(), caller(), body)


@routes.get("/v1/blueprints")
def list_blueprints(limit: Limit = 50, cursor: Cursor = None) -> Items[BlueprintSummary]:
    """List blueprints"""
    return blueprints.page(platform(), caller(), limit, cursor)


@routes.get("/v1/blueprints/<name>")
def read_blueprint(name: str) -> BlueprintView:
    """Read a blueprint's default version"""
    return blueprints.read(platform(), caller(), name)


@routes.get("/v1/blueprints/<name>/versions/<version>")
def read_blueprint_version(name: str, version: str) -> BlueprintView:
    """Read a version of a blueprint"""
    return blueprints.read(platform(), caller(), name, version)


@routes.delete("/v1/blueprints/<name>/versions/<version>")
def delete_blueprint_version(name: str, version: str) -> None:
    """Delete a version that no instance has"""
    blueprints.delete(platform(), caller(), name, version)


@routes.get("/v1/blueprints/<name>/instances")
def list_blueprint_instances(name: str, limit: Limit = 50, cursor: Cursor = None) -> Items[InstanceSummary]:
    """List a blueprint's instances, by version"""
    return blueprints.instances(platform(), caller(), name, limit, cursor)
