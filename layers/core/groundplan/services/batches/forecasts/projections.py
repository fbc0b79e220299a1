"""Resources as they will be once the batch has applied them, which is what later members are forecast on.

They hold sealed secrets, so they lie with the batch's bundles, and are erased when the forecast is ready.
"""

from collections.abc import Mapping

from groundplan.domain.base.model import Model
from groundplan.domain.base.unknowns import UNKNOWN, has_unknown
from groundplan.domain.base.values import Value
from groundplan.domain.batches.batch import Batch
from groundplan.domain.forecasts.forecast import Forecast
from groundplan.domain.identity.roles import SYSTEM
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.resource import Resource
from groundplan.domain.runs.run import Run
from groundplan.domain.specs import GENERATED
from groundplan.services import access
from groundplan.services.jobs import task_artifacts
from groundplan.services.platform import Platform
from groundplan.services.rehearsal import Rehearsal
from groundplan.wire.jobs import OutputValue


class Foreseen(Model):
    """The run that a member would start, and its resource at that moment."""

    run: Run
    resource: Resource


def _key(batch: str, *parts: str) -> str:
    return task_artifacts.bundles_prefix(batch) + "/".join(parts)


def keep_saved(platform: Platform, batch: Batch, key: str, resource: Resource) -> None:
    """For a dry run, which saves no entry."""
    platform.artifacts.write(_key(batch.id, "saved", key), resource.model_dump_json().encode())


def saved(platform: Platform, forecast: Forecast) -> Resource | None:
    stored = platform.artifacts.read(_key(forecast.batch, "saved", forecast.key))
    return Resource.model_validate_json(stored) if stored else None


def keep_foreseen(platform: Platform, forecast: Forecast, foreseen: Foreseen) -> None:
    platform.artifacts.write(
        _key(forecast.batch, "runs", foreseen.run.id), foreseen.model_dump_json().encode()
    )


def foreseen(platform: Platform, forecast: Forecast) -> Foreseen | None:
    stored = platform.artifacts.read(_key(forecast.batch, "runs", forecast.run or ""))
    return Foreseen.model_validate_json(stored) if stored else None


def keep_applied(platform: Platform, forecast: Forecast, resource: Resource) -> None:
    platform.artifacts.write(
        _key(forecast.batch, "applied", forecast.key), resource.model_dump_json().encode()
    )


def at_its_turn(platform: Platform, forecast: Forecast, resource: Resource) -> tuple[Platform, Lineage]:
    """A platform on which the members before this one have been applied, and its lineage there."""
    rehearsal = Rehearsal(platform)
    for key in forecast.follows:
        if stored := platform.artifacts.read(_key(forecast.batch, "applied", key)):
            rehearsal.store.imagine(Resource.model_validate_json(stored))
    rehearsal.store.imagine(resource)
    return rehearsal.platform, access.load(rehearsal.platform, resource.id, history=True)


def applied(
    platform: Platform, lineage: Lineage, requesters: list[str], outputs: Mapping[str, OutputValue] | None
) -> Resource:
    """The resource after a run that succeeds. Without `outputs`, all of them are unknown."""
    resource = lineage.resource.model_copy(deep=True)
    version = lineage.version(resource.proposed.version)
    declared = {
        name: each
        for name, each in version.module.outputs.items()
        if not (version.generator and name == GENERATED)
    }
    if outputs is None:
        secret = {name for name, value in resource.outputs.items() if value.secret}
        outputs = {
            name: OutputValue(
                value=UNKNOWN, sensitive=name in secret or (name in declared and declared[name].sensitive)
            )
            for name in {*declared, *resource.outputs}
        }
    values = {name: Value() for name in declared}
    for name, output in outputs.items():
        old = resource.outputs.get(name)
        if old and output.sensitive and old.fingerprint == platform.keyring.sign("value", output.value):
            values[name] = old
        else:
            values[name] = platform.keyring.keep(output.value, output.sensitive)
            values[name].foreseen = has_unknown(output.value)
    resource.set_outputs(values, [name for name in requesters if name != SYSTEM])
    if resource.draft:
        resource.merge_draft(SYSTEM)
    resource.state = "provisioned"
    resource.run = None
    return resource
