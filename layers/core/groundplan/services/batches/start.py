"""Previewing and starting a batch."""

import re

from groundplan.adapters.store import Transaction, retried
from groundplan.domain.base import limits
from groundplan.domain.base.errors import Conflict, Faults, Forbidden, Invalid, Refusal, Unavailable
from groundplan.domain.base.ids import new_id
from groundplan.domain.base.paging import Items
from groundplan.domain.batches.batch import Batch, BatchKind, Forecasting
from groundplan.domain.events.event import differences
from groundplan.domain.identity.principals import Caller
from groundplan.domain.resources import actions
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.templates.template import Version, version_id
from groundplan.services import access, known_secrets, paths
from groundplan.services.batches import queries, select_members, start_member
from groundplan.services.batches.cascade_outlook import CascadeOutlook
from groundplan.services.batches.files import file as files
from groundplan.services.batches.files import start as file_start
from groundplan.services.platform import Platform
from groundplan.services.resources import referrers, unfinished_moves
from groundplan.services.templates import templates, versions
from groundplan.wire.batches import DEFAULT_WAVE_SIZES, BatchView, NewBatch, Prospect

# Each resource of a preview goes through all the checks of a run's start.
_PREVIEW_PAGE = 50
_PAGES_SEARCHED = 5
_PAGES_COUNTED = 15
_ON_RESOURCES = ("update", "destroy", "dry_run", "check_drift")
_ACTIONS_THAT_TAKE: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("root", "select", "version", "wave_sizes"), _ON_RESOURCES),
    **dict.fromkeys(("forecast", "dry_run"), ("apply", "update", "destroy")),
    **dict.fromkeys(("blueprint", "promotion", "run", "take_draft"), ("apply",)),
    "resources": ("apply", "adopt"),
    "approve_tags": ("adopt",),
}
_OUTSIDE_CURSOR = re.compile(r"outside-([0-9]{1,3})")


def start(platform: Platform, caller: Caller, new: NewBatch) -> BatchView:
    batch = planned(platform, caller, new)
    start_planned(platform, caller, batch, new)
    return queries.view(platform, batch, caller, queries.role_over(platform, caller, batch))


def start_planned(platform: Platform, caller: Caller, batch: Batch, new: NewBatch) -> None:
    file = files.read(platform, caller, batch, new) if batch.kind == "file" else None
    first: list[Lineage] = []
    if file:
        first = file_start.require_sound(platform, caller, batch, file)
    elif batch.reason:
        first, _ = select_members.candidates(platform, caller, batch, _PREVIEW_PAGE, None)
    if batch.select:
        _require_work(platform, caller, batch)
    if batch.forecast and not file:
        _require_few(platform, caller, batch)
    # Each member's run masks its own secrets as well.
    for lineage in first[:_PREVIEW_PAGE]:
        batch.reason = known_secrets.around(platform, lineage).mask(batch.reason)
    if file:
        files.keep(platform, batch, file)
    _commit(platform, batch)


@retried
def _commit(platform: Platform, batch: Batch) -> None:
    """It writes only new records, so nothing has to be read again."""
    with platform.store.transaction() as transaction:
        begin(platform, transaction, batch)


def begin(platform: Platform, transaction: Transaction, batch: Batch) -> None:
    asked = differences({}, batch.model_dump(include={"kind", "title", "root", "select", "concurrency"}))
    transaction.put(batch, batch.event("batch.started", batch.requester, asked))
    transaction.afterwards(lambda: platform.workflow.start(batch.id))


def _require_few(platform: Platform, caller: Caller, batch: Batch) -> None:
    """Those that a cascade reaches outside its subtree are counted only when the batch has gathered them."""
    count, cursor = 0, None
    for _ in range(_PAGES_COUNTED):
        found, cursor = select_members.candidates(platform, caller, batch, limits.PAGE, cursor)
        count += len(found)
        if count > limits.FORECAST_MEMBERS:
            raise Invalid.field(
                "forecast",
                f"A forecast holds at most {limits.FORECAST_MEMBERS} resources, and this has more. "
                "Choose fewer, or leave the forecast out.",
            )
        if cursor is None:
            return


def preview(
    platform: Platform, caller: Caller, new: NewBatch, limit: int, cursor: str | None
) -> Items[Prospect]:
    batch = planned(platform, caller, new)
    if batch.kind == "file":
        return file_start.preview(
            platform, caller, batch, files.read(platform, caller, batch, new), limit, cursor
        )
    found, following = _previewed(platform, caller, batch, min(limit, _PREVIEW_PAGE), cursor)
    cascade = CascadeOutlook(platform, caller, batch)
    claimed: set[str] = set()
    prospects = [_prospect(platform, caller, batch, each, cascade, claimed) for each in found]
    return Items(items=prospects, next=following)


def _previewed(
    platform: Platform, caller: Caller, batch: Batch, limit: int, cursor: str | None
) -> tuple[list[Lineage], str | None]:
    """After an update cascade's subtree come the resources outside it, whose cursor counts those shown."""
    found: list[Lineage] = []
    if outside_cursor := _OUTSIDE_CURSOR.fullmatch(cursor or "") if batch.follows_references else None:
        shown = int(outside_cursor[1])
    else:
        found, following = select_members.candidates(platform, caller, batch, limit, cursor)
        if following or not batch.follows_references:
            return found, following
        shown = 0
    outside = select_members.outside_candidates(platform, caller, batch)
    end = shown + max(limit - len(found), 0)
    return found + outside[shown:end], f"outside-{end}" if end < len(outside) else None


def _prospect(
    platform: Platform,
    caller: Caller,
    batch: Batch,
    lineage: Lineage,
    cascade: CascadeOutlook,
    claimed: set[str],
) -> Prospect:
    resource = lineage.resource
    shown = Prospect(
        resource=resource.id,
        title=resource.title,
        path=lineage.path,
        version=resource.settings.version,
        outlook="run",
    )
    reason = start_member.needless(batch, lineage, caller)
    if lineage.role(caller) is None:
        return Prospect(
            resource="", title="One that you may not read", version=None, outlook="skipped", reason=reason
        )
    if reason == start_member.NOT_STALE and cascade.will_be_stale(lineage):
        shown.reason = "The draft at the top makes it stale."
    elif reason == start_member.NOT_STALE and (source := cascade.changing_source(lineage)):
        shown.conditional = True
        shown.reason = f"If the outputs that it reads from {source.title} change."
    elif reason:
        shown.outlook, shown.reason = "skipped", reason
        return shown
    if resource.draft and batch.action in ("update", "dry_run"):
        shown.reason = f"With its draft by {', '.join(resource.draft.editors)}."
    scratch = lineage.of(resource.model_copy(deep=True))
    try:
        start_member.begin(platform, platform.store.transaction(), caller, batch, scratch, preview=True)
        platform.store.require_claims_free(scratch.resource, claimed)
    except Unavailable:
        raise
    except Refusal as refusal:
        shown.outlook, shown.reason, shown.code = "refused", refusal.detail[:2000], refusal.code
    return shown


def planned(platform: Platform, caller: Caller, new: NewBatch) -> Batch:
    access.require_member(platform, caller)
    _check_shape(new)
    new = paths.with_ids(platform, caller, new, "root")
    if new.select and new.select.under:
        under = paths.id_of(platform, caller, "select.under", new.select.under)
        new.select = new.select.model_copy(update={"under": under})
    batch = Batch(
        id=new_id("batch"),
        kind=_kind(new),
        title="",
        versions=[new.version] if new.version else [],
        requesters=[caller.name],
        limit=caller.limit,
        forecast=Forecasting() if new.forecast or new.dry_run or new.promotion else None,
        **new.model_dump(include={"action", "root", "select", "reason", "concurrency", "dry_run"}),
    )
    if new.root:
        lineage = access.load(platform, new.root)
        _require_cascade(platform, lineage, caller, batch)
        batch.title, batch.root_revision = lineage.title, lineage.resource.revision
    elif select := new.select:
        if select.template:
            templates.find(platform, select.template)
        if select.template and select.version:
            versions.find(platform, select.template, select.version)
        if select.template and new.version:
            require_target(platform, select.template, new.version, dry_run=new.action == "dry_run")
        top = select.under and access.lineage(platform, caller, select.under).title
        parts = {"version": select.version, "labelled": select.label, "under": top}
        words = (f"{word} {part}" for word, part in parts.items() if part)
        batch.title = " ".join([select.template or "all resources", *words])
        if batch.kind == "upgrade":
            batch.wave_sizes = new.wave_sizes or DEFAULT_WAVE_SIZES
    if batch.scope:
        unfinished_moves.require_none(
            platform, access.load(platform, batch.scope).resource, "start a batch on"
        )
    return batch


def _kind(new: NewBatch) -> BatchKind:
    if new.action in ("apply", "adopt"):
        return "file"
    if new.root:
        return "cascade"
    return "upgrade" if new.action == "update" else "check"


def _check_options(new: NewBatch) -> None:
    faults, defaults = Faults(), NewBatch(action=new.action)
    for name, allowed in _ACTIONS_THAT_TAKE.items():
        if getattr(new, name) != getattr(defaults, name) and new.action not in allowed:
            faults.add(name, f"It goes only with the action {' or '.join(allowed)}.")
    if new.action == "apply" and sum(map(bool, (new.resources, new.blueprint, new.promotion))) != 1:
        faults.add("resources", "Give one of `resources`, `blueprint` and `promotion`.")
    if new.action == "adopt" and not new.resources:
        faults.add("resources", "It is required.")
    if not new.run and (new.forecast or new.dry_run or new.blueprint or new.promotion):
        faults.add("run", "Saving without runs does not go with a forecast, a blueprint or a promotion.")
    faults.raise_any()


def _check_shape(new: NewBatch) -> None:
    _check_options(new)
    if _kind(new) == "file":
        return
    faults, template = Faults(), new.select and new.select.template
    upgrade = new.select is not None and new.action == "update"
    if bool(new.root) == (new.select is not None):
        raise Invalid.field("root", "Give either `root`, for a cascade, or `select`.")
    if new.root and new.action not in ("update", "destroy"):
        faults.add("action", "A cascade updates or destroys. To check a subtree, use `select.under`.")
    if new.select and new.action == "destroy":
        faults.add("action", "Only a cascade destroys. Give its `root`.")
    if upgrade and not new.version:
        faults.add("version", "Name the version to upgrade to.")
    if new.version and (new.root or new.action == "check_drift"):
        faults.add("version", "Only an upgrade or a dry run takes a version.")
    if new.wave_sizes and not upgrade:
        faults.add("wave_sizes", "Only an upgrade has waves.")
    if new.select and not template and (upgrade or new.version or new.select.version):
        faults.add("select.template", "A version belongs to a template. Name it.")
    # An empty variable in a script must not widen the selection to everything.
    for name, value in new.select or ():
        if value == "":
            faults.add(f"select.{name}", "It is empty. Give a value, or leave it out.")
    faults.raise_any()


def _require_cascade(platform: Platform, lineage: Lineage, caller: Caller, batch: Batch) -> None:
    """A root that will be refused is refused now, before all that is below it has been destroyed."""
    action: actions.Action = "destroy" if batch.action == "destroy" else "update"
    actions.require_role(lineage, caller, action)
    root = lineage.resource
    if batch.action == "destroy" and root.protected:
        raise Conflict(
            f"Cannot destroy {root.title}: it is protected. Lift the protection first.", code="protected"
        )
    if not root.abstract and (batch.action == "update" or root.holds_infrastructure):
        actions.require(lineage, caller, action)
        if batch.action == "destroy":
            referrers.require_none_holding(platform, caller, root, "destroy", but_below=root.id)


def require_target(platform: Platform, template: str, label: str, dry_run: bool) -> None:
    version = platform.store.get(Version, version_id(template, label))
    if version is None:
        raise Invalid.field("version", versions.unknown(platform, template, label))
    if fault := version.why_unusable(dry_run):
        raise Invalid.field("version", fault)


def _require_work(platform: Platform, caller: Caller, batch: Batch) -> None:
    """A selection too long to search here is given the benefit of the doubt."""
    cursor, any_found = None, False
    for _ in range(_PAGES_SEARCHED):
        found, cursor = select_members.candidates(platform, caller, batch, _PREVIEW_PAGE, cursor)
        any_found |= bool(found)
        if any(each.allows(caller, "write") for each in found):
            return
        if cursor is None and any_found:
            raise Forbidden("You need the role write on at least one resource of the selection.")
        if cursor is None:
            other = f" and has another version than {batch.version}" if batch.kind == "upgrade" else ""
            raise Conflict(
                f"No provisioned resource that you may read matches the selection{other}.",
                code="nothing_selected",
            )
