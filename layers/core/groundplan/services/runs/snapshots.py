"""Fixing the values that a run's plans are made from."""

from groundplan.domain.base.errors import Conflict, Faults
from groundplan.domain.resources.inheritance import Resolution, resolve
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.settings import Input, Origin, Settings, Snapshot
from groundplan.domain.runs.run import Run
from groundplan.services.integrations import selection
from groundplan.services.kubernetes import clusters
from groundplan.services.platform import Platform
from groundplan.services.resources import validation
from groundplan.services.resources.settings_editor import scopes


def proposed(
    platform: Platform, lineage: Lineage, settings: Settings, frozen: bool = True
) -> tuple[Snapshot, Resolution]:
    """What the settings come to today. Refuses with everything that would stop the run."""
    faults = Faults()
    resolution = validation.check(platform, lineage, settings, faults)
    faults.errors += resolution.gaps.errors
    for name in resolution.missing:
        faults.add(f"variables.{name}", "It is required, and has no value yet.")
    for name in validation.thawed(platform, lineage, settings, resolution) if frozen else ():
        validation.refuse_frozen(lineage, resolution, name, faults)
    chosen = selection.choose(platform, settings.integrations, scopes(lineage), faults)
    selection.require_clouds(chosen, lineage.version(settings.version).providers, faults)
    if lineage.version(settings.version).needs_cluster:
        try:
            clusters.find(platform, lineage, settings.integrations)
        except Conflict as refusal:
            faults.add("integrations", refusal.detail)
    faults.raise_any()
    snapshot = resolution.snapshot(settings)
    snapshot.unique = settings.unique
    return snapshot, resolution


def last_applied(lineage: Lineage) -> Snapshot:
    """For a destroy or a drift check, which must look where the objects are, whatever has changed since.

    Only secrets are taken from today's settings, since the ones that were applied may have expired.
    """
    resource = lineage.resource
    assert resource.used is not None, "A resource that holds infrastructure has been applied."
    snapshot = resource.used.model_copy(deep=True)
    known = lineage.version(snapshot.version).variables
    for name, value in resource.proposed.variables.items():
        if value.secret and name in known and (known[name].ephemeral or resource.state != "provisioned"):
            snapshot.inputs[name] = Input(
                value=value, sensitive=True, source=Origin(kind="own", resource=resource.id)
            )
    return snapshot


def is_outdated(lineage: Lineage, run: Run) -> bool:
    """An edit of the resource itself ends its run at once, so only what it inherits is left to compare."""
    if run.phase == "destroy" or run.read_only:
        return False
    return resolve(lineage, lineage.resource.proposed).inherited != run.snapshot.inherited


INHERITED_CHANGE = "a value that the resource inherits or references has changed"
