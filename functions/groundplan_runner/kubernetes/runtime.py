"""Plans and applies a Spec's Kubernetes resources."""

from groundplan.domain.forecasts.outline import Outline, outline_of
from groundplan.domain.graph.objects import ManagedObject
from groundplan.wire.jobs import Applied, ApplyTask, PlanTask, Report
from groundplan_runner.context import TaskFailed
from groundplan_runner.kubernetes.apply import Applying, outdated
from groundplan_runner.kubernetes.connection import connect
from groundplan_runner.kubernetes.documents import resource_change
from groundplan_runner.kubernetes.model import Entry, Holdings, SavedPlan, Step
from groundplan_runner.kubernetes.objects import Objects
from groundplan_runner.kubernetes.plan import Planning
from groundplan_runner.kubernetes.survey import Survey, survey_cluster
from groundplan_runner.runtime import Proposal
from groundplan_runner.specs.run import SpecRun
from groundplan_runner.tofu.changes import drifted_changes, planned_changes
from groundplan_runner.tofu.plan_json import PlanJson
from groundplan_runner.tofu.redaction import redacted

NAME = "kubernetes"


class KubernetesRuntime:
    """Needs a cluster only if there is an object to look at."""

    def __init__(self, run: SpecRun) -> None:
        self._run = run
        self._job = run.job
        self._file = run.folder.saved / "kubernetes.json"
        self._objects: Objects | None = None
        self._survey = Survey()
        self._saved = SavedPlan()
        self._forgotten: list[Entry] = []

    def survey(self, task: PlanTask | ApplyTask) -> None:
        if isinstance(task, PlanTask):
            self._survey_for_plan(task)
        else:
            self._check_plan(task)

    def plan(self, task: PlanTask) -> Proposal:
        secrets = self._job.secrets
        known = len(secrets.added)
        changes = [resource_change(one, "forget", None, None, bool) for one in self._forgotten]
        unredacted: PlanJson = {"resource_changes": changes}
        reasons = {}
        if self._objects:
            planning = Planning(self._run, task, self._objects, self._survey)
            self._saved.server = self._objects.server
            self._saved.steps = planning.plan()
            unredacted["resource_changes"] += planning.changes
            if task.mode == "drift":
                unredacted["resource_drift"] = planning.drift
            reasons = planning.reasons
        document = redacted(unredacted, secrets, ())
        self._saved.secrets = secrets.added[known:]
        self._file.write_text(self._saved.model_dump_json(), "utf-8")
        shown = drifted_changes(document) if task.mode == "drift" else planned_changes(document)
        for change in shown:
            change.reason = change.reason or reasons.get(change.address) or None
        return Proposal(
            changes=shown,
            objects=[
                *map(_planned_object, self._saved.steps),
                *(one.managed() for one in self._saved.left_alone),
            ],
            document={
                "resource_changes": document["resource_changes"],
                "resource_drift": document["resource_drift"],
            },
            object_count=len(self._survey.owned) + len(self._saved.left_alone) + len(self._forgotten),
            outline=outline_of(unredacted, task.outline_key) if task.outline_key else Outline(),
        )

    def apply(self, task: ApplyTask, report: Report, objects: list[ManagedObject]) -> None:
        objects += [entry.managed() for entry in self._saved.left_alone]
        if self._objects:
            applying = Applying(self._run, task, report, self._objects, self._saved.steps)
            report.applied = report.applied or Applied()
            try:
                applying.apply()
            finally:
                objects += applying.existing.values()

    def finish(self, task: ApplyTask, report: Report, objects: list[ManagedObject]) -> None:
        """Being last, it has pruned its objects in `apply`."""

    def _survey_for_plan(self, task: PlanTask) -> None:
        run = self._run
        repairs = task.repairs
        held = Holdings.model_validate(run.inventory.runtimes.get(NAME, {}))
        resources = [] if task.mode == "destroy" else run.spec.of("Kubernetes")
        listed = {one.id for one in held.entries}
        wanted = {one.id for one in resources}
        run.claimed |= listed.intersection(repairs.forget) | wanted & {*repairs.replace, *repairs.imports}
        for id in (one for one in repairs.addresses if one in listed | wanted and one not in run.claimed):
            raise TaskFailed(
                f"This repair is not possible for {id}. A Kubernetes object of the Spec can be replaced or "
                "imported, and one that the resource has can be forgotten."
            )
        if repairs.targets:
            if run.claimed:
                raise TaskFailed(
                    "A run with targets leaves Kubernetes objects alone. Repair those in another."
                )
            self._saved.left_alone = held.entries
            return
        self._forgotten = [one for one in held.entries if one.id in repairs.forget]
        held.entries = [one for one in held.entries if one.id not in repairs.forget]
        held.owners = list(dict.fromkeys([*held.owners, task.resource]))
        resources = [one for one in resources if one.id not in repairs.forget]
        if resources or held.entries:
            self._objects = Objects(self._job, connect(self._job, task))
            self._survey = survey_cluster(self._job, self._objects, resources, held)
            held.server = self._objects.server
            run.has_later_work = True
        # What is to be pruned stays listed until a later plan finds it gone.
        held.entries = [entry for _, entry in self._survey.wanted] + self._survey.unwanted
        run.inventory.runtimes[NAME] = held.model_dump(exclude_defaults=True)

    def _check_plan(self, task: ApplyTask) -> None:
        """Fails before anything is applied if the cluster or one of the objects changed since the plan."""
        saved = SavedPlan.model_validate_json(self._file.read_bytes())
        self._saved = saved
        for secret, logs_only in saved.secrets:
            self._job.secrets.add(secret, logs_only=logs_only)
        if not saved.steps:
            return
        objects = Objects(self._job, connect(self._job, task))
        self._objects = objects
        moved = ["The resource's cluster became another"] if objects.server != saved.server else []
        for step in [] if moved else saved.steps:
            self._job.check_cancelled()
            if step.action != "keep" and (change := outdated(step, objects.read(step.entry))):
                moved.append(f"{step.entry.id} {change}")
        if moved:
            raise TaskFailed(
                f"The plan is outdated, so nothing was applied. {'; '.join(moved[:20])}. Plan again."
            )


def _planned_object(step: Step) -> ManagedObject:
    found = step.entry.managed()
    found.status = "planned" if step.action == "add" else "applied"
    found.planned = None if step.action == "keep" else step.action
    return found
