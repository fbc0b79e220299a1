"""Queueing a delivery, and the log of them."""

from datetime import timedelta

from groundplan.adapters.store import NEWEST_FIRST, Span, retried
from groundplan.domain.base.deadline import Deadline
from groundplan.domain.base.errors import Conflict, Invalid, NotFound
from groundplan.domain.base.ids import now, sortable
from groundplan.domain.base.paging import Items
from groundplan.domain.base.queued_tasks import SendDeliveries
from groundplan.domain.base.records import DUE
from groundplan.domain.events.event import event
from groundplan.domain.identity.principals import Caller
from groundplan.domain.notifications.deliveries import LOGGED, Attempt, Delivery, DeliveryStatus, receiver_of
from groundplan.services import access
from groundplan.services.notifications import subscriptions
from groundplan.services.platform import Platform
from groundplan.wire.notifications import DeliveryView

_MOST_SWEPT = 20_000


def wake(platform: Platform, receiver: str, delay: float = 0) -> None:
    platform.task_queue.send(SendDeliveries(lane=receiver), delay)


@retried
def enqueue(platform: Platform, delivery: Delivery) -> None:
    """Idempotent: a delivery's id follows from its cause, and one that exists is left as it is."""
    if platform.store.get(Delivery, delivery.id) is None:
        with platform.store.transaction() as transaction:
            transaction.put(delivery)
            transaction.afterwards(lambda: wake(platform, receiver_of(delivery.id)))


def wake_overdue(platform: Platform, deadline: Deadline) -> None:
    """Covers a queued task that was lost, and retries that are further off than SQS can delay a message."""
    overdue = Span(high=sortable(now() - timedelta(seconds=5)))
    for receiver in deadline.limit(
        set(map(receiver_of, platform.store.ids(DUE.of(Delivery.KIND), _MOST_SWEPT, overdue)))
    ):
        wake(platform, receiver)


def _view(delivery: Delivery) -> DeliveryView:
    due = delivery.due_at if delivery.status == "pending" else None
    shown = DeliveryView(**dict(delivery), next_attempt_at=due)
    if not delivery.subscription:
        # Any reader of the run sees this, and a mail server's error may quote the approver's address.
        shown.attempts = [
            Attempt(at=each.at, result=each.result.replace(delivery.target, "the recipient"))
            for each in delivery.attempts
        ]
    return shown


def page(
    platform: Platform,
    caller: Caller,
    subscription: str | None,
    run: str | None,
    limit: int,
    cursor: str | None,
    status: DeliveryStatus | None = None,
) -> Items[DeliveryView]:
    if subscription and not run:
        log = subscriptions.find(platform, caller, subscription).id
    elif run and not subscription:
        log = access.run(platform, caller, run)[0].id
    else:
        raise Invalid.field("subscription", "Give either a subscription or a run.")

    def keep(found: list[Delivery]) -> dict[str, Delivery]:
        return {each.id: each for each in found if status in (None, each.status)}

    return platform.store.select(Delivery, [LOGGED.of(log)], limit, cursor, keep, NEWEST_FIRST).show(_view)


@retried
def resend(platform: Platform, caller: Caller, id: str) -> DeliveryView:
    delivery = platform.store.get(Delivery, id)
    if delivery and delivery.subscription:
        if why := subscriptions.find(platform, caller, delivery.subscription).ended:
            raise Conflict(
                f"The subscription has ended, so nothing would be sent. {why} Subscribe again.",
                code="wrong_state",
            )
    elif delivery and delivery.run:
        run, lineage = access.run(platform, caller, delivery.run)
        lineage.require(caller, "write", "ask its approvers again")
        waits = run.status == "approval_pending" and run.find_plan().digest == delivery.plan_digest
        if delivery.purpose == "request" and not waits:
            raise Conflict("The plan no longer waits, so nothing would be sent.", code="wrong_state")
    else:
        raise NotFound(f"There is no delivery {id[:100]}.")
    if delivery.status != "failed" and not delivery.awaits_retry:
        standing = "being sent" if delivery.status == "pending" else delivery.status
        raise Conflict(
            f"Only a delivery that failed or waits for a retry is sent again, and this one is {standing}.",
            code="wrong_state",
        )
    delivery.retry_now()
    with platform.store.transaction() as transaction:
        transaction.put(delivery, event("delivery.resent", caller.name, f"deliveries/{id}"))
        transaction.afterwards(lambda: wake(platform, receiver_of(id)))
    return _view(delivery)
