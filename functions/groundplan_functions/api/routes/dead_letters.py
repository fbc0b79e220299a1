from groundplan.domain.base.paging import Items
from groundplan.services.events import dead_letters
from groundplan.services.platform import platform
from groundplan.wire.notifications import DeadLetterView
from groundplan_functions.api.routing import Cursor, Limit, Routes, caller

routes = Routes()


@routes.get("/v1/dead-letters")
def list_dead_letters(limit: Limit = 50, cursor: Cursor = None) -> Items[DeadLetterView]:
    """List the background work that was given up on"""
    return dead_letters.page(platform(), caller(), limit, cursor)


@routes.post("/v1/dead-letters/<id>/resend", 202)
def resend_dead_letter(id: str) -> DeadLetterView:
    """Have a dead letter's work done again"""
    return dead_letters.resend(platform(), caller(), id)


@routes.delete("/v1/dead-letters/<id>")
def discard_dead_letter(id: str) -> None:
    """Discard a dead letter"""
    dead_letters.discard(platform(), caller(), id)
