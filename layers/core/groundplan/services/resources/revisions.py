"""Reading a resource's draft and revisions."""

from groundplan.adapters.store import NEWEST_FIRST
from groundplan.domain.base.errors import NotFound
from groundplan.domain.base.paging import Items
from groundplan.domain.events.event import differences
from groundplan.domain.identity.principals import Caller
from groundplan.domain.resources.resource import REVISIONS, Draft, Resource, Revision, revision_id
from groundplan.services import access
from groundplan.services.platform import Platform
from groundplan.services.resources import views
from groundplan.wire.resources import Comparison, DraftView, RevisionView


def draft_of(resource: Resource) -> Draft:
    if resource.draft is None:
        raise NotFound(
            f"{resource.title} has no draft. An edit of a provisioned resource makes one.", code="no_draft"
        )
    return resource.draft


def read_draft(platform: Platform, caller: Caller, resource_id: str) -> DraftView:
    resource = access.lineage(platform, caller, resource_id).resource
    draft = draft_of(resource)
    return DraftView(**dict(views.comparison(resource.settings, draft.settings)), editors=draft.editors)


def _view(revision: Revision) -> RevisionView:
    return RevisionView(
        **dict(revision), **dict(views.settings_view(revision.settings)), revision=revision.number
    )


def find(platform: Platform, resource_id: str, number: int) -> Revision:
    if (revision := platform.store.get(Revision, revision_id(resource_id, number))) is None:
        raise NotFound("The resource has no revision of that number.")
    return revision


def read(platform: Platform, caller: Caller, resource_id: str, number: int) -> RevisionView:
    access.lineage(platform, caller, resource_id, history=True)
    return _view(find(platform, resource_id, number))


def page(
    platform: Platform, caller: Caller, resource_id: str, limit: int, cursor: str | None
) -> Items[RevisionView]:
    access.lineage(platform, caller, resource_id, history=True)
    return platform.store.page(Revision, REVISIONS.of(resource_id), limit, cursor, NEWEST_FIRST).show(_view)


def compare(platform: Platform, caller: Caller, resource_id: str, number: int, to: int | None) -> Comparison:
    resource = access.lineage(platform, caller, resource_id, history=True).resource
    old, new = (
        find(platform, resource_id, each) for each in (number, resource.revision if to is None else to)
    )
    compared = views.comparison(old.settings, new.settings)
    texts = {"name", "description"}
    compared.changes |= differences(old.model_dump(include=texts), new.model_dump(include=texts))
    return compared
