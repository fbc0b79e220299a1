"""The parts of the smoke test, in order. Each leans on one more piece of the deployment than the last."""

import json
import secrets
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from groundplan.client import Client, GroundplanError
from groundplan.client.polls import polls
from groundplan.domain.resources.settings import DependencyConfig
from groundplan.domain.resources.states import RunAction
from groundplan.domain.runs.approval_rules import ApprovalChange
from groundplan.domain.runs.run import ENDED
from groundplan.domain.templates.template import SourceSpec
from groundplan.wire.identity import SubtreeUpdate
from groundplan.wire.resources import NewResource, ResourceChange, ResourceFilter
from groundplan.wire.runs import NewRun, RunView
from groundplan.wire.templates import NewTemplate, NewVersion

MODULE = """
variable "word" { type = string }
variable "secret" {
  type      = string
  sensitive = true
}
resource "terraform_data" "this" { input = var.word }
output "word" { value = terraform_data.this.output }
output "secret" {
  value     = var.secret
  sensitive = true
}
"""


class Life:
    """Works below an abstract resource of its own, whose approval settings concern nothing else."""

    def __init__(self, client: Client, patience: float) -> None:
        self.name = f"smoke-{secrets.token_hex(4)}"
        self._client, self._patience = client, patience
        self._top_name, self._secret = f"{self.name}-top", secrets.token_hex(16)
        self._upload = self._top = self._resource = self._run = ""
        self._is_person = self._began = False

    def reach(self) -> None:
        self._client.health()

    def sign_in(self) -> None:
        me = self._client.me()
        _expect(me.role == "owner", f"{me.name} is not an owner of the organization.")
        self._is_person = me.kind == "person"

    def upload(self) -> None:
        with TemporaryDirectory() as folder:
            Path(folder, "main.tf").write_text(MODULE, "utf-8")
            self._upload = self._client.versions.upload(folder)

    def import_version(self) -> None:
        client, self._began = self._client, True
        client.templates.create(NewTemplate(name=self._top_name, abstract=True))
        client.templates.create(NewTemplate(name=self.name, parents=[self._top_name]))
        client.versions.create(self.name, NewVersion(version="1", source=SourceSpec(upload=self._upload)))
        version = client.versions.wait(self.name, "1", timeout=self._patience)
        _expect(version.status == "ready", version.error or "The import failed.")

    def create(self) -> None:
        client = self._client
        top = NewResource(name=self.name, template=self._top_name, dependency_configs=_passing_down("one"))
        self._top = client.resources.create(top).id
        # A service principal can never approve.
        rules = ApprovalChange(required=self._is_person, approvers=1, allow_self=True)
        client.subtree_settings.edit(self._top, SubtreeUpdate(approval=rules))
        new = NewResource(
            name=self.name,
            template=self.name,
            parents=[self._top],
            variables={"secret": self._secret},
            integrations=[],
        )
        self._resource = client.resources.create(new).id

    def plan(self, action: RunAction = "provision") -> None:
        self._run = self._client.runs.start(self._resource, NewRun(action=action)).id
        self._wait(through_approval=False)

    def apply(self) -> None:
        run = self._client.runs.get(self._run)
        if run.status == "approval_pending" and run.plan:
            self._client.runs.approve(run.id, run.plan.digest)
        self._wait(through_approval=True)

    def read_back(self, word: str = "one") -> None:
        client = self._client
        output = client.resources.get(self._resource).outputs.get("word")
        _expect(output and output.value == word, "The output is not what was applied.")
        _expect(client.resources.reveal(self._resource, "secret") == self._secret, "The secret has changed.")
        _expect(json.loads(client.state.download(self._resource))["resources"], "The state is empty.")
        log = "".join(client.runs.log(self._run))
        _expect(log and self._secret not in log, "The run's log is empty, or shows the secret.")

    def hear_event(self) -> None:
        """Only a reaction to the edit's event puts the resource on the list of stale ones."""
        self._client.resources.edit(self._top, ResourceChange(dependency_configs=_passing_down("two")))
        for _ in polls("The wait for an event", self._patience):
            if any(self._client.resources.list(ResourceFilter(template=self.name, stale=True))):
                return

    def update(self) -> None:
        self.plan("update")
        self.apply()
        self.read_back("two")

    def destroy(self) -> None:
        self.plan("destroy")
        self.apply()
        state = json.loads(self._client.state.download(self._resource))
        _expect(not state.get("resources"), "The state still holds the object.")

    def clean_up(self) -> None:
        """Asks what is there, since a reply may have been lost. Raises the first refusal, at the end."""
        if not self._began:
            return
        client, refusals = self._client, list[GroundplanError]()
        steps: list[Callable[[], None]] = [
            partial(self._remove_resources, self.name),
            partial(self._remove_resources, self._top_name),
            partial(client.versions.delete, self.name, "1"),
            partial(client.templates.delete, self.name),
            partial(client.templates.delete, self._top_name),
        ]
        for step in steps:
            try:
                step()
            except GroundplanError as error:
                refusals += [error] * (error.status != 404)
        if refusals:
            raise refusals[0]

    def _remove_resources(self, template: str) -> None:
        client = self._client
        for resource in list(client.resources.list(ResourceFilter(template=template))):
            if resource.run:
                with suppress(GroundplanError):  # It may have ended by itself.
                    client.runs.cancel(resource.run)
                client.runs.wait(resource.run, through_approval=True, timeout=self._patience)
            # Its one object exists nowhere but in its state.
            empty = "delete" in client.resources.get(resource.id).allowed_actions
            (client.resources.delete if empty else client.resources.release)(resource.id)

    def _wait(self, *, through_approval: bool) -> None:
        runs = self._client.runs
        try:
            run = runs.wait(self._run, through_approval=through_approval, timeout=self._patience)
        except GroundplanError as error:
            if error.code != "timeout":
                raise
            run = runs.get(self._run)
            late = f"Run {run.id} is still {run.status} after {self._patience:g} s. {run.waiting or ''}"
            raise GroundplanError(late.strip(), "timeout") from None
        _expect(run.status == "done" or run.status not in ENDED, _ending(run))


def _ending(run: RunView) -> str:
    return f"Run {run.id} ended as {run.status}: {run.error}"


def _passing_down(word: str) -> list[DependencyConfig]:
    return [DependencyConfig(name="word", value=word, inherited_by_children=True)]


def _expect(holds: object, otherwise: str) -> None:
    if not holds:
        raise GroundplanError(otherwise, "failed")


class Part(NamedTuple):
    name: str
    do: Callable[[Life], None]
    look_at: str


_RUN = "`groundplan doctor`, then the logs of the steps function and the runner."

PARTS = [
    Part(
        "reach the API", Life.reach, "the address, a custom domain's DNS record, and the API function's log."
    ),
    Part(
        "sign in",
        Life.sign_in,
        "GROUNDPLAN_TOKEN, which must be an owner's. `groundplan deploy --new-token` gives one.",
    ),
    Part("upload a module", Life.upload, "whether this machine reaches S3, and the KMS key's policy."),
    Part(
        "import it in a job",
        Life.import_version,
        "the quota in `groundplan doctor`, the state machine's last execution, and the runner's log. "
        "A runner in a VPC needs a way out to the internet.",
    ),
    Part("create a resource", Life.create, "the storage `default`, and the API function's log."),
    Part("plan", Life.plan, f"the organization's policies, and {_RUN}"),
    Part("approve and apply", Life.apply, f"the state role in {_RUN}"),
    Part("read outputs, state and log", Life.read_back, "the state role in `groundplan doctor`."),
    Part(
        "react to an event",
        Life.hear_event,
        "`groundplan dead-letter list`, and the logs of the publish and react functions.",
    ),
    Part("update", Life.update, _RUN),
    Part("destroy", Life.destroy, f"the organization's policies, and {_RUN}"),
]
CLEAN_UP = Part(
    "clean up",
    Life.clean_up,
    "`groundplan list` and `groundplan template list`. Delete what is named smoke-*.",
)
