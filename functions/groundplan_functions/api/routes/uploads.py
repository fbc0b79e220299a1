from groundplan.services.platform import platform
from groundplan.services.templates import versions
from groundplan.wire.templates import Upload
from groundplan_functions.api.routing import Routes, caller

routes = Routes()


@routes.post("/v1/uploads", 201, secret=True)
def create_upload() -> Upload:
    """Get a URL to upload a version's code to"""
    return versions.new_upload(platform(), caller())
