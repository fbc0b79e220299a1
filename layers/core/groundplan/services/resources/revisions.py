"""Reading a resource's draft and revisions."""

from groundplan.adapters.store import NEWEST_FIRST
from groundplan.domain.base.errors import NotFound
from groundplan.domain.base.paging import Items
from groundplan.domain.events.event import FieldChange, differences
from groundplan.domain.identity.principals import Caller
from groundplan.domain.resources.parts import Draft
from groundplan.domain.resources.resource import Resource
from groundplan.domain.resources.revision import REVISIONS, Revision, revision_id
from groundplan.services import access, known_secrets
from groundplan.services.platform import Platform
from groundplan.services.resources import views
from groundplan.wire.resources import Comparison, DraftView, RevisionView

_LOOKED_AT = 20


def draft_of(resource: Resource) -> Draft:
    if resource.draft is None:
        raise NotFound(
            f"{resource.title} has no draft. An edit of a provisioned resource makes one.", code="no_draft"
        )
    return resource.draft


def read_draft(platform: Platform, caller: Caller, resource_id: str) -> DraftView:
    lineage = access.lineage(platform, caller, resource_id)
    resource = lineage.resource
    draft = draft_of(resource)
    shown = DraftView(**dict(views.comparison(resource.settings, draft.settings)), editors=draft.editors)
    return known_secrets.in_view(platform, lineage).hide(shown)


def _view(revision: Revision) -> RevisionView:
    return RevisionView(
        **dict(revision), **dict(views.settings_view(revision.settings)), revision=revision.number
    )


def find(platform: Platform, resource_id: str, number: int) -> Revision:
    if (revision := platform.store.get(Revision, revision_id(resource_id, number))) is None:
        raise NotFound("The resource has no revision of that number.")
    return revision


def read(platform: Platform, caller: Caller, resource_id: str, number: int) -> RevisionView:
    lineage = access.lineage(platform, caller, resource_id, history=True)
    return known_secrets.in_history(platform, lineage).hide(_view(find(platform, resource_id, number)))


def page(
    platform: Platform, caller: Caller, resource_id: str, limit: int, cursor: str | None
) -> Items[RevisionView]:
    lineage = access.lineage(platform, caller, resource_id, history=True)
    found = platform.store.page(Revision, REVISIONS.of(resource_id), limit, cursor, NEWEST_FIRST)
    return known_secrets.in_history(platform, lineage).hide(found.show(_view))


def compare(platform: Platform, caller: Caller, resource_id: str, number: int, to: int | None) -> Comparison:
    lineage = access.lineage(platform, caller, resource_id, history=True)
    old, new = (
        find(platform, resource_id, each)
        for each in (number, lineage.resource.revision if to is None else to)
    )
    compared = views.comparison(old.settings, new.settings)
    texts = {"name", "description"}
    compared.changes |= differences(old.model_dump(include=texts), new.model_dump(include=texts))
    return known_secrets.in_history(platform, lineage).hide(compared)


def since(
    platform: Platform, caller: Caller, resource_id: str, number: int
) -> tuple[list[str], dict[str, FieldChange]]:
    """Who has edited the resource or its draft after that revision, and how its next run would differ."""
    lineage = access.lineage(platform, caller, resource_id)
    resource = lineage.resource
    then = find(platform, resource_id, number)
    latest = platform.store.first(Revision, REVISIONS.of(resource_id), _LOOKED_AT, NEWEST_FIRST)
    # An edit that takes effect at once records the current settings, and leaves a draft as it is.
    last_of_draft = next((each for each in latest if each.number <= number and each.cause != "edited"), then)
    proposed = last_of_draft.settings if last_of_draft.cause == "staged" else then.settings
    compared = views.comparison(proposed, resource.proposed)
    texts = {"name", "description"}
    compared.changes |= differences(then.model_dump(include=texts), resource.model_dump(include=texts))
    changes = known_secrets.in_history(platform, lineage).hide(compared).changes
    return sorted({each.author for each in latest if each.number > number}), changes
