"""Looks for new tags in the repositories that templates watch. `watch_imports.py` publishes them."""

from datetime import UTC, datetime, timedelta

from groundplan.adapters.store import Span, Transaction, retried
from groundplan.domain.base.deadline import Deadline
from groundplan.domain.base.errors import Faults, Forbidden, Refusal
from groundplan.domain.base.ids import now, sortable
from groundplan.domain.base.queued_tasks import CheckWatch, PublishTags
from groundplan.domain.events.event import Event, event
from groundplan.domain.identity.principals import Caller
from groundplan.domain.identity.roles import SYSTEM
from groundplan.domain.jobs import TAGS_JOB
from groundplan.domain.templates.tags import matching, matching_tags
from groundplan.domain.templates.template import Template, Version
from groundplan.domain.templates.watch import WATCHES, WATCHES_FOR_JOB, Watch, WatchSpec
from groundplan.services import access, git_access, unreadable
from groundplan.services.integrations import credentials, selection
from groundplan.services.jobs import queue
from groundplan.services.platform import Platform
from groundplan.services.templates import default_version
from groundplan.wire.jobs import Access

_EVERY = timedelta(minutes=15)
# A job is billed by the minute, whatever it finds.
_EVERY_BY_JOB = timedelta(days=1)
_MOST_AT_ONCE = 100


def start_due(platform: Platform, deadline: Deadline) -> None:
    due = unreadable.skipped(platform).first(Watch, WATCHES, _MOST_AT_ONCE, Span(high=sortable(now())))
    for watch in deadline.limit(due):
        _postpone(platform, watch.id)
        platform.task_queue.send(CheckWatch(template=watch.id))
    # A watch may have begun to wait just as the last job ended.
    _start_job(platform)


@retried
def _postpone(platform: Platform, name: str) -> None:
    if watch := platform.store.get(Watch, name):
        watch.due_at = _next_time(platform, watch)
        platform.store.save(watch)


def _next_time(platform: Platform, watch: Watch) -> datetime:
    """All watches are due at the same moments, so that one job serves all that need one."""
    if platform.deployment.local:
        return now()
    seconds = (_EVERY_BY_JOB if watch.needs_job and watch.failures_in_a_row != 1 else _EVERY).total_seconds()
    return datetime.fromtimestamp((now().timestamp() // seconds + 1) * seconds, UTC)


def integrations_of(spec: WatchSpec, default: Version | None) -> list[str]:
    if spec.integrations is not None:
        return spec.integrations
    return default.integrations if default else []


def publisher_of(platform: Platform, watch: Watch, template: Template) -> Caller:
    publisher = access.acting_as(platform, watch.publisher)
    if not template.may_be_published_by(publisher):
        raise Forbidden(
            f"{watch.publisher} set the watch, and may no longer publish {template.id}. "
            "Save the watch again to take it over."
        )
    return publisher


def access_of(platform: Platform, watch: Watch) -> Access:
    """Refuses credentials that the watch's publisher could not use in an import by hand."""
    template, faults = platform.store.must(Template, watch.id), Faults()
    names = integrations_of(watch.spec, default_version.of(platform, template))
    selection.for_version(platform, publisher_of(platform, watch, template), names, faults, template.id)
    faults.raise_any()
    return Access(git=credentials.access(platform, names, read_only=True).git)


def check(platform: Platform, name: str) -> None:
    # Imported here, because its HTTP client would lengthen every cold start.
    from groundplan.adapters import git_http

    if (watch := platform.store.get(Watch, name)) is None:
        return
    spec = watch.spec
    result: dict[str, str] | str | None = None
    try:
        if host := git_access.for_watch(platform, name, spec):
            publisher_of(platform, watch, platform.store.must(Template, name))
            result = matching(host.tags(), spec.tags)
        else:
            logins = access_of(platform, watch).git
            if git_http.is_within_reach(spec.git, platform.deployment.local):
                result = matching_tags(git_http.advertised_refs(spec.git, logins), spec.tags)
    except Refusal as refusal:
        result = refusal.detail
    _store(platform, name, spec, result)
    if result is None:
        _start_job(platform)


@retried
def _store(platform: Platform, name: str, checked: WatchSpec, result: dict[str, str] | str | None) -> None:
    """Without a result, the watch waits for a job."""
    watch = platform.store.get(Watch, name)
    if watch is None or watch.spec != checked:
        return
    watch.needs_job = result is None
    with platform.store.transaction() as transaction:
        if result is None:
            watch.awaits_job = True
            watch.due_at = _next_time(platform, watch)
            transaction.put(watch)
        else:
            record(platform, transaction, watch, result)


def record(platform: Platform, transaction: Transaction, watch: Watch, result: dict[str, str] | str) -> None:
    """`result` is the tags that match, or why they could not be listed."""
    if isinstance(result, str):
        if watch.fail_check(result):
            transaction.put(failure_event(watch, result))
    else:
        default = default_version.of(platform, platform.store.must(Template, watch.id))
        watch.take_listing(result, default.label if default else None)
    watch.due_at = _next_time(platform, watch)
    transaction.put(watch)
    if watch.waiting or watch.importing:
        transaction.afterwards(lambda: platform.task_queue.send(PublishTags(template=watch.id)))


def failure_event(watch: Watch, error: str, label: str | None = None) -> Event:
    facts = {"template": watch.id, "version": label, "error": error}
    return event("template.watch_failed", SYSTEM, f"templates/{watch.id}", None, "failure", **facts)


@retried
def _start_job(platform: Platform) -> None:
    if platform.store.ids(WATCHES_FOR_JOB, 1) and not platform.store.claimant(TAGS_JOB):
        with platform.store.transaction() as transaction:
            queue.enqueue(platform, transaction, "tags", "watches")
