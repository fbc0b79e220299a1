"""What must differ on the target: places, providers' hashes, and all that belongs to a local trial."""

import hashlib
import json
import re
from collections.abc import Iterable

from groundplan.adapters.deployment import Deployment
from groundplan.domain.base.records import Record
from groundplan.domain.identity.principals import Organization, Principal, Token
from groundplan.domain.identity.roles import ADMIN, principal_subject
from groundplan.domain.integrations.integration import SANDBOX, Integration
from groundplan.domain.notifications.slack import SlackApp
from groundplan.domain.resources.resource import Resource
from groundplan.domain.storages import Storage
from groundplan.domain.templates.template import Version
from groundplan.services.jobs import task_artifacts
from groundplan_infra.backup.archive import Origin, Shelf
from groundplan_infra.backup.provider_locks import Relocking

_AWS_PROVIDER = re.compile(r'/(aws|awscc)"\]')


class Adaptation:
    """Show it every file before the first record, since records tell of their files."""

    def __init__(self, origin: Origin, target: Deployment, records: Iterable[Record]) -> None:
        self._origin, self._target = origin, target
        self._leaves_trial = origin.local and not target.local
        self._relocking = Relocking(from_local=origin.local, to_local=target.local)
        self._notes: dict[str, None] = {}
        self._storages: dict[str, Storage] = {}
        self._simulated: set[str] = set()
        # The AWS integrations that reach AWS itself.
        self._real: set[str] = set()
        self._used: set[str] = set()
        self._sources: dict[str, Version] = {}
        self._digests: dict[str, str] = {}
        self._emptied: set[str] = set()
        self.admin = Principal(id=ADMIN)
        self.emails: set[str] = set()
        resources = [resource for record in records if (resource := self._survey(record))]
        self._simulated_states = dict(pair for each in resources for pair in self._states_of(each))

    @property
    def notes(self) -> list[str]:
        unhashed = [
            f"The provider {name} could not be fetched from here. Its version stays locked, without hashes."
            for name in sorted(self._relocking.unhashed)
        ]
        return [*self._notes, *unhashed]

    def file(self, shelf: Shelf, key: str, data: bytes) -> bytes:
        if shelf == "artifacts" and (version := self._sources.get(key)):
            data = self._relocking.source(version, data)
            self._digests[version.id] = hashlib.sha256(data).hexdigest()
        elif (resource := self._simulated_states.get((shelf, key))) and (rest := _without_aws(data)):
            self._emptied.add(resource)
            return rest
        return data

    def keeps(self, record: Record) -> bool:
        """Changes the record in place, and tells whether the target gets it."""
        target = self._target
        match record:
            case Storage(integration=None):
                own = {"bucket": target.state_bucket, "region": target.region, "kms_key_id": target.key_arn}
                record.config |= own
            case Storage() if record.integration in self._simulated:
                self._say(
                    f'The storage "{record.id}" lay in the simulated cloud. Its states did not come along.'
                )
            case Version():
                record.sha256 = self._digests.get(record.id, record.sha256)
            case Resource():
                self._resource(record)
            case Integration():
                return self._integration(record)
            case Organization():
                self._organization(record)
            case Token() if self._leaves_trial:
                self._say("The trial's tokens did not come along. Issue new ones.")
                return False
            case SlackApp() if record.api_url and not target.local:
                self._say("The Slack app was a stand-in, and is not connected.")
                return False
        return True

    def _survey(self, record: Record) -> Resource | None:
        match record:
            case Storage():
                self._storages[record.id] = record
                self._used.add(record.integration or "")
            case Integration(kind="aws") if self._origin.local and "profile" not in record.config:
                self._simulated.add(record.id)
            case Integration(kind="aws"):
                self._real.add(record.id)
            case Version():
                self._used.update(record.integrations)
                if self._relocking.concerns(record):
                    self._sources[task_artifacts.task_key(record.job, "source")] = record
            case Principal():
                self.admin = record if record.id == ADMIN else self.admin
                self.emails.add((record.email or "").lower())
            case Resource(deleted=False):
                self._used.update(record.integration_names)
                return record if self._origin.local else None
        return None

    def _states_of(self, resource: Resource) -> Iterable[tuple[tuple[Shelf, str], str]]:
        if self._is_simulated(resource):
            if self._in_own_bucket(resource):
                for location in resource.state_files.values():
                    yield ("state", location.removeprefix(f"s3://{self._origin.state_bucket}/")), resource.id
            if resource.rescued_task:
                yield ("artifacts", task_artifacts.rescued_state_key(resource.rescued_task)), resource.id

    def _is_simulated(self, resource: Resource) -> bool:
        """Whether all of its AWS objects are. A real one must never be taken out of a state."""
        names = (resource.used or resource.settings).integration_names
        return not self._simulated.isdisjoint(names) and self._real.isdisjoint(names)

    def _in_own_bucket(self, resource: Resource) -> bool:
        storage = self._storages.get(resource.storage or "")
        return storage is not None and storage.integration is None

    def _resource(self, resource: Resource) -> None:
        if self._in_own_bucket(resource):
            old, new = (f"s3://{each.state_bucket}/" for each in (self._origin, self._target))
            resource.state_files = {
                name: at.replace(old, new, 1) for name, at in resource.state_files.items()
            }
        if (storage := self._storages.get(resource.storage or "")) and storage.integration in self._simulated:
            # Its state did not come along, so its next run starts a new one.
            resource.state_lineage = None
        if resource.id in self._emptied:
            resource.drifted = resource.state == "provisioned"
            self._say(
                f"The AWS objects of {resource.title} were simulated, and are taken out of its state. "
                "An update creates them."
            )
        if resource.used and resource.used.locations is None and self._is_simulated(resource):
            resource.used.locations = {}
        elif resource.used and resource.used.locations:
            # Nothing is left in a simulated account, so a real integration may take its place.
            locations = resource.used.locations.items()
            resource.used.locations = {
                key: at for key, at in locations if at.integration not in self._simulated
            }
        if self._is_simulated(resource):
            # The next plan would import whatever has that id in a real account.
            resource.orphans = [o for o in resource.orphans if not re.search(r"\baws(cc)?[_:]", o.address)]

    def _integration(self, integration: Integration) -> bool:
        name = integration.id
        if self._leaves_trial and name == SANDBOX and name in self._simulated:
            integration.default, integration.check = False, None
            integration.description = "A local trial's simulated AWS. It reaches nothing here."
            if name in self._used:
                self._say(
                    f'The integration "{name}" reaches nothing here. Give its resources a real one: '
                    f"`groundplan edit RESOURCE --unset-integration {name} --integration NAME`."
                )
            return name in self._used
        if self._leaves_trial and integration.config.keys() & {"profile", "endpoint"}:
            self._say(f'The integration "{name}" names a profile or an endpoint, which work only locally.')
        elif self._leaves_trial and name in self._simulated:
            self._say(f'The integration "{name}" reached the simulated cloud, and now reaches AWS itself.')
        if "role_arn" in integration.config and not self._target.local:
            self._say(f"A role must trust this platform: `groundplan integration role-template {name}`.")
        return True

    def _organization(self, organization: Organization) -> None:
        if organization.grants.get(principal_subject(ADMIN)) != "owner" or self.admin.disabled:
            self._say(f"{ADMIN} is an owner again, so that this platform's token goes on working.")
        organization.grants[principal_subject(ADMIN)] = "owner"
        if self._leaves_trial and organization.approval.allow_self:
            organization.approval.allow_self = False
            self._say("Self-approval is off, as on any new deployment.")

    def _say(self, note: str) -> None:
        self._notes[note] = None


def _without_aws(data: bytes) -> bytes | None:
    """None if it holds nothing of AWS. A simulated bucket's or role's name may be a real one's too."""
    # A float would round tofu's numbers. No text in the state can hold the state's own hash.
    mark = hashlib.sha256(data).hexdigest()
    try:
        state = json.loads(data, parse_float=lambda number: mark + number)
        rest = [each for each in state["resources"] if not _AWS_PROVIDER.search(each["provider"])]
        changed = {**state, "resources": rest, "serial": state["serial"] + 1}
    except (ValueError, KeyError, TypeError):
        return None
    if len(rest) == len(state["resources"]):
        return None
    return re.sub(f'"{mark}([^"]+)"', r"\1", json.dumps(changed, indent=2)).encode()
