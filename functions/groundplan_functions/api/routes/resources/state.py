from groundplan.domain.base.paging import Items
from groundplan.services.platform import platform
from groundplan.services.resources.restore_state import restore
from groundplan.services.state import admin
from groundplan.wire.state import (
    DownloadRequest,
    RestoreRequest,
    StateDownload,
    StateVersionView,
    StateView,
    UnlockRequest,
)
from groundplan_functions.api.routing import Cursor, Limit, Routes, caller

routes = Routes()


@routes.get("/v1/resources/<id>/state")
def read_state(id: str) -> StateView:
    """See where the state file is, and who has locked it"""
    return admin.read(platform(), caller(), id)


@routes.get("/v1/resources/<id>/state/versions")
def list_state_versions(id: str, limit: Limit = 50, cursor: Cursor = None) -> Items[StateVersionView]:
    """List the state's versions, newest first"""
    return admin.versions(platform(), caller(), id, limit, cursor)


@routes.post("/v1/resources/<id>/state/download", secret=True)
def download_state(id: str, body: DownloadRequest) -> StateDownload:
    """Get a short-lived URL of the state, or of one of its versions"""
    return admin.download(platform(), caller(), id, body)


@routes.post("/v1/resources/<id>/state/restore")
def restore_state(id: str, body: RestoreRequest) -> StateView:
    """Make an earlier version of the state the current one"""
    return restore(platform(), caller(), id, body)


@routes.post("/v1/resources/<id>/state/unlock")
def unlock_state(id: str, body: UnlockRequest) -> StateView:
    """Remove a lock whose holder is gone"""
    return admin.unlock(platform(), caller(), id, body)
