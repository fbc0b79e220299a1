"""A batch that carries out an order for a blueprint's instance. Only an instance's last order counts."""

from groundplan.adapters.store.transactions import Transaction, retried
from groundplan.domain.base.errors import Conflict
from groundplan.domain.batches.batch import Batch
from groundplan.domain.batches.member import MEMBERS, Member, member_id
from groundplan.domain.forecasts.forecast import Forecast
from groundplan.domain.identity.principals import Caller
from groundplan.domain.resources.resource import Resource
from groundplan.services.blueprints import instances
from groundplan.services.platform import Platform
from groundplan.wire.blueprints import BlueprintOrder
from groundplan.wire.manifests import FileEntry


def read(platform: Platform, caller: Caller, batch: Batch, order: BlueprintOrder) -> list[FileEntry]:
    """Also notes the order in the batch."""
    options = batch.file
    assert options
    instance, entries, options.instance_root, options.guarded_lines = instances.read_order(
        platform, caller, order
    )
    options.instance, instance.last_order = instance, batch.id
    batch.title = f"{order.instance} from the blueprint {order.name} {instance.version}"
    if options.instance_root and (earlier := platform.store.must(Resource, options.instance_root).blueprint):
        options.earlier_order = earlier.last_order
        if earlier.version != instance.version:
            batch.title += f", instead of {earlier.version}"
        if earlier.last_order and not batch.dry_run:
            _require_not_under_way(platform.store.must(Batch, earlier.last_order))
    return entries


def _require_not_under_way(earlier: Batch) -> None:
    if not earlier.ended and (earlier.forecast is None or earlier.forecast.stage == "released"):
        raise Conflict(
            f"An earlier order of this instance is being applied. Let {earlier.id} end, or cancel it.",
            code="run_in_progress",
        )


def has_left_draft(platform: Platform, earlier_order: str | None, resource: Resource) -> bool:
    """Whether its draft is just as the earlier order saved it, and so nobody's work in progress."""
    forecast = platform.store.get(Forecast, member_id(earlier_order, resource.id)) if earlier_order else None
    return forecast is not None and forecast.settings == resource.proposed.fingerprint


@retried
def take_over(platform: Platform, caller: Caller, batch: Batch, root_id: str) -> None:
    """Makes it the instance's last order, and cancels one that still waits for its approval."""
    assert batch.file and batch.file.instance
    root = platform.store.must(Resource, root_id)
    with platform.store.transaction() as transaction:
        if root.blueprint is None:
            instances.remember(platform, transaction, caller.name, root_id, batch.file.instance)
            return
        if (last := root.blueprint.last_order) == batch.id:
            return
        if last:
            _replace(platform, transaction, caller, platform.store.must(Batch, last), batch)
        root.blueprint.last_order = batch.id
        transaction.put(root)


def _replace(
    platform: Platform, transaction: Transaction, caller: Caller, earlier: Batch, later: Batch
) -> None:
    assert earlier.file
    _require_not_under_way(earlier)
    earlier.file.later_order = later.id
    if earlier.ended:
        earlier.forget_instances_secrets()
    elif earlier.status != "cancelling":
        earlier.cancel(caller.name)
        earlier.cancellers_limit = caller.limit
        earlier.error = f"A later order has replaced it: {later.id}."
        transaction.put(earlier.event("batch.cancel_requested", caller.name, comment=earlier.error))
        transaction.afterwards(lambda: platform.workflow.signal(earlier.id))
    transaction.put(earlier)


def end(platform: Platform, transaction: Transaction, batch: Batch) -> None:
    """An order counts once any of it is applied. Otherwise the next one would undo that part unasked."""
    options = batch.file
    if not (options and options.instance and options.instance_root):
        return
    members = platform.store.each(Member, MEMBERS.of(batch.id))
    if not batch.dry_run and (
        batch.status == "done" or any(each.summary and each.status in ("done", "error") for each in members)
    ):
        root = platform.store.must(Member, member_id(batch.id, options.instance_root))
        instances.remember(platform, transaction, batch.requester, root.resource, options.instance)
    if batch.status == "done" or not batch.may_resume:
        batch.forget_instances_secrets()
