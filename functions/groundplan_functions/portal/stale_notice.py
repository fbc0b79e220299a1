"""What somebody is told about the descendants that their edit has made stale."""

from groundplan.services.platform import platform
from groundplan.services.resources import staleness
from groundplan.wire.resources import ResourceView
from groundplan_functions.portal.wording import counted

_NAMED = 3


def after_edit(edited: ResourceView, notice: str) -> str:
    """The notice, and the descendants that have yet to take the resource's values in."""
    if edited.draft:
        return notice
    stale, is_complete = staleness.stale_because_of(platform(), edited.id)
    if not stale:
        return notice
    names = ", ".join(each.title for each in stale[:_NAMED])
    more = " and others" if len(stale) > _NAMED or not is_complete else ""
    count = ("" if is_complete else "At least ") + counted(
        len(stale), "resource below is", "resources below are"
    )
    return f"{notice} {count} stale until updated: {names}{more}."
