"""The link in an approver's mail. It names its delivery, and is signed over all that it is bound to."""

import hmac
from dataclasses import dataclass, field
from typing import Literal

from groundplan.domain.base.errors import Forbidden, Refusal, Unavailable
from groundplan.domain.base.ids import now, sortable
from groundplan.domain.forecasts.ballot import Tally
from groundplan.domain.identity.principals import Caller
from groundplan.domain.notifications import approval_requests
from groundplan.domain.notifications.approval_requests import Standing
from groundplan.domain.notifications.deliveries import Delivery
from groundplan.domain.notifications.notices import Notice
from groundplan.domain.resources import actions
from groundplan.domain.runs.plans import Change
from groundplan.domain.runs.run import Run
from groundplan.services import access
from groundplan.services.batches import members
from groundplan.services.events import refusals
from groundplan.services.notifications import decisions, forecast_requests, freeze_notes, recipients
from groundplan.services.platform import Platform
from groundplan.services.runs import queries, votes

PATH = "/approval"
_CHANGES_SHOWN = 30

Verdict = Literal[
    "open", "approved", "rejected", "used", "decided", "outdated", "expired", "forbidden", "invalid"
]


@dataclass
class Visit:
    """What the holder of a link is shown. Only a link that can still decide shows the plan."""

    verdict: Verdict
    reader: str | None = None
    notice: Notice | None = None
    standing: Standing | None = None
    refusal: str | None = None
    changes: list[Change] = field(default_factory=list)
    more_changes: bool = False
    is_forecast: bool = False


def _signature(platform: Platform, mail: Delivery) -> str:
    expiry = sortable(mail.link_expires_at) if mail.link_expires_at else None
    bound = [mail.id, mail.principal, mail.epoch, mail.target, mail.subject, mail.plan_digest, expiry]
    return platform.keyring.signature("approval link", bound, mail.created_at)


def url(platform: Platform, mail: Delivery) -> str:
    """The proof is in the query, which no log of the platform records."""
    return f"{platform.deployment.public_url}{PATH}?key={mail.id}.{_signature(platform, mail)}"


def _mail(platform: Platform, key: str) -> Delivery | None:
    id, _, signature = key.partition(".")
    mail = platform.store.get(Delivery, id) if key.isascii() else None
    revoked_at = platform.keyring.keys.links_revoked_at
    if mail and revoked_at and mail.created_at < revoked_at:
        return None
    if mail and mail.link_expires_at and hmac.compare_digest(_signature(platform, mail), signature):
        return mail
    return None


def _holder(platform: Platform, mail: Delivery) -> Caller | None:
    """A link dies when its principal is disabled, or gets another address."""
    caller = access.acting_as(platform, mail.principal or "")
    address = recipients.address(platform, caller.principal, "email")
    if caller.principal.epoch != mail.epoch or address != mail.target:
        return None
    return caller


def look(platform: Platform, key: str) -> Visit:
    """Changes nothing, since mail scanners open every link."""
    if (mail := _mail(platform, key)) is None:
        return Visit("invalid")
    if mail.link_expires_at and mail.link_expires_at <= now():
        return Visit("expired")
    if mail.batch:
        return _look_at_forecast(platform, mail.batch, _holder(platform, mail))
    run = platform.store.must(Run, mail.run or "")
    lineage = access.load(platform, run.resource, history=True)
    caller = _holder(platform, mail)
    if caller is None or not lineage.allows(caller, actions.TRANSITIONS["approve"].role):
        return Visit("forbidden")
    votes.count(platform, run, lineage, caller.organization)
    plan = run.find_plan(mail.plan_digest)
    standing = approval_requests.standing(run, plan.digest)
    notice = approval_requests.request(run, plan, lineage)
    freeze_notes.add(notice, platform, [lineage], run.freeze_overrides)
    visit = Visit("open", caller.name, notice, standing)
    if standing.stage == "outdated":
        visit.verdict = "outdated"
    elif standing.stage == "expired":
        visit.verdict = "expired"
    elif any((vote.by, vote.plan_digest) == (caller.name, plan.digest) for vote in run.votes):
        visit.verdict = "used"
    elif standing.stage != "waiting":
        visit.verdict = "decided"
    elif obstacle := actions.decider_obstacle(lineage, caller, "approve"):
        visit.verdict = "forbidden"
        visit.refusal = obstacle.detail
    else:
        first = queries.changes(platform, caller, run.id, plan.digest, _CHANGES_SHOWN, None)
        visit.changes = first.items
        visit.more_changes = first.next is not None
    return visit


def _look_at_forecast(platform: Platform, batch: str, caller: Caller | None) -> Visit:
    found = forecast_requests.request(platform, batch, caller) if caller else None
    if caller is None or found is None or not found.shown:
        return Visit("forbidden")
    visit = Visit("open", caller.name, found.notice, found.standing, is_forecast=True)
    if found.standing.stage == "expired":
        visit.verdict = "expired"
    elif any(vote.by == caller.name for vote in found.shown[0].ballot.votes):
        visit.verdict = "used"
    elif found.standing.stage != "waiting":
        visit.verdict = "decided"
    elif obstacle := found.whole.obstacle(caller, "approve"):
        visit.verdict = "forbidden"
        visit.refusal = obstacle.detail
    else:
        _add_forecast_changes(platform, caller, batch, found.shown, visit)
    return visit


def _add_forecast_changes(
    platform: Platform, caller: Caller, batch: str, shown: list[Tally], visit: Visit
) -> None:
    for tally in (each for each in shown if not each.forecast.summary.changes_nothing):
        if (room := _CHANGES_SHOWN - len(visit.changes)) == 0:
            visit.more_changes = True
            return
        page = members.forecast_changes(platform, caller, batch, tally.forecast.key, room, None)
        title = tally.lineage.resource.title
        visit.changes += [
            each.model_copy(update={"address": f"{title}: {each.address}"}) for each in page.items
        ]
        visit.more_changes |= page.next is not None


def use(platform: Platform, key: str, choice: decisions.Choice, comment: str | None) -> Visit:
    """Casts the link holder's vote, on the one plan that the link was made for, under the API's rules."""
    before = look(platform, key)
    mail = _mail(platform, key)
    caller = _holder(platform, mail) if mail else None
    if mail and not caller:
        former = access.acting_as(platform, mail.principal or "")
        refusal = Forbidden("The link's holder has been disabled, or has another mail address now.")
        scope = platform.store.must(Run, mail.run).resource if mail.run else None
        refusals.record(platform, former, f"{choice} {mail.subject} by mail", refusal.denying(scope))
    # Someone who has lost the right goes on to be refused by the rules, so that the attempt is audited.
    if not (mail and caller) or before.verdict not in ("open", "forbidden"):
        return before
    try:
        decisions.decide(
            platform, caller, choice, mail.subject or "", mail.plan_digest or "", "mail", comment
        )
    except Unavailable:
        raise
    except Refusal as refusal:
        refused = look(platform, key)
        refused.refusal = refused.refusal or refusal.detail
        return refused
    after = look(platform, key)
    after.verdict = "approved" if choice == "approve" else "rejected"
    return after
