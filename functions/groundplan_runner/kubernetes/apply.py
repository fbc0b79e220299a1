"""Carries out a saved plan: each object once those that it needs are ready, then the deletions in reverse."""

import time
from collections.abc import Iterator
from graphlib import TopologicalSorter

from groundplan.adapters.kubernetes import ClusterRefusal
from groundplan.domain.base.model import Json
from groundplan.domain.graph.objects import ManagedObject
from groundplan.domain.specs.references import parse_reference, references_in, replaced
from groundplan.wire.jobs import ApplyTask, Report
from groundplan_runner.context import TaskFailed
from groundplan_runner.kubernetes import documents, manifests, readiness
from groundplan_runner.kubernetes.model import Step
from groundplan_runner.kubernetes.objects import Objects
from groundplan_runner.specs.attributes import Attributes
from groundplan_runner.specs.run import SpecRun
from groundplan_runner.tofu.transient import removes_itself

# Each yields what it waits for, until it is done.
Work = Iterator[str]

_VERBS = {"add": "Created", "change": "Changed", "replace": "Created"}
_LONGEST_PAUSE = 2.0
_NOT_TRIED = "What depends on that was not applied, and no Kubernetes object was pruned."


def outdated(step: Step, live: dict[str, Json] | None) -> str | None:
    """How the object differs from the one that was planned on."""
    if live is None:
        return "was deleted" if step.action == "change" and not _is_transient(step) else None
    if step.action == "add":
        given = manifests.comes_with_its_namespace(step.entry) and not manifests.owner_of(live)
        return None if given else "was created by another owner"
    if live["metadata"]["uid"] != step.uid:
        return "was made anew"
    return "was changed" if manifests.fingerprint(live, step.attributes) != step.fingerprint else None


def _is_transient(step: Step) -> bool:
    return removes_itself(step.attributes)


class Applying:
    def __init__(
        self, run: SpecRun, task: ApplyTask, report: Report, objects: Objects, steps: list[Step]
    ) -> None:
        self._run = run
        self._job = run.job
        self._task = task
        self._report = report
        self._objects = objects
        self._wanted = {step.entry.id: step for step in steps if step.action != "destroy"}
        self._doomed = [step for step in reversed(steps) if step.action == "destroy"]
        self._failures: list[str] = []
        # What exists, or may.
        self.existing: dict[str, ManagedObject] = {
            step.entry.id: step.entry.managed() for step in steps if step.uid
        }

    def apply(self) -> None:
        needs = {
            id: [one for one in step.entry.needs if one in self._wanted] for id, step in self._wanted.items()
        }
        done = self._drive(needs, {id: self._make(step) for id, step in self._wanted.items()})
        if self._failures:
            lines = list(self._failures)
            if self._doomed or done + len(self._failures) < len(needs):
                lines.append(_NOT_TRIED)
            raise TaskFailed("\n".join(lines), logged=True)
        # One at a time, since an operator must outlive the objects whose finalizers it clears.
        for step in self._doomed:
            if not self._drive({step.entry.id: []}, {step.entry.id: self._delete(step)}):
                raise TaskFailed(self._failures[0], logged=True)

    def _drive(self, needs: dict[str, list[str]], works: dict[str, Work]) -> int:
        """Goes on with whatever does not need a failed object. Returns how many were finished."""
        position = {id: at for at, id in enumerate(needs)}
        sorter = TopologicalSorter(needs)
        sorter.prepare()
        active: dict[str, str] = {}
        done = 0
        pause = 0.05
        while active := active | dict.fromkeys(sorted(sorter.get_ready(), key=position.__getitem__), ""):
            before = done
            for id, said in list(active.items()):
                self._job.check_cancelled()
                try:
                    active[id] = next(works[id])
                except StopIteration:
                    del active[id]
                    sorter.done(id)
                    done += 1
                except (TaskFailed, ClusterRefusal) as failure:
                    del active[id]
                    self._fail(id, failure)
                else:
                    if active[id] != said:
                        self._job.log(f"{id}: Waiting: {active[id]}.")
            if active and done == before:
                time.sleep(pause)
                pause = min(pause * 1.3, _LONGEST_PAUSE)
        return done

    def _fail(self, id: str, failure: Exception) -> None:
        self._failures.append(f"{id}: {failure}")
        self._job.log(f"Error: {self._failures[-1]}")
        if id in self.existing:
            self.existing[id].status = "failed"

    def _make(self, step: Step) -> Work:
        entry = step.entry
        if step.action != "keep":
            values = dict(step.known)
            yield from self._resolve(step, values)
            manifest = manifests.manifest_of(
                entry, replaced(step.attributes, values.__getitem__), self._task.resource, self._task.tags
            )
            documents.learn_secret(entry, manifest, self._job.secrets)
            for _ in self._until(readiness.TIMEOUT_SECONDS if step.action == "add" else 0):
                known = self._objects.kind_of(entry.api_version, entry.kind)
                if known or self._objects.kind_of(entry.api_version, entry.kind, fresh=True):
                    break
                yield "the cluster does not serve its kind yet"
            live = self._objects.read(entry)
            if change := outdated(step, live):
                raise TaskFailed(f"It {change} since the plan, and was left as it is. Plan again.")
            if step.action == "replace":
                yield from self._delete(step)
            # A change to an object that has removed itself would create it, which was not approved.
            if live or step.action != "change":
                self._write(step, manifest)
        # Also for an object that does not change, or trying again would turn a failed rollout into a success.
        yield from self._await_readiness(step)

    def _write(self, step: Step, manifest: dict[str, Json]) -> None:
        id = step.entry.id
        existed = id in self.existing
        if step.action == "change":
            manifest["metadata"]["uid"] = step.uid
        self._report.untouched = False
        # Listed before the request: if no answer comes, the object may still have been created.
        self.existing[id] = step.entry.managed().model_copy(update={"status": "failed"})
        try:
            written = self._objects.apply(step.entry, manifest)
        except ClusterRefusal as refusal:
            if not existed and refusal.status < 500:
                del self.existing[id]
            raise
        self._run.attributes[id] = Attributes(written)
        self.existing[id].status = "applied"
        self._job.log(f"{id}: {_VERBS[step.action]}.")

    def _resolve(self, step: Step, values: dict[str, Json]) -> Work:
        """Adds the values that the plan did not know. A controller may take a while to set a status."""
        for text in [text for text in references_in(step.attributes) if text not in values]:
            if (reference := parse_reference(text, self._run.attributes)) is None:
                raise TaskFailed(f"{text} refers to a resource that was not applied.")
            source = self._wanted.get(reference.id)
            for _ in self._until(self._timeout(source) if source and reference.steps[0] == "status" else 0):
                if found := self._run.attributes[reference.id].at(reference.steps):
                    break
                yield f"{text} has no value yet"
                if source:
                    self._look(source)
            else:
                raise TaskFailed(f"{text} names an attribute that {reference.id} does not have.")
            if text in step.sensitive or (
                source and source.entry.is_a("Secret") and "data" in reference.steps
            ):
                self._run.add_secret(found.value)
            values[text] = found.value

    def _await_readiness(self, step: Step) -> Work:
        entry = step.entry
        seconds = self._timeout(step)
        try:
            for _ in self._until(seconds):
                live = self._look(step)
                if live is None or not seconds or (reason := readiness.pending(entry, live)) is None:
                    return
                yield reason
            raise TaskFailed(f"It did not become ready within {seconds} s: {reason}.")
        except TaskFailed as failure:
            self._report.untouched = False
            last = self._objects.read(entry)
            said = readiness.explain(self._objects.cluster, entry, last) if last else ""
            raise TaskFailed(f"{failure}{said}") from None

    def _look(self, step: Step) -> dict[str, Json] | None:
        """The object as it is now. None only if it is meant to remove itself, and has."""
        if (live := self._objects.read(step.entry)) is None:
            listed = self.existing.pop(step.entry.id, None)
            if _is_transient(step):
                if listed:
                    self._job.log(
                        f"{step.entry.id}: The cluster has removed it, as it does once it has ended."
                    )
                self._run.attributes.setdefault(step.entry.id, Attributes(step.attributes))
                return None
            raise TaskFailed("It was deleted outside Groundplan during the run. Plan again.")
        self._run.attributes[step.entry.id] = Attributes(live)
        return live

    def _delete(self, step: Step) -> Work:
        entry = step.entry
        seconds = entry.timeout or readiness.TIMEOUT_SECONDS
        self._report.untouched = False
        self._objects.delete(entry, step.uid)
        for _ in self._until(seconds):
            live = self._objects.read(entry)
            if live is None or live["metadata"]["uid"] != step.uid:
                del self.existing[entry.id]
                self._job.log(f"{entry.id}: Deleted.")
                return
            yield "it is being deleted"
        said = readiness.explain(self._objects.cluster, entry, live) if live else ""
        raise TaskFailed(f"It was not gone within {seconds} s.{said}")

    def _timeout(self, step: Step) -> int:
        own = step.entry.timeout
        return readiness.timeout_of(step.attributes) if own is None else own

    def _until(self, seconds: int) -> Iterator[None]:
        """Yields until the time is up and once more, so that a timeout always rests on a fresh read."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            yield
        yield
