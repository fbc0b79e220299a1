"""Follows the creations of an apply, to name those whose object may exist without being in the state."""

import re

from groundplan.domain.base.model import Json
from groundplan.domain.graph.objects import Orphan
from groundplan_runner.context import JobContext
from groundplan_runner.tofu.commands import Diagnostic, Outcome
from groundplan_runner.tofu.orphan_imports import PLACEHOLDER_IDS, STATE_ONLY_PROVIDERS
from groundplan_runner.tofu.state import State

# No network lies between these providers and their objects, so an error of theirs means that none was made.
_OFFLINE_PROVIDERS = STATE_ONLY_PROVIDERS | {"local"}
_PROVIDER_LOST = {"Plugin did not respond", "Plugin error", "Request cancelled"}
# A client error, as the SDKs of AWS, Azure, Google Cloud and Kubernetes word it. 408 and 499 are timeouts.
_REFUSAL = re.compile(
    r"(?:status ?code[:=]|unexpected status|googleapi: Error|RESPONSE) ?4(?!08|99)\d\d\b"
    r"|already exists|is forbidden|is invalid",
    re.IGNORECASE,
)
# The request that failed was not the one that creates, which may have succeeded before it.
_LATER_STEP = re.compile(
    r"\b(?:waiting|polling|reading|retrieving|describing|listing|tagging|setting|updating|enabling) "
    r"|operation error [\w -]+: (?:Get|Describe|List|Head|Tag|Update|Modify)",
    re.IGNORECASE,
)


def made_nothing(provider: str, errors: list[Diagnostic]) -> bool:
    """Whether the errors of a failed creation prove that there is no object. In doubt, they do not."""
    if not errors or any(error.summary in _PROVIDER_LOST for error in errors):
        return False
    if provider in _OFFLINE_PROVIDERS:
        return True
    texts = [f"{error.summary}: {error.detail}" for error in errors]
    return all(_REFUSAL.search(text) and not _LATER_STEP.search(text) for text in texts)


class Creations:
    def __init__(self, job: JobContext) -> None:
        self._job = job
        self._begun: dict[str, Orphan] = {}
        self._providers: dict[str, str] = {}
        # Their provider has answered, and a provisioner has begun.
        self._provisioned: set[str] = set()
        # The addresses at which the state may still hold an older object.
        self._occupied: set[str] = set()

    def follow(self, event: Json) -> None:
        match event:
            case {"type": "planned_change", "change": {"action": "replace", "resource": {"addr": address}}}:
                self._occupied.add(address)
            case {"type": "apply_complete", "hook": {"action": "delete", "resource": {"addr": address}}}:
                self._occupied.discard(address)
            case {"type": "provision_start", "hook": {"resource": {"addr": address}}}:
                if address in self._begun:
                    self._provisioned.add(address)
            case {"type": "apply_start" | "apply_complete", "hook": {"action": "create"} as hook}:
                self._note(
                    hook["resource"], hook.get("id_value") if event["type"] == "apply_complete" else None
                )

    def settle(self, outcome: Outcome) -> None:
        """Takes in how tofu ended. One that was killed or crashed has not saved its state."""
        if outcome.code not in (0, 1):
            self._occupied.update(self._begun)
            return
        self._occupied -= self._provisioned
        if self._job.cancelled:
            # An interrupted provider may not know what its request did.
            return
        errors: dict[str, list[Diagnostic]] = {}
        for error in outcome.errors:
            errors.setdefault(error.address, []).append(error)
        for address, orphan in list(self._begun.items()):
            if not orphan.id and made_nothing(self._providers[address], errors.get(address, [])):
                del self._begun[address]

    def outside(self, state: State) -> list[Orphan]:
        """Without an id, an object cannot be told from its predecessor here. The platform compares states."""
        ids = state.ids()
        return [
            orphan
            for address, orphan in self._begun.items()
            if address not in ids
            or (orphan.id not in ids[address] if orphan.id else address in self._occupied)
        ]

    def _note(self, resource: Json, id: str | None) -> None:
        address = resource["addr"]
        if not id or id == "(sensitive value)" or self._job.secrets.found_in(id):
            id = None
        self._providers[address] = resource["implied_provider"]
        self._begun[address] = Orphan(address=address, id=id, importable=id not in PLACEHOLDER_IDS)
        self._job.heartbeats.created(self._begun[address])
