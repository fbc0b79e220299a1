"""Every type of event, without the prefix. `events/` is generated from this, and subscriptions check it."""

from fnmatch import fnmatchcase
from typing import Literal, NamedTuple

from groundplan.domain.base.errors import did_you_mean

# What an event is about decides which fields it has. `any` may be about a resource or about none.
About = Literal["run", "resource", "platform", "any"]


class EventType(NamedTuple):
    about: About
    meaning: str


_MEANINGS: dict[About, dict[str, str]] = {
    "run": {
        "approval.requested": "A plan waits for approval.",
        "approval.reminded": "A plan still waits, and its reminder is due.",
        "approval.granted": "Somebody approved a plan. It may wait for more approvers.",
        "approval.rejected": "Somebody rejected a plan.",
        "approval.withdrawn": "An approval no longer counts, because its voter was disabled.",
        "approval.expired": "A plan was not approved in time.",
        "run.status_changed": "A run started, moved on or ended.",
        "run.cancel_requested": "Somebody asked for a run to stop.",
        "run.applied": "A plan was applied: its commit, digest, requesters, approvers and policy results.",
        "draft.merged": "An apply made a draft the resource's settings.",
    },
    "resource": {
        "resource.created": "A resource was created.",
        "resource.updated": "A resource was edited directly.",
        "resource.status_changed": "A resource's state or status changed.",
        "resource.outputs_changed": "A resource's outputs changed.",
        "resource.stale_changed": "A resource became stale, or caught up.",
        "resource.drift_detected": "A check found changes made outside Groundplan.",
        "resource.drift_cleared": "A resource no longer differs from its state.",
        "resource.expiring": "A resource's time ends within a day. `changes` holds `expires_at`.",
        "resource.expired": "A resource's time has ended, and its destroy was started if it needs one.",
        "resource.expiry_blocked": "An expired resource cannot be destroyed yet. `error` says why.",
        "resource.orphan_identified": "An admin gave the id of an object outside the state.",
        "resource.orphans_dismissed": "An admin dismissed objects that were named as outside the state.",
        "resource.output_revealed": "An admin read a sensitive output.",
        "resource.command_run": "An admin started a command in a pod.",
        "resource.state_downloaded": "An admin downloaded a state file.",
        "resource.state_restored": "An earlier version of a state was restored.",
        "resource.state_unlocked": "A state's lock was broken.",
        "resource.deleted": "A resource was deleted.",
        "resource.released": "A resource is no longer managed. Its state and infrastructure stay.",
        "draft.updated": "An edit was staged in a draft.",
        "draft.discarded": "A draft was discarded.",
    },
    "any": {
        "access.refused": "Somebody tried what they may not do.",
        "grant.created": "A role was granted or changed.",
        "grant.deleted": "A role was taken away.",
        "settings.updated": "The settings of the organization or of a subtree changed.",
    },
    "platform": {
        "batch.started": "A cascade, an upgrade or a check over a selection was started.",
        "batch.wave_started": "An upgrade began its next wave.",
        "batch.run_refused": "A batch could not start a resource's run. `error` says why.",
        "batch.cancel_requested": "Somebody asked for a batch to stop.",
        "batch.resumed": "A batch was resumed, perhaps with another version.",
        "batch.ended": "A batch ended as done, stopped or cancelled.",
        "platform.exported": "The whole platform was exported. `requesters` holds the AWS identity.",
        "platform.imported": "An export was imported. `requesters` holds the AWS identity.",
        "template.created": "A template was created.",
        "template.updated": "A template was edited.",
        "template.deleted": "A template was deleted.",
        "version.created": "The import of a version started.",
        "version.imported": "The import of a version ended. `outcome` says how.",
        "version.updated": "A version was edited.",
        "version.deleted": "A version was deleted.",
        "integration.created": "An integration was created.",
        "integration.updated": "An integration was edited.",
        "integration.checked": "An integration's credentials were tried. `outcome` says how it went.",
        "integration.deleted": "An integration was deleted.",
        "storage.created": "A storage was created.",
        "storage.updated": "A storage was edited.",
        "storage.deleted": "A storage was deleted.",
        "policy.created": "A policy was attached.",
        "policy.checked": "A policy's Rego was checked. `outcome` says how it went.",
        "policy.updated": "A policy was edited.",
        "policy.tested": "Somebody tried a policy on a past run.",
        "policy.deleted": "A policy was deleted.",
        "principal.created": "A principal was created.",
        "principal.updated": "A principal was edited, or enabled again.",
        "principal.disabled": "A principal was disabled.",
        "token.issued": "A token was issued.",
        "token.revoked": "A token was revoked.",
        "subscription.created": "A subscription was created.",
        "subscription.ended": "A subscription ended by itself. `reason` says why.",
        "subscription.deleted": "A subscription was deleted.",
        "delivery.resent": "A failed delivery was queued again.",
        "slack.connected": "The Slack app was connected, or given new credentials.",
        "slack.disconnected": "The Slack app was disconnected.",
        "dead_letter.resent": "A dead letter was sent again.",
        "dead_letter.discarded": "A dead letter was discarded.",
    },
}

TYPES = {
    name: EventType(about, meaning) for about, types in _MEANINGS.items() for name, meaning in types.items()
}


def type_fault(pattern: str) -> str | None:
    if any(fnmatchcase(known, pattern) for known in TYPES):
        return None
    return f'No event has the type "{pattern}".{did_you_mean(pattern, TYPES)}'
