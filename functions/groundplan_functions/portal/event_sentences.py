"""How each event reads as a sentence. A sentence quotes no value that a person typed, only names."""

from markupsafe import Markup, escape

from groundplan.domain.events.event import PREFIX
from groundplan.domain.events.types import TYPES
from groundplan.domain.identity.roles import SYSTEM
from groundplan.wire.identity import AuditItem
from groundplan_functions.portal import wording

# `{it}` is what the event is about, `{run}` its run, and `{name}` and `{version}` are its facts.
SENTENCES = {
    "approval.requested": "The {run} of {it} needs approval",
    "approval.reminded": "Approvers were reminded of the {run} of {it}",
    "approval.granted": "{actor} approved the {run} of {it}",
    "approval.rejected": "{actor} rejected the {run} of {it}",
    "approval.withdrawn": "An approval of the {run} of {it} no longer counts",
    "approval.quorum_changed": "The {run} of {it} needs another number of approvals",
    "approval.expired": "The {run} of {it} was not approved in time",
    "run.status_changed": "The {run} of {it} {progress}",
    "run.cancel_requested": "{actor} asked to stop the {run} of {it}",
    "run.applied": "The {run} of {it} was applied",
    "draft.merged": "The {run} of {it} made its draft current",
    "draft.updated": "{actor} edited the draft of {it}",
    "draft.discarded": "{actor} discarded the draft of {it}",
    "resource.created": "{actor} created {it}",
    "resource.updated": "{actor} edited {it}",
    "resource.moved": "{actor} moved {it}",
    "resource.move_finished": "Everything below {it} has followed its move",
    "resource.child_moved": "{actor} moved a child into or out of {it}",
    "resource.status_changed": "{it} {standing}",
    "resource.outputs_changed": "The outputs of {it} changed",
    "resource.stale_changed": "{it} {staleness}",
    "resource.drift_detected": "{it} was changed outside Groundplan",
    "resource.drift_cleared": "{it} has no drift any more",
    "resource.expiring": "{it} expires within a day",
    "resource.expired": "{it} expired",
    "resource.expiry_blocked": "{it} has expired, but cannot be destroyed yet",
    "resource.orphan_identified": "{actor} identified an orphan of {it}",
    "resource.orphans_dismissed": "{actor} dismissed orphans of {it}",
    "resource.output_revealed": "{actor} revealed a sensitive output of {it}",
    "resource.command_run": "{actor} ran a command in a pod of {it}",
    "resource.state_downloaded": "{actor} downloaded the state of {it}",
    "resource.state_restored": "{actor} restored an earlier state of {it}",
    "resource.state_unlocked": "{actor} unlocked the state of {it}",
    "resource.state_written": "{actor} wrote the state of {it}",
    "resource.deleted": "{actor} deleted {it}",
    "resource.released": "{actor} released {it}",
    "reference.severed": "{actor} ended references that {it} had to another resource",
    "referrer.severed": "{actor} ended another resource's references to {it}",
    "access.refused": "{actor} was refused an action on {it}",
    "grant.created": "{actor} gave {grantee} the role {role} on {it}",
    "grant.deleted": "{actor} took the role {role} on {it} from {grantee}",
    "settings.updated": "{actor} changed the settings of {it}",
    "batch.started": "{actor} started {it}",
    "batch.wave_started": "{actor} began the next wave of {it}",
    "batch.run_refused": "{actor} could not start a run of {it}",
    "batch.cancel_requested": "{actor} asked to stop {it}",
    "batch.resumed": "{actor} resumed {it}",
    "batch.ended": "{actor} ended {it} as {status}",
    "forecast.ready": "The forecast of {it} is ready",
    "forecast.reminded": "Approvers were reminded of the forecast of {it}",
    "forecast.approved": "{actor} approved the forecast of {it}",
    "forecast.rejected": "{actor} rejected the forecast of {it}",
    "forecast.expired": "The forecast of {it} was not approved in time",
    "blueprint.published": "{actor} published version {version} of {it}",
    "blueprint.deleted": "{actor} deleted version {version} of {it}",
    "agent.tool_called": "An agent of {actor} called the tool {name}",
    "repository.connected": "{actor} connected {it}",
    "repository.disconnected": "{actor} disconnected {it}",
    "repository.sync_failed": "{actor} can no longer follow {it}",
    "repository.apply_requested": "{actor} asked to apply {it}",
    "pull_request.allowed": "{actor} let the modules of {it} run",
    "pull_request.retried": "{actor} asked for a new forecast of {it}",
    "merge.started": "{actor} began to apply {it}",
    "merge.approval_requested": "An owner must approve {it}",
    "merge.approved": "{actor} approved {it}",
    "merge.rejected": "{actor} rejected {it}",
    "merge.ended": "{actor} ended {it} as {status}",
    "platform.exported": "The platform was exported",
    "platform.imported": "The export {name} was imported",
    "template.watch_failed": "{actor} could not follow the tags of {it}",
    "version.created": "{actor} began to import {it}",
    "version.imported": "{actor} imported {it}",
    "integration.checked": "{actor} tried the credentials of {it}",
    "freeze.created": "{actor} set {it}",
    "freeze.deleted": "{actor} ended {it}",
    "freeze.overridden": "{actor} let a change of {it} pass a freeze",
    "policy.checked": "{actor} checked {it}",
    "policy.tested": "{actor} tried a policy on a past run",
    "principal.created": "{actor} added {it}",
    "principal.disabled": "{actor} disabled {it}",
    "token.issued": "{actor} issued a token for {name}",
    "token.revoked": "{actor} revoked a token of {name}",
    "subscription.ended": "{actor} ended {it}",
    "delivery.resent": "{actor} sent a delivery again",
    "signing_key.rotated": "{actor} rotated the signing key",
    "slack.connected": "{actor} connected the Slack workspace {name}",
    "slack.disconnected": "{actor} disconnected the Slack workspace {name}",
    "dead_letter.resent": "{actor} sent a dead letter again",
    "dead_letter.discarded": "{actor} discarded a dead letter",
}
# For the other types, by their last word.
_USUAL = {
    "created": "{actor} created {it}",
    "updated": "{actor} edited {it}",
    "deleted": "{actor} deleted {it}",
}
# Where the usual sentence would claim what did not happen.
_FAILED = {
    "version.imported": "{actor} could not import {it}",
    "resource.state_restored": "{actor} could not restore an earlier state of {it}",
    "resource.state_unlocked": "{actor} could not unlock the state of {it}",
    "resource.state_written": "{actor} could not write the state of {it}",
}
_PROGRESS = {
    "queued": "is queued",
    "planning": "is being planned",
    "approval_pending": "is planned, and waits",
    "applying": "is being applied",
    "done": "has finished",
    "error": "failed",
    "rejected": "ended as rejected",
    "cancelled": "was cancelled",
}
_STATES = {
    "provision": "is not provisioned",
    "provisioned": "is now provisioned",
    "destroy": "is being destroyed",
    "destroyed": "is now destroyed",
}


def starts_run(item: AuditItem) -> bool:
    status = item.changes.get("status")
    return item.type == PREFIX + "run.status_changed" and status is not None and status.before is None


def pattern_of(item: AuditItem) -> str | None:
    type = item.type.removeprefix(PREFIX)
    if starts_run(item):
        return "{actor} started the {run} of {it}"
    if item.outcome == "failure" and type in _FAILED:
        return _FAILED[type]
    return SENTENCES.get(type) or _USUAL.get(type.rpartition(".")[2])


def sentence(item: AuditItem, it: Markup) -> Markup:
    """`it` names what the event is about."""
    facts, type = item.details, item.type.removeprefix(PREFIX)
    if (pattern := pattern_of(item)) is None:
        return escape(TYPES[type].meaning if type in TYPES else wording.words(type))
    run = wording.words(facts.action or "run").lower()
    status, stale = item.changes.get("status"), item.changes.get("stale")
    subject, grant = next(iter(item.changes.items()), ("", None))
    kind, _, grantee = subject.partition(":")
    return Markup(pattern).format(
        actor=_strong("Groundplan" if item.actor == SYSTEM else item.actor),
        it=it,
        run=link(run, f"/runs/{facts.run}") if facts.run else run,
        name=_strong(facts.name or ""),
        version=facts.version or "",
        progress=_PROGRESS.get(facts.run_status or "", "went on"),
        standing=_standing(item),
        staleness="became stale" if stale and stale.after else "is no longer stale",
        status=status.after if status else "over",
        grantee=("the group " if kind == "group" else "") + _strong(grantee),
        role=_strong(str(grant.after or grant.before)) if grant else "",
    )


def link(text: str, href: str | None, title: str = "") -> Markup:
    if href is None:
        return _strong(text)
    hint = Markup(' title="{}"').format(title) if title else ""
    return Markup('<a href="{}"{}>{}</a>').format(href, hint, text)


def _strong(text: str) -> Markup:
    return Markup("<strong>{}</strong>").format(text)


def _standing(item: AuditItem) -> str:
    facts = item.details
    if "state" in item.changes and facts.state in _STATES:
        return _STATES[facts.state]
    return f"now has the status “{wording.words(facts.status or 'unknown')}”"
