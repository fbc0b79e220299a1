"""Subscriptions. Each belongs to the principal who made it; an owner of the organization sees them all."""

import base64
import re
import secrets
from urllib.parse import urlsplit

from pydantic import TypeAdapter, ValidationError

from groundplan.adapters.store import retried
from groundplan.domain.base.errors import Conflict, Faults, NotFound
from groundplan.domain.base.ids import new_id
from groundplan.domain.base.paging import Items
from groundplan.domain.events.event import PREFIX, Event, differences, event
from groundplan.domain.events.types import EventType, type_fault
from groundplan.domain.identity.principals import Caller, Principal
from groundplan.domain.identity.roles import ORGANIZATION, SYSTEM
from groundplan.domain.notifications import webhook_targets
from groundplan.domain.notifications.deliveries import Delivery
from groundplan.domain.notifications.slack import APP, SlackApp
from groundplan.domain.notifications.subscriptions import (
    MOST_OF_A_PRINCIPAL,
    SUBSCRIBED_BY,
    SUBSCRIPTIONS,
    Subscription,
)
from groundplan.services import access, paths
from groundplan.services.platform import Platform
from groundplan.wire.identity import Email
from groundplan.wire.notifications import CreatedSubscription, NewSubscription, SubscriptionView


def _view(subscription: Subscription) -> SubscriptionView:
    return SubscriptionView(**dict(subscription))


def _event(type: EventType, actor: str, subscription: Subscription) -> Event:
    shown = subscription.model_dump(include={"principal", "channel", "target", "scope", "types"})
    # The path of a webhook's URL is often its password.
    if subscription.channel == "webhook":
        shown["target"] = urlsplit(subscription.target).netloc
    subject = f"subscriptions/{subscription.id}"
    return event(type, actor, subject, differences({}, shown), reason=subscription.ended)


@retried
def create(platform: Platform, caller: Caller, new: NewSubscription) -> CreatedSubscription:
    access.require_member(platform, caller)
    scope = paths.id_of(platform, caller, "scope", new.scope or ORGANIZATION)
    target = new.target.strip()
    faults = Faults()
    if scope != ORGANIZATION:
        access.lineage(platform, caller, scope)
    if fault := _target_fault(platform, new.channel, target):
        faults.add("target", fault)
    types = list(dict.fromkeys(type.strip().removeprefix(PREFIX) for type in new.types or []))
    for type in types:
        if fault := type_fault(type):
            faults.add("types", fault)
    faults.raise_any()
    if len(platform.store.ids(SUBSCRIBED_BY.of(caller.name), MOST_OF_A_PRINCIPAL)) >= MOST_OF_A_PRINCIPAL:
        raise Conflict(
            f"You have {MOST_OF_A_PRINCIPAL} subscriptions, which is the most. Delete one.", code="too_many"
        )
    secret = None
    if new.channel == "webhook":
        secret = "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()
    subscription = Subscription(
        id=new_id("sub"),
        principal=caller.name,
        epoch=caller.principal.epoch,
        limit=caller.limit,
        channel=new.channel,
        target=target,
        scope=scope,
        types=[PREFIX + type for type in types],
        secret=platform.keyring.seal(secret) if secret else None,
    )
    platform.store.save(subscription, _event("subscription.created", caller.name, subscription))
    return CreatedSubscription(**dict(_view(subscription)), secret=secret)


def _target_fault(platform: Platform, channel: str, target: str) -> str | None:
    if channel == "webhook":
        return webhook_targets.fault(target, platform.deployment.local)
    if channel == "slack":
        if not re.fullmatch(r"#?[\w.-]{1,80}", target):
            return "Give a channel's id, such as C0123456789, or its name, such as #infra."
        connected = platform.store.get(SlackApp, APP)
        return None if connected else "Slack is not connected. An owner runs `groundplan slack connect`."
    try:
        TypeAdapter(Email).validate_python(target)
    except ValidationError:
        return "Give one mail address."
    return None if platform.deployment.mail_from else "This platform sends no mail. Deploy it with a sender."


def find(platform: Platform, caller: Caller, id: str) -> Subscription:
    absent = NotFound(f"There is no subscription {id[:100]} of yours.")
    if (found := platform.store.get(Subscription, id)) is None:
        raise absent
    if (found.principal != caller.name or not caller.covers(found.limit)) and not caller.has("owner"):
        raise absent.denying(ORGANIZATION)
    return found


def read(platform: Platform, caller: Caller, id: str) -> SubscriptionView:
    return _view(find(platform, caller, id))


def page(platform: Platform, caller: Caller, limit: int, cursor: str | None) -> Items[SubscriptionView]:
    listing = SUBSCRIPTIONS if caller.has("owner") else SUBSCRIBED_BY.of(caller.name)
    found = platform.store.select(
        Subscription,
        [listing],
        limit,
        cursor,
        lambda some: {each.id: each for each in some if caller.covers(each.limit)},
    )
    return found.show(_view)


@retried
def delete(platform: Platform, caller: Caller, id: str) -> None:
    subscription = find(platform, caller, id)
    with platform.store.transaction() as transaction:
        transaction.delete(subscription)
        transaction.put(_event("subscription.deleted", caller.name, subscription))


@retried
def end(platform: Platform, id: str, why: str) -> None:
    if (subscription := platform.store.get(Subscription, id)) and not subscription.ended:
        subscription.ended = why
        platform.store.save(subscription, _event("subscription.ended", SYSTEM, subscription))


@retried
def note_attempt(platform: Platform, id: str, delivery: Delivery) -> None:
    if (subscription := platform.store.get(Subscription, id)) and subscription.note_attempt(delivery):
        platform.store.save(subscription)


def on_principal_disabled(platform: Platform, disabling: Event) -> None:
    """Only keeps the record straight: each delivery compares the epochs, so sending has stopped already."""
    principal = platform.store.must(Principal, disabling.subject.removeprefix("principals/"))
    for subscription in platform.store.each(Subscription, SUBSCRIBED_BY.of(principal.id)):
        if subscription.epoch != principal.epoch:
            end(platform, subscription.id, f"{principal.id} was disabled.")
