"""Tells approvers up front that a freeze is in the way."""

from collections.abc import Iterable

from groundplan.domain.freezes import FreezeOverride, not_overridden
from groundplan.domain.notifications.notices import Notice, Section
from groundplan.domain.resources.lineage import Lineage
from groundplan.services import access
from groundplan.services.freezes import freezes
from groundplan.services.platform import Platform


def add(
    notice: Notice, platform: Platform, lineages: Iterable[Lineage], overrides: list[FreezeOverride]
) -> None:
    within = (id for lineage in lineages for id in lineage.within)
    if found := not_overridden(freezes.in_force(platform, access.organization(platform), within), overrides):
        notice.sections.insert(0, Section.of("It cannot be approved now", [str(found[0])], alarming=True))
