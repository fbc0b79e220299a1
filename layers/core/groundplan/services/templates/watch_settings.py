"""Setting, ending and showing a template's watch."""

from groundplan.adapters.store import Transaction, retried
from groundplan.domain.base.errors import Conflict, Faults
from groundplan.domain.events.event import FieldChange, differences
from groundplan.domain.identity.principals import Caller
from groundplan.domain.templates.sources import check_source
from groundplan.domain.templates.template import Template
from groundplan.domain.templates.watch import Watch, WatchSpec
from groundplan.services.integrations import selection
from groundplan.services.platform import Platform
from groundplan.services.templates import default_version, watch_checks
from groundplan.wire.templates import WatchStatus


def save(
    platform: Platform, transaction: Transaction, caller: Caller, template: Template
) -> dict[str, FieldChange]:
    """Brings the watch into line with `template.watch`. Returns its change of publisher."""
    earlier, spec = platform.store.get(Watch, template.id), template.watch
    if spec is None:
        if earlier:
            transaction.delete(earlier)
        return {}
    _check(platform, transaction, caller, template, spec)
    before = {"watch_publisher": earlier.publisher} if earlier else {}
    if earlier and (earlier.spec.git, earlier.spec.tags) == (spec.git, spec.tags):
        watch = earlier
        watch.spec = spec
        watch.publisher = caller.name
        watch.try_again()
    else:
        watch = Watch(id=template.id, spec=spec, publisher=caller.name)
        watch._stored = earlier._stored if earlier else None
    transaction.put(watch)
    # At once, so that the reply shows a wrong address, and a tag that is pushed next counts as new.
    transaction.afterwards(lambda: watch_checks.check(platform, template.id))
    return differences(before, {"watch_publisher": caller.name})


def _check(
    platform: Platform, transaction: Transaction, caller: Caller, template: Template, spec: WatchSpec
) -> None:
    faults, of_integrations = Faults(), Faults()
    if template.abstract:
        faults.add("watch", "An abstract template has no versions.")
    for error in check_source(spec.git, path=spec.path or ".", allow_file_urls=platform.deployment.local):
        faults.add(error.field.replace("source.", "watch."), error.message)
    names = watch_checks.integrations_of(spec, default_version.of(platform, template))
    transaction.rely_on(*selection.for_version(platform, caller, names, of_integrations, template.id))
    for error in of_integrations.errors:
        faults.add("watch.integrations", error.message, denying=of_integrations.refusal().denied)
    faults.raise_any()


@retried
def try_again(platform: Platform, name: str) -> None:
    if (watch := platform.store.get(Watch, name)) is None:
        raise Conflict(f"The template {name} watches no repository.", code="no_watch")
    watch.try_again()
    platform.store.save(watch)


def status(platform: Platform, template: Template) -> WatchStatus | None:
    watch = platform.store.get(Watch, template.id) if template.watch else None
    if watch is None:
        return None
    return WatchStatus(
        publisher=watch.publisher,
        checked_at=watch.checked_at,
        next_check_at=watch.due_at,
        checking=watch.awaits_job,
        error=watch.error,
        matching_tags=len(watch.seen or ()),
        importing=[*filter(None, [watch.importing]), *watch.waiting][:100],
        failed=watch.failed,
        moved=watch.moved,
    )
