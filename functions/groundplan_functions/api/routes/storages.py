from groundplan.domain.base.paging import Items
from groundplan.services.platform import platform
from groundplan.services.storages import storages
from groundplan.wire.storages import NewStorage, StorageChange, StorageView
from groundplan_functions.api.revisions import expected_revision
from groundplan_functions.api.routing import Cursor, Limit, Routes, caller, exchange

routes = Routes()


def _tagged(storage: StorageView) -> StorageView:
    exchange.get().reply_headers["ETag"] = f'"{storage.revision}"'
    return storage


@routes.post("/v1/storages", 201)
def create_storage(body: NewStorage) -> StorageView:
    """Name an existing bucket or container as a place for state files"""
    return _tagged(storages.create(platform(), caller(), body))


@routes.get("/v1/storages")
def list_storages(limit: Limit = 50, cursor: Cursor = None) -> Items[StorageView]:
    """List storages"""
    return storages.page(platform(), caller(), limit, cursor)


@routes.get("/v1/storages/<storage>")
def read_storage(storage: str) -> StorageView:
    """Read a storage"""
    return _tagged(storages.read(platform(), caller(), storage))


@routes.patch("/v1/storages/<storage>")
def change_storage(storage: str, body: StorageChange) -> StorageView:
    """Change a storage"""
    return _tagged(storages.change(platform(), caller(), storage, body, expected_revision()))


@routes.delete("/v1/storages/<storage>")
def delete_storage(storage: str) -> None:
    """Delete a storage that no resource uses, leaving its bucket alone"""
    storages.delete(platform(), caller(), storage)
