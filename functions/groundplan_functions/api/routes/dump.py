from groundplan.domain.base.paging import Items
from groundplan.services.configuration import dump
from groundplan.services.platform import platform
from groundplan.wire.configuration import DumpedEntry
from groundplan_functions.api.routing import Cursor, Place, Routes, caller

routes = Routes()


@routes.get("/v1/dump")
def read_dump(root: Place = None, cursor: Cursor = None) -> Items[DumpedEntry]:
    """Read the configuration and the resources as entries of a file, without secrets

    With `root`, only that subtree.
    """
    return dump.page(platform(), caller(), root, cursor)
