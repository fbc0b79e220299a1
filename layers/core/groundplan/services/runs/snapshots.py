"""Fixes the record of what a run applies, and compares it with the last apply and with the present."""

from groundplan.domain.base import limits
from groundplan.domain.base.errors import Conflict, Invalid
from groundplan.domain.base.values import Value
from groundplan.domain.hcl import check_value
from groundplan.domain.resources import moves
from groundplan.domain.resources.changes import (
    authors_of_removals,
    between,
    edited_integrations,
    since_last_apply,
)
from groundplan.domain.resources.inheritance import Resolution, overrides, snapshot_of
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.providers import needs_default_integration
from groundplan.domain.resources.settings import Input, Origin, Settings, Snapshot
from groundplan.domain.runs.run import Run
from groundplan.domain.templates.variables import Rules
from groundplan.services.integrations import locations, selection
from groundplan.services.kubernetes import clusters
from groundplan.services.platform import Platform
from groundplan.services.resources import provider_settings, validation
from groundplan.services.resources.settings_editor import scopes
from groundplan.services.runs import earlier_authors

_NAMED = 5


def proposed(platform: Platform, lineage: Lineage, settings: Settings, frozen: bool = True) -> Snapshot:
    """What the settings come to today. Refuses with everything that would stop the run."""
    faults = validation.obstacles(platform, lineage, settings, frozen)
    chosen = selection.choose(platform, settings.integrations, scopes(lineage), faults)
    of_providers = provider_settings.check(platform, lineage, settings, faults)
    if not needs_default_integration(lineage.version(settings.version), settings.providers):
        chosen += of_providers
    selection.require_clouds(chosen, lineage.version(settings.version).providers, faults)
    if lineage.version(settings.version).needs_cluster:
        try:
            clusters.find(platform, lineage, settings.integrations)
        except Conflict as refusal:
            faults.add("integrations", refusal.detail)
    faults.raise_any()
    planned = snapshot_of(lineage, settings)
    if not frozen:
        # A recreate has destroyed every object before it plans this record, so it may go anywhere.
        return locations.located(lineage, planned)
    planned = locations.for_planning(lineage, planned)
    provider_settings.refuse_moves(platform, lineage, planned, faults)
    faults.raise_any()
    return planned


def last_applied(lineage: Lineage) -> Snapshot:
    """For a destroy or a drift check, which must look where the objects are, whatever has changed since.

    Only run options and secrets are today's, since the secrets that were applied may have expired.
    """
    resource = lineage.resource
    # Objects that came by a restore or as orphans may have no record.
    snapshot = locations.located(lineage, resource.used or snapshot_of(lineage, resource.settings))
    snapshot.workspace = resource.workspace
    snapshot.name = resource.name
    snapshot.integration_revisions = lineage.integration_revisions(snapshot.integration_names)
    snapshot.revisions = lineage.revisions
    version = lineage.version(snapshot.version)
    today = resource.proposed
    snapshot.run_options = today.run_options
    for name, variable in version.variables.items():
        applied = snapshot.inputs.get(name)
        was_never_read = applied is not None and applied.is_unread
        if not (variable.ephemeral or resource.state != "provisioned" or was_never_read):
            continue
        own = Origin(kind="own", resource=resource.id)
        if (value := today.variables.get(name)) and (value.secret or was_never_read):
            snapshot.inputs[name] = Input(value=value, sensitive=True, source=own)
        elif reference := today.secret_references.get(name):
            # The applied value stays, in case the secret cannot be read.
            kept = applied.value if applied and applied.value.secret else Value()
            source = own.model_copy(update=dict(reference))
            snapshot.inputs[name] = Input(value=kept, sensitive=True, source=source)
        elif applied and applied.source.kind == "version_default":
            default = version.rules.get(name, Rules()).default
            if default and default.secret:
                snapshot.inputs[name] = Input(value=default, sensitive=True, source=applied.source)
    return snapshot


def renew(platform: Platform, lineage: Lineage, run: Run) -> None:
    """Fixes the run's record again, from today's values. Refuses with whatever would now stop the run."""
    taken = dict(run.snapshots)
    if "create" in taken:
        is_frozen = run.action != "recreate" or run.phase == "create"
        taken["create"] = proposed(platform, lineage, lineage.resource.proposed.model_copy(), is_frozen)
        run.overrides = overrides(lineage, lineage.resource.proposed)[: limits.PAGE]
    if run.phase == "destroy":
        taken["destroy"] = last_applied(lineage)
    run.snapshots = taken
    note_changes(platform, lineage, run)


def why_outdated(platform: Platform, lineage: Lineage, run: Run) -> str | None:
    """What has changed since the run's record was fixed, if that voids its plan."""
    if run.read_only:
        return None
    if why := moves.why_void(lineage, run.snapshot.revisions):
        return why
    if run.expired:
        root, moment = run.expired
        if root not in lineage.resource.ancestors or lineage.resources[root].expires_at != moment:
            return "the expiry that started it was changed"
        if lineage.resources[root].protected:
            return f"{lineage.resources[root].title} was protected"
    found = list(edited_integrations(lineage, run.snapshot))
    if run.phase == "create":
        today = snapshot_of(lineage, lineage.resource.proposed)
        differing = between(lineage, run.snapshot, today)
        # A rename voids nothing, and an edit of the labels has ended the run by itself.
        found += [each for each in differing if each.kind not in ("name", "labels")]
    subjects = list(dict.fromkeys(each.subject for each in found))
    if run.snapshot.revisions is None and not subjects:
        # An old record names no revision of its integrations, so only the time can tell.
        edited = (lineage.integrations.get(name) for name in run.snapshot.integrations)
        subjects = [
            f"the integration {each.id}" for each in edited if each and each.updated_at > run.created_at
        ]
    if (
        not subjects
        and (doubt := _reason_to_check_again(lineage, run))
        and _would_be_refused(platform, lineage, run)
    ):
        subjects = [doubt]
    if not subjects:
        return None
    more = " and more" if len(subjects) > _NAMED else ""
    return f"{', '.join(subjects[:_NAMED])}{more} changed after the run was started"


def _reason_to_check_again(lineage: Lineage, run: Run) -> str | None:
    """What may have changed so that the run would now be refused, although its record is the same."""
    planned = run.snapshots.get("create")
    if planned and planned.rules_revision != lineage.version(planned.version).rule_authors.revision:
        return "the rules of its version"
    # A recreate is asked before it destroys, since afterwards it could not create.
    if run.action == "recreate" and run.phase == "destroy":
        return "something that it needs to be created again"
    return None


def _would_be_refused(platform: Platform, lineage: Lineage, run: Run) -> bool:
    """Whether its values would stop the run if it were started now, the secrets that it has read included."""
    resource, planned = lineage.resource, run.snapshots["create"]
    settings = resource.proposed.model_copy(deep=True)
    try:
        proposed(platform, lineage, settings, frozen=run.action != "recreate")
        platform.store.require_claims_free(resource.model_copy(update={"settings": settings}), set())
    except (Invalid, Conflict):
        return True
    read = {name: item for name, item in planned.inputs.items() if item.source.arn and not item.is_unread}
    variables = lineage.version(planned.version).variables
    if any(check_value(variables[name], platform.keyring.open(item.value)) for name, item in read.items()):
        return True
    is_recreate = run.action == "recreate"
    return not is_recreate and bool(
        validation.thawed(platform, lineage, settings, Resolution(planned.inputs))
    )


def note_changes(platform: Platform, lineage: Lineage, run: Run) -> None:
    """Works out what the run changes, and with that who may not approve it."""
    if run.action == "check_drift":
        return
    resource = lineage.resource
    if run.action == "destroy":
        renames = between(lineage, resource.applied or resource.used, run.snapshot)
        run.note_changes([each for each in renames if each.kind == "name"])
        return
    planned = run.snapshots["create"]
    if resource.applied is None and resource.used:
        # No apply has succeeded, so what the failed one was given is still its authors' change.
        run.note_changes(between(lineage, None, planned))
    if run.earlier_plans:
        found = between(lineage, run.snapshots["destroy"], planned)
    else:
        found = since_last_apply(lineage, planned)
    if resource.applied_revisions is None:
        earlier_authors.credit(platform, lineage, planned, found)
    if resource.applied is None:
        run.add_requesters(authors_of_removals(lineage, planned))
    run.note_changes(found)


def complete_old_run(platform: Platform, lineage: Lineage, run: Run) -> None:
    """A run that was stored without revisions has no changes either, and may lack some of its requesters."""
    if run.snapshot.revisions is None and not run.changes:
        note_changes(platform, lineage, run)
