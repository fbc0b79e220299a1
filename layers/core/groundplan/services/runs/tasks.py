"""What a run's runner is given: its task, and credentials that fit the moment."""

from groundplan.domain.base import limits
from groundplan.domain.base.errors import Conflict
from groundplan.domain.base.masking import SECRET_ID
from groundplan.domain.base.model import Json
from groundplan.domain.base.unknowns import has_unknown
from groundplan.domain.graph.objects import Orphan
from groundplan.domain.integrations.integration import Integration
from groundplan.domain.resources import locks
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.resource import Resource
from groundplan.domain.resources.settings import TAGS_VARIABLE, Snapshot
from groundplan.domain.runs.run import Run
from groundplan.domain.templates.template import Version, version_id
from groundplan.services.checks import checks
from groundplan.services.integrations import credentials
from groundplan.services.kubernetes import clusters
from groundplan.services.platform import Platform
from groundplan.services.policies import inputs, policies
from groundplan.services.runs import forecast_approval
from groundplan.services.storages import backends
from groundplan.services.templates import engines
from groundplan.wire.jobs import ApplyTask, Backend, Engine, PlanTask

_PLAN_SECONDS = 2 * 3600


def version_of(platform: Platform, run: Run, resource: Resource) -> Version | None:
    """None only for a temporary version that has been deleted since."""
    return platform.store.get(Version, version_id(resource.template, run.snapshot.version))


def task(platform: Platform, run: Run, lineage: Lineage, version: Version, id: str) -> PlanTask | ApplyTask:
    resource, snapshot, applying = lineage.resource, run.snapshot, run.status == "applying"
    if run.is_unreviewed:
        credentials.require_read_only(platform, snapshot.integration_names)
    variables = {name: platform.keyring.open(item.value) for name, item in snapshot.inputs.items()}
    if isinstance(variables.get(TAGS_VARIABLE), dict) and snapshot.inputs[TAGS_VARIABLE].value.secret:
        variables[TAGS_VARIABLE] = locks.without_overrides(variables[TAGS_VARIABLE], snapshot)
    # A plan shows old values beside new ones, so the old secrets must be masked too.
    earlier = [
        *resource.outputs.values(),
        *(item.value for item in (resource.used or snapshot).inputs.values()),
    ]
    current = {item.value.fingerprint for item in snapshot.inputs.values() if item.value.secret}
    names = list(dict.fromkeys([*snapshot.integrations, *version.integrations]))
    common: dict[str, Json] = {
        "id": id,
        "template_kind": "generator" if version.generator else version.kind,
        "source_sha256": version.sha256,
        "path": version.path,
        "engine": _engine(platform, run, version),
        "resource": resource.id,
        "variables": variables,
        "sensitive": [name for name, item in snapshot.inputs.items() if item.sensitive],
        "ephemeral": [name for name in snapshot.inputs if version.variables[name].ephemeral],
        "tags": snapshot.tags,
        "options": snapshot.run_options,
        "share_providers": platform.deployment.share_providers,
        "locked_tags": snapshot.locked_tags,
        "untagged_types": version.untagged_types,
        "integrations": snapshot.integration_names,
        "backend": _backend(platform, run, resource),
        "access": credentials.access(platform, names, read_only=not applying),
        "secrets": [platform.keyring.open(v) for v in earlier if v.secret and v.fingerprint not in current],
    }
    credentials.add_providers(platform, snapshot, common["access"])
    secret_ids = [*run.secret_imports.values(), *resource.secret_orphan_ids.values()]
    common["secrets"] += map(platform.keyring.unseal, [*secret_ids, *resource.once_in_clear.values()])
    if common["template_kind"] != "module":
        try:
            common["access"].eks = clusters.find(platform, lineage, snapshot.integrations).eks
        except Conflict as refusal:
            common["access"].no_cluster = refusal.detail
    if applying:
        assert run.plan is not None
        _require_same_integrations(platform, snapshot)
        return ApplyTask(
            **common, seconds=limits.APPLY_SECONDS, digest=run.plan.digest, destroy=run.phase == "destroy"
        )
    judges = [] if run.action == "check_drift" else policies.in_force(platform, resource)
    return PlanTask(
        **common,
        seconds=_PLAN_SECONDS,
        mode="destroy" if run.phase == "destroy" else "drift" if run.action == "check_drift" else "normal",
        will_apply=not run.read_only,
        repairs=run.repairs.model_copy(update={"imports": _imports(platform, run)}),
        checks=checks.for_plan(platform, run, lineage),
        policies=list(map(inputs.source, judges)),
        policy_context=inputs.context(platform, run, lineage) if judges else {},
        orphans=[] if run.action == "check_drift" else _orphans_to_import(platform, resource),
        outline_key=forecast_approval.hash_key(platform, run) if run.forecast else None,
        is_forecast=run.is_foreseen,
        unknown={
            name: version.variables[name].type
            for name, item in snapshot.inputs.items()
            if item.value.foreseen and has_unknown(variables[name])
        },
    )


def _engine(platform: Platform, run: Run, version: Version) -> Engine:
    """An apply uses its plan's build, whatever the deployment's default has become since."""
    if run.status != "applying":
        return engines.for_task(platform, version.engine)
    # A plan that names no build was made before a deployment could choose one.
    return run.find_plan().engine or Engine(**version.engine.model_dump())


def _backend(platform: Platform, run: Run, resource: Resource) -> Backend:
    workspace = run.snapshot.workspace
    if run.plans_on_copy:
        return Backend(type="local", config={}, workspace=workspace)
    return backends.backend(platform, *resource.state_place, workspace, write=run.status == "applying")


def _imports(platform: Platform, run: Run) -> dict[str, str]:
    secret = {address: platform.keyring.unseal(id) for address, id in run.secret_imports.items()}
    return run.repairs.imports | secret


def _orphans_to_import(platform: Platform, resource: Resource) -> list[Orphan]:
    orphans = [orphan.model_copy() for orphan in resource.orphans if orphan.awaits_import]
    for orphan in orphans:
        if orphan.id == SECRET_ID and (sealed := resource.secret_orphan_ids.get(orphan.address)):
            orphan.id = platform.keyring.unseal(sealed)
    return orphans


def _require_same_integrations(platform: Platform, snapshot: Snapshot) -> None:
    """Read after their values were, so an edit at that very moment cannot reach the apply unseen."""
    for name, integration in platform.store.many(Integration, snapshot.integration_revisions).items():
        if integration.authors.revision != snapshot.integration_revisions[name]:
            raise Conflict(f"The integration {name} changed after the plan was made. Start a new run.")
