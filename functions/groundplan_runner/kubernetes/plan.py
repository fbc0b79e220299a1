"""Decides what becomes of each object, and has the server try it."""

import re
from collections.abc import Iterator

from groundplan.adapters.kubernetes import ClusterRefusal
from groundplan.domain.base.model import Json
from groundplan.domain.specs import SpecResource
from groundplan.domain.specs.labels import OWNER
from groundplan.domain.specs.references import parse_reference, replaced
from groundplan.wire.jobs import PlanTask
from groundplan_runner.context import TaskFailed
from groundplan_runner.kubernetes import documents, manifests
from groundplan_runner.kubernetes.manifests import UNKNOWN, content_of
from groundplan_runner.kubernetes.model import Entry, Step
from groundplan_runner.kubernetes.objects import Objects
from groundplan_runner.kubernetes.survey import Survey
from groundplan_runner.specs.attributes import Attributes
from groundplan_runner.specs.run import SpecRun
from groundplan_runner.tofu.plan_json import ResourceChange
from groundplan_runner.tofu.redaction import has_mark
from groundplan_runner.tofu.transient import removes_itself

AT_APPLY = "The server can check it only at the apply, because {}."
_TAKES_ALONG = {
    "Namespace": "Everything in the namespace goes with it.",
    "CustomResourceDefinition": "Every object of its kind goes with it.",
}


class Planning:
    def __init__(self, run: SpecRun, task: PlanTask, objects: Objects, survey: Survey) -> None:
        self._run = run
        self._task = task
        self._objects = objects
        self._survey = survey
        self._definitions = {one.defines: one.id for one, _ in survey.wanted if one.defines}
        self._namespaces = {entry.name: entry for _, entry in survey.wanted if entry.is_a("Namespace")}
        self._ids = {one.id: one.type for one in run.spec.resources}
        self._unsettled: set[str] = set()
        self.steps: dict[str, Step] = {}
        # In the form of tofu's plan, unredacted.
        self.changes: list[ResourceChange] = []
        self.drift: list[ResourceChange] = []
        self.reasons: dict[str, str] = {}

    def plan(self) -> list[Step]:
        """Lists every object that is refused, not only the first."""
        faults = list(self._collateral()) if self._task.mode == "normal" else []
        refused: set[str] = set()
        for resource, entry in self._survey.wanted:
            self._run.job.check_cancelled()
            try:
                self._wanted(resource, entry)
            except (TaskFailed, ClusterRefusal) as failure:
                if refused.isdisjoint(entry.needs):
                    faults.append(f"{entry.id}: {failure}")
                refused.add(entry.id)
        if faults:
            raise TaskFailed("\n".join(faults))
        return [*self.steps.values(), *map(self._unwanted, self._survey.unwanted)]

    def _collateral(self) -> Iterator[str]:
        """A namespace or a definition would take along objects that the Spec still has."""
        going = self._survey.unwanted + [
            e for _, e in self._survey.wanted if e.id in self._task.repairs.replace
        ]
        for entry in (one for one in going if one.kind in _TAKES_ALONG):
            spec = self._survey.live.get(entry.place, {}).get("spec", {})
            defined = (spec.get("group"), spec.get("names", {}).get("kind"))
            for _, kept in self._survey.wanted:
                if kept.place[:2] == defined or (entry.is_a("Namespace") and kept.namespace == entry.name):
                    yield f"{entry.id}: Deleting it would delete {kept.id}. Keep it, or forget it."
                    break

    def _unwanted(self, entry: Entry) -> Step:
        live = self._survey.live[entry.place]
        self._note(entry, "destroy", live, None)
        pruned = "The Spec no longer has it." if self._task.mode == "normal" else ""
        self.reasons[entry.id] = f"{pruned} {_TAKES_ALONG.get(entry.kind, '')}".strip()
        uid = live["metadata"]["uid"]
        return Step(entry=entry, action="destroy", uid=uid, fingerprint=manifests.fingerprint(live, {}))

    def _wanted(self, resource: SpecResource, entry: Entry) -> None:
        step = Step(entry=entry, action="add", attributes=resource.attributes)
        values = replaced(resource.attributes, lambda text: self._resolve(text, step))
        manifest = manifests.manifest_of(entry, values, self._task.resource, self._task.tags)
        live = self._claim(entry)
        for side in (manifest, live):
            documents.learn_secret(entry, side, self._run.job.secrets)
        anew = live is None or entry.id in self._task.repairs.replace
        after = self._try(entry, manifest, None if anew else live)
        if live:
            step.uid = live["metadata"]["uid"]
            step.fingerprint = manifests.fingerprint(live, step.attributes)
            if anew:
                step.action = "replace"
            elif content_of(after) == content_of(live):
                step.action = "keep"
            else:
                step.action = "change"
        self.steps[entry.id] = step
        self._note(entry, step.action, live, after)
        if entry.id in self._task.repairs.imports:
            self.changes[-1]["change"]["importing"] = {"id": entry.id}
        if step.action != "keep":
            self._unsettled.add(entry.id)
        if step.action == "add" and removes_itself(manifest):
            self.reasons.setdefault(
                entry.id, "The cluster removes it when it is done, so each run creates it."
            )
        elif step.action != "keep":
            self.drift.append(self._change(entry, "change" if live else "destroy", after, live))
        shown = after if step.action == "keep" else content_of(after)
        marks = documents.secret_marks(entry, shown, self._run.is_secret)
        self._run.attributes[entry.id] = Attributes(shown, documents.unknown_marks(shown), marks)

    def _claim(self, entry: Entry) -> dict[str, Json] | None:
        """The object as it is now, unless it is someone else's."""
        live = self._survey.live.get(entry.place)
        importing = entry.id in self._task.repairs.imports
        owned = entry.place in self._survey.owned
        if importing and (owned or not live):
            raise TaskFailed("It cannot be imported: the resource has it already, or the cluster does not.")
        if live is None or (self._task.mode == "drift" and not owned):
            return None
        if not owned and (owner := manifests.owner_of(live)):
            raise TaskFailed(
                f"It belongs to another owner, the resource {owner}, and is not taken over. Give it another "
                f"name; or forget it there, remove its label {OWNER} and import it in a repair."
            )
        home = self._namespaces.get(entry.namespace)
        given = manifests.comes_with_its_namespace(entry) and home and home.place in self._survey.owned
        if not (owned or importing or given):
            raise TaskFailed(
                "It exists already with another owner, outside Groundplan, and is not taken over. "
                "Give it another name, leave it out of the Spec, or import it in a repair."
            )
        if live["metadata"].get("deletionTimestamp"):
            if self._task.mode == "drift":
                return None
            raise TaskFailed("It is being deleted. Plan again when it has gone.")
        return live

    def _resolve(self, text: str, step: Step) -> Json:
        reference = parse_reference(text, self._ids)
        if reference is None or reference.id not in self._run.attributes:
            raise TaskFailed(f"{text} refers to a resource that this run leaves out.")
        found = self._run.attributes[reference.id].at(reference.steps)
        if found is None and reference.id not in self._unsettled:
            raise TaskFailed(f"{text} names an attribute that {reference.id} does not have.")
        if found and found.is_sensitive:
            step.sensitive.append(text)
        if found is None or not found.is_known:
            return UNKNOWN
        if found.is_sensitive:
            self._run.add_secret(found.value)
        step.known[text] = found.value
        return found.value

    def _try(self, entry: Entry, manifest: dict[str, Json], live: dict[str, Json] | None) -> Json:
        """The object as it will be. A new one is shown as the Spec has it, without the server's defaults."""
        guess = manifests.overlaid(live, manifest)
        if self._task.mode == "drift" and not live:
            return guess
        new_definition = self._definitions.get(entry.place[:2]) in self._unsettled
        if not self._objects.kind_of(entry.api_version, entry.kind):
            if not new_definition:
                raise TaskFailed(
                    f"The cluster does not serve {entry.kind} in {entry.api_version}. Check both; for a "
                    "custom resource, install its CustomResourceDefinition or add that to the Spec."
                )
            return self._deferred(entry, "its definition is new", guess)
        namespace = entry.namespace if live else self._trial_namespace(entry)
        try:
            if live:
                return self._objects.apply(entry, manifest, dry_run=True)
            self._objects.try_to_create(entry, manifest, namespace)
        except ClusterRefusal as refusal:
            if new_definition:
                return self._deferred(entry, "its definition changes", guess)
            if namespace != entry.namespace and refusal.status in (403, 404):
                return self._deferred(entry, "its namespace is new", guess)
            if refusal.status == 403 and not self._unsettled.isdisjoint(self._needed_by_admission(entry)):
                return self._deferred(entry, "what admits it changes", guess)
            unknown = has_mark(documents.unknown_marks(manifest))
            if (unknown and _may_be_about_unknowns(entry, refusal)) or self._task.mode == "drift":
                return self._deferred(entry, "some of its values are not known yet", guess)
            if live and ("immutable" in refusal.message or "Forbidden:" in refusal.message):
                raise TaskFailed(
                    f"{refusal} To delete it and make it anew, replace it in a repair."
                ) from None
            raise
        return guess

    def _needed_by_admission(self, entry: Entry) -> list[str]:
        """A Pod is refused until its service account exists, and a binding until its role does."""
        kinds = {"Pod": ("ServiceAccount", "PriorityClass"), "RoleBinding": ("Role", "ClusterRole")}
        return [id for id, step in self.steps.items() if step.entry.kind in kinds.get(entry.kind, ())]

    def _trial_namespace(self, entry: Entry) -> str:
        if not entry.namespace or self._objects.has_namespace(entry.namespace):
            return entry.namespace
        if entry.namespace in self._namespaces or "Terraform" in map(self._ids.get, entry.needs):
            return "default"
        raise TaskFailed(
            f'The cluster has no namespace "{entry.namespace}". Create it, or add it to the Spec.'
        )

    def _deferred(self, entry: Entry, cause: str, guess: Json) -> Json:
        self.reasons[entry.id] = AT_APPLY.format(cause)
        return guess

    def _note(self, entry: Entry, action: str, before: Json, after: Json) -> None:
        self.changes.append(self._change(entry, action, before, after))

    def _change(self, entry: Entry, action: str, before: Json, after: Json) -> ResourceChange:
        return documents.resource_change(entry, action, before, after, self._run.is_secret)


def _may_be_about_unknowns(entry: Entry, refusal: ClusterRefusal) -> bool:
    if "unknown field" in refusal.message or "not declared in schema" in refusal.message:
        return False
    if refusal.status != 422 or entry.is_a("Secret"):
        return refusal.status != 401 and not re.search(r"cannot (patch|create) resource", refusal.message)
    causes = refusal.details.get("causes") or [{"message": refusal.message}]
    about = (UNKNOWN, '"string"', "validation rules were not checked")
    return all(any(word in str(cause.get("message")) for word in about) for cause in causes)
