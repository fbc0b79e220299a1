"""Work that is done after a request has been answered. Each task is done at least once.

A task's `NAME` and fields lie in SQS and in dead letters, so they must never change. They hold ids and
cursors, never secrets.
"""

from typing import ClassVar, Literal, get_args

from groundplan.domain.base.model import Json, Model


class SignalWorkflow(Model):
    NAME: ClassVar[str] = "ring"
    id: str


class EraseUnstartedFile(Model):
    NAME: ClassVar[str] = "erase_unstarted_file"
    batch: str


class ReviveBatch(Model):
    NAME: ClassVar[str] = "revive_batch"
    id: str


class IndexApply(Model):
    NAME: ClassVar[str] = "index_apply"
    task: str


class UnindexResource(Model):
    NAME: ClassVar[str] = "unindex"
    resource: str
    start: int = 0


class MarkStaleBelow(Model):
    NAME: ClassVar[str] = "mark_stale_below"
    resource: str
    cursor: str | None = None


class MarkStaleReferrers(Model):
    NAME: ClassVar[str] = "mark_stale_referrers"
    source: str
    cursor: str | None = None


class MarkStaleUsers(Model):
    NAME: ClassVar[str] = "mark_stale_users"
    integration: str
    cursor: str | None = None


class FollowRules(Model):
    NAME: ClassVar[str] = "follow_rules"
    template: str
    version: str
    cursor: str | None = None


class FollowMove(Model):
    NAME: ClassVar[str] = "follow_move"
    resource: str


class RecountVotes(Model):
    NAME: ClassVar[str] = "recount_votes"
    cursor: str | None = None


class SendDeliveries(Model):
    NAME: ClassVar[str] = "deliver"
    # Names the receiver whose queue is due.
    lane: str


class DecideSlackClick(Model):
    NAME: ClassVar[str] = "slack_click"
    click: str
    user: str
    conversation: str
    choice: Literal["approve", "reject"]
    # For a forecast, the batch's id and the forecast's digest.
    run: str
    plan: str


class ReactAgain(Model):
    NAME: ClassVar[str] = "react"
    type: str
    event_id: str


class Republish(Model):
    NAME: ClassVar[str] = "republish"
    since: str
    until: str
    cursor: str | None = None


class PublishEvent(Model):
    NAME: ClassVar[str] = "publish_event"
    event_id: str


class CheckWatch(Model):
    NAME: ClassVar[str] = "check_watch"
    template: str


class PublishTags(Model):
    NAME: ClassVar[str] = "publish_tags"
    template: str


class SyncRepository(Model):
    NAME: ClassVar[str] = "sync_repository"
    repository: str


class Relist(Model):
    NAME: ClassVar[str] = "relist"
    id: str
    # Begin a backfill, although the last one has ended.
    anew: bool = False


QueuedTask = (
    SignalWorkflow
    | EraseUnstartedFile
    | ReviveBatch
    | IndexApply
    | UnindexResource
    | MarkStaleBelow
    | MarkStaleReferrers
    | MarkStaleUsers
    | FollowRules
    | FollowMove
    | Relist
    | RecountVotes
    | SendDeliveries
    | DecideSlackClick
    | ReactAgain
    | Republish
    | PublishEvent
    | CheckWatch
    | PublishTags
    | SyncRepository
)
_BY_NAME: dict[str, type[QueuedTask]] = {kind.NAME: kind for kind in get_args(QueuedTask)}


def read_task(name: str, arguments: dict[str, Json]) -> QueuedTask:
    return _BY_NAME[name].model_validate(arguments)
