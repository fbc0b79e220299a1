from groundplan.services import uploads
from groundplan.services.platform import platform
from groundplan.wire.templates import NewUpload, Upload
from groundplan_functions.api.routing import Routes, caller

routes = Routes()


@routes.post("/v1/uploads", 201, secret=True)
def create_upload(body: NewUpload | None = None) -> Upload:
    """Get a URL to upload a version's code or a batch's body to"""
    return uploads.create(platform(), caller(), body or NewUpload())
