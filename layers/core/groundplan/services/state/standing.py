"""What a resource is like with a given version of its state: its outputs, its objects and its last apply."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from groundplan.domain.base.values import Value
from groundplan.domain.graph.applied_objects import Apply, HeldObject
from groundplan.domain.integrations.integration import Integration
from groundplan.domain.resources.inheritance import snapshot_of
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.parts import Standing
from groundplan.domain.resources.resource import Resource, unique_claim
from groundplan.domain.resources.settings import Snapshot
from groundplan.domain.resources.states import State
from groundplan.domain.runs.run import Run
from groundplan.domain.state import objects as state_objects
from groundplan.domain.state.contents import Contents
from groundplan.domain.templates.template import Version, version_id
from groundplan.services.graph import applied_objects
from groundplan.services.integrations import credentials
from groundplan.services.platform import Platform

# Each is one read, within API Gateway's 30 s.
_APPLIES_SEARCHED = 500
# The runner keeps a Spec's Kubernetes objects in this one, and does not list it.
_INVENTORY = "terraform_data.groundplan_inventory"


@dataclass
class Found:
    standing: Standing
    objects: list[HeldObject]
    # The apply that wrote the version, if that is known.
    apply: Apply | None = None


def of_version(platform: Platform, lineage: Lineage, state: Contents) -> Found:
    """From the apply that left these bytes, or else from the bytes themselves."""
    resource = lineage.resource
    apply = apply_that_left(platform, resource, state)
    if apply and apply.left:
        found = Found(apply.left.model_copy(deep=True), applied_objects.held(platform, apply.id), apply)
    else:
        found = _read_from_file(platform, lineage, state)
    standing = found.standing
    if (standing.used or standing.has_objects or standing.state == "provisioned") and not _can_run(
        platform, resource, standing.used
    ):
        standing.guess(_latest_record(platform, lineage))
    if used := standing.used:
        used.workspace = resource.workspace
        # Another resource may have taken a unique value since.
        used.unique = {
            name: value
            for name, value in used.unique.items()
            if platform.store.claimant(unique_claim(resource.template, name, value)) in (None, resource.id)
        }
    found.objects = [each for each in found.objects if each.status != "orphaned"]
    return found


def apply_that_left(platform: Platform, resource: Resource, state: Contents) -> Apply | None:
    """The latest, since an apply that changes nothing leaves the same bytes as the one before it."""
    fingerprint = state.fingerprint
    return next((each for each in applies(platform, resource) if each.state_fingerprint == fingerprint), None)


def applies(platform: Platform, resource: Resource) -> Iterator[Apply]:
    """Newest first."""
    task = resource.objects_task
    for _ in range(_APPLIES_SEARCHED):
        if task is None:
            return
        yield (apply := platform.store.must(Apply, task))
        task = apply.previous


def _can_run(platform: Platform, resource: Resource, record: Snapshot | None) -> bool:
    """Its version or one of its integrations may have been deleted since."""
    return (
        record is not None
        and platform.store.get(Version, version_id(resource.template, record.version)) is not None
        and len(platform.store.many(Integration, record.integration_names)) == len(record.integration_names)
    )


def _latest_record(platform: Platform, lineage: Lineage) -> Snapshot:
    """The best guess of what made a state's objects. A destroy or a drift check is planned from it."""
    resource = lineage.resource
    record = resource.used
    if record is None and (run := next((each.run for each in applies(platform, resource) if each.run), None)):
        record = platform.store.must(Run, run).snapshot
    if record is None or not _can_run(platform, resource, record):
        record = snapshot_of(lineage, resource.settings)
    return record.model_copy(deep=True, update={"workspace": resource.workspace})


def _read_from_file(platform: Platform, lineage: Lineage, state: Contents) -> Found:
    resource = lineage.resource
    if state.is_blank:
        return Found(Standing(state="provision" if resource.state == "provision" else "destroyed"), [])
    # Without a whole apply behind it, a state is what a failed provision left.
    reached: State = "provisioned" if resource.applied_at or resource.adopted else "provision"
    standing = Standing(state=reached, has_objects=state.objects != 0, outputs=resource.outputs)
    known = _latest_objects(platform, resource)
    unverified = [each.model_copy(update={"status": "unknown"}) for each in known]
    if state.form != "plain":
        return Found(standing, unverified)

    document = state.document()
    secrets = {*state_objects.marked_secrets(document), *_known_secrets(platform, lineage)}
    # A generator's outputs are not in its state.
    if not lineage.version(resource.settings.version).generator:
        standing.outputs = _outputs(platform, lineage, document, secrets)
    by_address = {each.address: each for each in known}
    last_run = next((each.run for each in applies(platform, resource) if each.run), "")
    objects = []
    for one in state_objects.managed_objects(document, secrets):
        if one.address == _INVENTORY:
            objects += [each for each in unverified if each.address == each.id and each.plane == "kubernetes"]
        elif old := by_address.get(one.address):
            objects.append(
                old.model_copy(update=one.model_dump(include={"cloud_id", "provider_id", "status"}))
            )
        else:
            objects.append(HeldObject.model_validate({**dict(one), "run": last_run}))
    return Found(standing, objects)


def _latest_objects(platform: Platform, resource: Resource) -> list[HeldObject]:
    """Those of the last apply that left any. They have the ids, edges and runs that only a runner knows."""
    held = (applied_objects.held(platform, each.id) for each in islice(applies(platform, resource), 10))
    return [each for each in next(filter(None, held), []) if each.status != "orphaned"]


def _known_secrets(platform: Platform, lineage: Lineage) -> Iterator[str]:
    resource, record = lineage.resource, _latest_record(platform, lineage)
    inputs = [item.value for item in record.inputs.values()]
    for value in (*inputs, *resource.settings.variables.values(), *resource.outputs.values()):
        if value.secret:
            yield from state_objects.texts(platform.keyring.open(value))
    names = {*record.integration_names, *resource.integration_names}
    for integration in platform.store.many(Integration, names).values():
        yield from state_objects.texts(credentials.secrets_of(platform, integration))


def _outputs(
    platform: Platform, lineage: Lineage, document: state_objects.Document, secrets: set[str]
) -> dict[str, Value]:
    """An output is secret if the state marks it, if it is secret now, or if it holds a known secret."""
    outputs = {}
    for name, output in (document.get("outputs") or {}).items():
        value, current = output.get("value"), lineage.resource.outputs.get(name)
        is_marked = bool(output.get("sensitive") or (current and current.secret))
        outputs[name] = platform.keyring.keep(value, is_marked or state_objects.holds_secret(value, secrets))
    return outputs
