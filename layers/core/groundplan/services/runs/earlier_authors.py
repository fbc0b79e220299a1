"""The authors of inherited changes, for a resource that was last applied before authors were logged.

Its record names no revision of its ancestors, so their stored revisions are searched. Where the time of a
change does not settle whether it was applied, its author counts.
"""

from collections.abc import Iterator
from datetime import datetime
from functools import cache
from itertools import pairwise

from groundplan.adapters.store.queries import NEWEST_FIRST
from groundplan.domain.base.model import Model
from groundplan.domain.resources.changes import Difference, places
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.revision import REVISIONS, Revision
from groundplan.domain.resources.settings import Settings, Snapshot
from groundplan.domain.runs.run import RUNS_OF, Run
from groundplan.services.platform import Platform

_REVISIONS_SEARCHED = 200
_RUNS_SEARCHED = 20


def credit(platform: Platform, lineage: Lineage, planned: Snapshot, changes: list[Difference]) -> None:
    resource = lineage.resource
    applied_at = resource.applied_at or resource.created_at

    @cache
    def history(ancestor: str) -> list[Revision]:
        return platform.store.first(Revision, REVISIONS.of(ancestor), _REVISIONS_SEARCHED, NEWEST_FIRST)[::-1]

    for change in changes:
        if change.kind == "tag":
            source = planned.tag_sources.get(change.name)
        elif change.kind == "variable":
            source = planned.inputs[change.name].source if change.name in planned.inputs else None
        else:
            continue
        edits = [edit for each in places(lineage, source) for edit in _edits(history(each.id), change)]
        if source and source.resource and source.output:
            edits += _applies(platform, source.resource)
        edits.sort()
        authors = [name for at, name in edits if at > applied_at]
        # The value differs from the applied one, so its last edit came too late for that apply.
        if not authors and not change.authors and resource.applied_at:
            authors = [name for at, name in edits if at == edits[-1][0]]
        change.credit(authors)


def _edits(revisions: list[Revision], change: Difference) -> Iterator[tuple[datetime, str]]:
    def setting(settings: Settings) -> list[Model]:
        group = settings.dependency_tags if change.kind == "tag" else settings.dependency_configs
        return [each for each in group if each.name == change.name]

    for earlier, later in pairwise(revisions):
        if setting(earlier.settings) != setting(later.settings):
            # A staged change reaches descendants only when its draft is merged.
            merges = (each for each in revisions if each.number > later.number and each.cause == "merged")
            effective = next(merges, later) if later.cause == "staged" else later
            yield effective.created_at, later.author


def _applies(platform: Platform, resource: str) -> Iterator[tuple[datetime, str]]:
    """Any apply may have changed an output."""
    for run in platform.store.first(Run, RUNS_OF.of(resource), _RUNS_SEARCHED, NEWEST_FIRST):
        if run.before:
            yield from ((run.steps[-1].at, name) for name in run.requesters)
