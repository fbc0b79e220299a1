"""Starting a run."""

from groundplan.adapters.store import Transaction, retried
from groundplan.domain.base import limits
from groundplan.domain.base.errors import Conflict, Faults, TooLarge
from groundplan.domain.base.ids import new_id
from groundplan.domain.base.masking import NOT_AN_ID, SECRET_ID, has_secret_id
from groundplan.domain.identity.principals import Caller
from groundplan.domain.resources import actions
from groundplan.domain.resources.inheritance import Override, overrides
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.listings import HOLDING
from groundplan.domain.resources.resource import Resource
from groundplan.domain.resources.settings import Settings, Snapshot
from groundplan.domain.resources.states import READ_ONLY
from groundplan.domain.runs.repairs import Repairs, address_fault
from groundplan.domain.runs.run import Phase, Run
from groundplan.services import access, known_secrets, paths
from groundplan.services.integrations import credentials
from groundplan.services.platform import Platform
from groundplan.services.resources import referrers, unfinished_moves
from groundplan.services.resources.settings_editor import SettingsEditor
from groundplan.services.runs import queries, snapshots
from groundplan.services.transitions import RunChange
from groundplan.wire.resources import SettingsChange
from groundplan.wire.runs import NewRun, RunView

_NAMED = 20
_REPAIRS_BYTES = 32 * 1024


@retried
def start(platform: Platform, caller: Caller, resource_id: str, new: NewRun) -> RunView:
    lineage = access.load(platform, resource_id)
    with platform.store.transaction() as transaction:
        run = begin(platform, transaction, caller, lineage, new)
    return queries.view(platform, run, lineage, caller)


def begin(
    platform: Platform,
    transaction: Transaction,
    caller: Caller,
    lineage: Lineage,
    new: NewRun,
    batch: str | None = None,
    speculative: bool = False,
    gone_below: str | None = None,
) -> Run:
    """Adds the start of a run to a transaction, or refuses before it has added anything.

    A preview passes the root of its cascade as `gone_below`, since all below it will be destroyed first.
    """
    resource, action = lineage.resource, new.action
    actions.require_role(lineage, caller, action)
    resource.require_revision(new.revision)
    repairs = _repairs(lineage, caller, new)
    has_seen_draft = new.take_draft or new.revision is not None
    if repairs and action in ("provision", "update") and not has_seen_draft:
        resource.require_no_draft_of_others(caller.name)
    speculative |= new.version is not None or new.variables is not None
    if refusal := actions.obstacle(
        resource.model_copy(update={"run": None}) if speculative else resource, action
    ):
        raise refusal
    above = [] if action in ("destroy", *READ_ONLY) else _standing_dependencies(lineage, action)
    if action in ("destroy", "recreate"):
        unfinished_moves.require_none(platform, resource, action)
        if gone_below is None:
            _require_nothing_below(platform, resource, action)
        referrers.require_none_holding(platform, caller, resource, action, gone_below)

    taken: dict[Phase, Snapshot] = {}
    requesters = {caller.name}
    own_overrides: list[Override] = []
    if action in ("destroy", "recreate"):
        taken["destroy"] = snapshots.last_applied(lineage)
    if action == "check_drift":
        taken["create"] = snapshots.last_applied(lineage)
    elif action != "destroy":
        settings = _temporary(platform, caller, lineage, new) if speculative else resource.proposed
        taken["create"] = snapshots.proposed(platform, lineage, settings, frozen=action != "recreate")
        requesters |= {*resource.editors, *(resource.draft.all_authors if resource.draft else ())}
        own_overrides = overrides(lineage, settings)[: limits.PAGE]
    if speculative:
        # Another run may be moving the state, so this one only looks at it where it is.
        taken["create"].workspace = resource.workspace
    phase: Phase = "destroy" if "destroy" in taken else "create"
    version = lineage.version(taken[phase].version)
    if version.is_unreviewed:
        credentials.require_read_only(platform, taken[phase].integration_names)
    # A Spec's objects are also named by their ids, which only its runner knows.
    if version.kind == "module" and not version.generator:
        _require_addresses(repairs)
    applied_labels = (resource.used.labels if resource.used else None) or []
    run = Run(
        id=new_id("run"),
        resource=resource.id,
        ancestors=list(resource.ancestors),
        action=action,
        requester=caller.name,
        requesters=sorted(requesters),
        repairs=repairs,
        is_unreviewed=version.is_unreviewed,
        speculative=speculative,
        batch=batch,
        revision=resource.revision,
        commit=version.commit,
        labels=sorted({*resource.settings.labels, *resource.proposed.labels, *applied_labels}),
        overrides=own_overrides,
        phase=phase,
        snapshots=taken,
        status_before=resource.status,
    )
    _keep_secrets_out(platform, lineage, run, new.reason)
    snapshots.note_changes(platform, lineage, run)
    # A run marks its ancestors and sources, and a destroy fails on a fresh mark: one of the two loses.
    transaction.rely_on(*above)
    if phase == "destroy":
        transaction.exclude_reliers(resource)
    change = RunChange(platform, transaction, run, resource, caller.name)
    change.need_job()
    change.move("queued")
    return run


def _keep_secrets_out(platform: Platform, lineage: Lineage, run: Run, reason: str | None) -> None:
    """Seals each id to import that is a secret, and masks the reason, before any event repeats them."""
    known = known_secrets.around(platform, lineage, run.secrets())
    for address, id in run.repairs.imports.items():
        if has_secret_id(address) or known.found_in(id):
            run.secret_imports[address] = platform.keyring.seal(id)
    run.repairs.imports |= dict.fromkeys(run.secret_imports, SECRET_ID)
    run.reason = known_secrets.around(platform, lineage, run.secrets()).mask(reason)


def _repairs(lineage: Lineage, caller: Caller, new: NewRun) -> Repairs:
    repairs, faults = Repairs(**new.model_dump(include=set(Repairs.model_fields))), Faults()
    if repairs:
        lineage.require(caller, "admin", "repair it")
        if not (new.reason or "").strip():
            faults.add("reason", "A repair needs a reason, which its approvers will read.")
    for address in sorted({*repairs.replace} & {*repairs.forget}):
        faults.add("forget", f"{address} can be replaced or forgotten, and not both.")
    if SECRET_ID in repairs.imports.values():
        faults.add("imports", NOT_AN_ID)
    # They are repeated in each of the run's events, and an event may have 256 KB.
    if len(repairs.model_dump_json().encode()) > _REPAIRS_BYTES:
        raise TooLarge(f"The repairs may have {_REPAIRS_BYTES // 1024} KB in all. Make them in several runs.")
    possible = {"destroy": {"targets", "refresh"}, "recreate": set(), "check_drift": set()}.get(new.action)
    for name in repairs.model_dump(exclude_defaults=True):
        if possible is not None and name not in possible:
            faults.add(name, f"A {new.action} cannot carry this. Use an update.")
    for name in ("version", "variables"):
        if getattr(new, name) is not None and new.action != "dry_run":
            faults.add(name, "Only a dry run takes temporary values. Edit the resource instead.")
    faults.raise_any()
    return repairs


def _require_addresses(repairs: Repairs) -> None:
    faults = Faults()
    for name, given in repairs.model_dump(exclude={"refresh"}).items():
        for text in [*given, *(given.values() if name == "moves" else ())]:
            if fault := address_fault(text):
                faults.add(name, fault)
    faults.raise_any()


def _temporary(platform: Platform, caller: Caller, lineage: Lineage, new: NewRun) -> Settings:
    faults = Faults()
    change = SettingsChange(version=new.version, variables=new.variables)
    editor = SettingsEditor(platform, caller, lineage, faults, for_dry_run=True)
    settings = editor.apply(lineage.resource.proposed, change)
    faults.raise_any()
    return settings


def _standing_dependencies(lineage: Lineage, action: str) -> list[Resource]:
    """Its concrete ancestors and the resources that it refers to, all of which must be provisioned."""
    resource = lineage.resource
    ids = dict.fromkeys([*resource.concrete_ancestors, *sorted(resource.proposed.referred_ids)])
    needed = [lineage.resources[id] for id in ids]
    for each in needed:
        if each.state != "provisioned" or each.is_going_away:
            why = "is about to be destroyed" if each.state == "provisioned" else "is not provisioned"
            is_ancestor = each.id in resource.ancestors
            relation = "ancestor" if is_ancestor else "source"
            named = lineage.of(each).title if is_ancestor else each.title
            raise Conflict(
                f"Cannot {action} {resource.title}: its {relation} {named} {why}.",
                code="parent_not_provisioned" if is_ancestor else "source_not_provisioned",
            )
    return needed


def _require_nothing_below(platform: Platform, resource: Resource, action: str) -> None:
    holding = (
        platform.store.first(Resource, HOLDING.of(resource.id), _NAMED + 1) if resource.child_count else []
    )
    if holding:
        names = ", ".join(paths.titles(platform, holding, _NAMED)) + (
            ", and more" if len(holding) > _NAMED else ""
        )
        raise Conflict(
            f"Cannot {action} {resource.title}: descendants hold infrastructure or are being applied "
            f"({names}). Destroy them first, or use a cascade.",
            code="has_descendants",
        )
