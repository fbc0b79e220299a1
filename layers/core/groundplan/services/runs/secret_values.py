"""Reads a run's secret references when its plan begins.

Each value is sealed into the run's snapshot. The apply therefore gets what the plan read, and everything that
masks a run's secrets knows it.
"""

from groundplan.adapters.clouds.aws_secrets import AwsSecretReader
from groundplan.domain.base.errors import Conflict, Refusal, Unavailable
from groundplan.domain.base.values import Value
from groundplan.domain.resources import secret_references
from groundplan.domain.resources.inheritance import Resolution
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.secret_references import Unusable
from groundplan.domain.resources.settings import SecretReference, Settings, Snapshot
from groundplan.domain.runs.run import Run
from groundplan.services.integrations import credentials
from groundplan.services.platform import Platform
from groundplan.services.resources import validation
from groundplan.services.runs import snapshots

_CODE = "secret_unreadable"


def before_task(platform: Platform, lineage: Lineage, run: Run) -> None:
    """Refuses if the run cannot go on. The caller stores the run with its new task."""
    if run.action == "recreate" and run.phase == "destroy":
        # Nothing may be destroyed that a missing secret would keep from being created again.
        _Reading(platform, lineage, run, run.snapshots["create"]).read_all()
    if run.status == "applying":
        return
    reading = _Reading(platform, lineage, run, run.snapshot)
    run.secret_warnings = []
    if run.phase == "destroy" or run.action == "check_drift":
        run.secret_warnings = reading.read_or_keep_applied()
    elif reading.references:
        reading.read_all()
        _require_frozen_unchanged(platform, lineage, run.snapshot)
        # Only now is it known whether a secret has been rotated.
        snapshots.note_changes(platform, lineage, run)


class _Reading:
    def __init__(self, platform: Platform, lineage: Lineage, run: Run, snapshot: Snapshot) -> None:
        self._platform = platform
        self._lineage = lineage
        self._session = run.id
        self._snapshot = snapshot
        self._reader: AwsSecretReader | None = None
        self.references = snapshot.secret_references

    def read_all(self) -> None:
        failures = []
        for name, reference in self.references.items():
            try:
                self._read(name, reference)
            except Unavailable:
                raise
            except (Unusable, Refusal) as cause:
                failures.append(f"secret_references.{name}: {cause}")
        if failures:
            raise Conflict("\n".join(failures), code=_CODE)

    def read_or_keep_applied(self) -> list[str]:
        """A secret that is gone, or no longer allowed, must not keep objects from being destroyed."""
        warnings = []
        for name, reference in self.references.items():
            try:
                self._read(name, reference)
            except (Unusable, Refusal) as cause:
                warnings.append(f"secret_references.{name}: {cause} {self._fall_back(name, cause)}")
        return warnings

    def _fall_back(self, name: str, cause: Exception) -> str:
        if self._snapshot.inputs[name].value.secret:
            return "The value of the last apply is used."
        if self._lineage.version(self._snapshot.version).variables[name].required:
            advice = f"No earlier value is known. Give {name} a value of its own, and start the run again."
            raise Conflict(f"secret_references.{name}: {cause} {advice}", code=_CODE)
        del self._snapshot.inputs[name]
        return "No earlier value is known, so the module's default is used."

    def _read(self, name: str, reference: SecretReference) -> None:
        platform = self._platform
        integration = secret_references.reader(self._lineage, self._snapshot.integrations)
        arn = secret_references.allowed_arn(reference.arn, integration, platform.deployment.local)
        if self._reader is None:
            self._reader = AwsSecretReader(credentials.aws_account(platform, integration), self._session)
        found, secret = self._reader.read(arn)
        # AWS completes a partial ARN, and what it found must be allowed too.
        secret_references.allowed_arn(found, integration, platform.deployment.local)
        variable = self._lineage.version(self._snapshot.version).variables[name]
        value = secret_references.value_of(secret, reference, variable)
        self._snapshot.inputs[name].value = Value(sealed=platform.keyring.seal(value))


def _require_frozen_unchanged(platform: Platform, lineage: Lineage, snapshot: Snapshot) -> None:
    resolution = Resolution(inputs=snapshot.inputs)
    changed = validation.thawed(platform, lineage, Settings(version=snapshot.version), resolution)
    if names := sorted(changed.keys() & snapshot.secret_references.keys()):
        raise Conflict(
            f"secret_references.{names[0]}: The variable is frozen while {lineage.resource.title} has "
            "objects, and the secret's value is not the one that was applied. Put that back, or recreate.",
            code="frozen",
        )
