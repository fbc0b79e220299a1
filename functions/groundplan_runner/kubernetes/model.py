"""What the runtime keeps: in the inventory between runs, and in the bundle between a plan and its apply."""

from typing import Literal

from groundplan.domain.base.model import Json, Model
from groundplan.domain.graph.objects import ManagedObject
from groundplan.domain.specs.model import Place


class Entry(Model):
    """`namespace` is the true one: empty for a kind that has none, whatever the Spec wrote."""

    id: str
    api_version: str
    kind: str
    namespace: str
    name: str
    needs: list[str] = []
    # How many seconds the Spec gives it to become ready, and to go.
    timeout: int | None = None

    @property
    def place(self) -> Place:
        return Place(self.api_version.rpartition("/")[0], self.kind, self.namespace, self.name)

    def is_a(self, core_kind: str) -> bool:
        return self.place[:2] == ("", core_kind)

    def managed(self) -> ManagedObject:
        return ManagedObject(
            id=self.id,
            address=self.id,
            namespace=self.name if self.is_a("Namespace") else self.namespace,
            plane="kubernetes",
            type=self.kind,
            name=self.name,
            depends_on=self.needs,
        )


class Holdings(Model):
    """The runtime's part of the inventory."""

    server: str = ""
    # The resources that have had this state. A label of any of them marks an object as this one's.
    owners: list[str] = []
    # In the order of creation. Each may exist; the cluster says which do.
    entries: list[Entry] = []


class Step(Model):
    entry: Entry
    action: Literal["add", "change", "replace", "destroy", "keep"]
    # As the Spec has them, and the values of those references that the plan knew.
    attributes: dict[str, Json] = {}
    known: dict[str, Json] = {}
    # The references whose values are secret.
    sensitive: list[str] = []
    # Of the object that the plan saw.
    uid: str | None = None
    fingerprint: str = ""


class SavedPlan(Model):
    server: str = ""
    steps: list[Step] = []
    # In a run with targets.
    left_alone: list[Entry] = []
    # To mask in the apply's log, each with whether it is to be masked only there.
    secrets: list[tuple[Json, bool]] = []
