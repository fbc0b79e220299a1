"""What the runtimes of one Spec tell each other during one task."""

from dataclasses import dataclass, field

from groundplan.domain.base.model import Json
from groundplan.domain.specs import Spec
from groundplan.wire.jobs import OutputValue
from groundplan_runner.context import JobContext
from groundplan_runner.masking import Secrets
from groundplan_runner.specs.attributes import Attributes
from groundplan_runner.specs.inventory import Inventory
from groundplan_runner.tofu.redaction import texts
from groundplan_runner.working_folder import WorkingFolder


@dataclass
class SpecRun:
    job: JobContext
    folder: WorkingFolder
    # These three are for planning. An apply has only what each runtime saved.
    spec: Spec = field(default_factory=Spec)
    outputs: dict[str, OutputValue] = field(default_factory=dict)
    inventory: Inventory = field(default_factory=Inventory)
    # The addresses that a runtime other than Terraform's answers for, in a repair too.
    claimed: set[str] = field(default_factory=set)
    # Whether a runtime applies anything after Terraform's, whose dropped resources must then wait for it.
    has_later_work: bool = False
    # By id, of the resources that have been planned or applied so far.
    attributes: dict[str, Attributes] = field(default_factory=dict)
    # The secrets that went into the Spec, which itself has no way to mark them.
    secrets: list[Json] = field(default_factory=list)
    _forms: Secrets = field(default_factory=Secrets)
    _short: set[str] = field(default_factory=set)

    def add_secret(self, secret: Json) -> None:
        self.secrets.append(secret)
        cased = [form for text in texts(secret) for form in (text.lower(), text.upper())]
        for known in (self._forms, self.job.secrets):
            known.add(secret)
            known.add(cased)
        if isinstance(secret, str) and secret:
            self._short.add(secret)

    def is_secret(self, value: Json) -> bool:
        """Whether a value holds a secret. A secret too short to search for matches only a whole value."""
        return self._forms.found_in(value) or (isinstance(value, str) and value in self._short)
