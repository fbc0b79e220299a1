"""Follows the audit log, which gives the order of what the platform did by itself.

The log only says that a run moved. Whether it was entitled to, and what it must have made, the model says.
"""

from collections import Counter
from datetime import datetime

from promises.model import Run, differing, module_inputs, objects_from
from support import toy

ENDED = ("done", "error", "rejected", "cancelled")
# The values that each output of the toy module follows.
_INPUTS_OF = {"address": ("variable.size", "variable.region"), "password": ("variable.password",)}


class History:
    def __init__(self, walk):
        self._walk, self._model = walk, walk.model
        self._seen, self._since = set(), {}
        self._sequences = Counter()
        # Events that were read before an earlier one of their resource.
        self.out_of_order = []
        # The last event of each resource.
        self.latest = {}
        # The ids of the resources that are stale, and of the batches that have ended, by their events.
        self.stale, self.ended_batches = set(), set()
        # The resources that have been adopted, and whose first run has not shown in the log yet.
        self.adopting = set()

    def catch_up(self):
        walk = self._walk
        events = walk.admin.all("events", limit=100, **self._since)
        self.out_of_order = []
        for event in (each for each in events if each["id"] not in self._seen):
            data = event["data"]
            if resource := data.get("resource"):
                if data["sequence"] != self._sequences[resource] + 1:
                    self.out_of_order.append(event)
                    continue
                self._sequences[resource] += 1
                self.latest[resource] = data
            self._seen.add(event["id"])
            self._follow(event["type"].removeprefix("groundplan."), data)
        if events:
            last = datetime.fromisoformat(events[-1]["time"])
            self._since = {"since": (last - walk.world.event_delay).isoformat()}
        for run in self._model.runs.values():
            if run.status == "applying" and run.resource.id in walk.world.applying():
                self._begin_apply(run)

    def _follow(self, type, data):
        expected = self._walk.expected_events
        for each in ((type, data["actor"]), (type, None)):
            if each in expected:
                expected.remove(each)
                break
        if type == "resource.stale_changed":
            mark = self.stale.add if data["changes"]["stale"]["after"] else self.stale.discard
            mark(data["resource"])
        elif type == "batch.ended":
            self.ended_batches.add(data["batch"])
        elif type == "batch.resumed":
            self.ended_batches.discard(data["batch"])
        elif type == "approval.granted" and "forecast_digest" in data:
            self._take_forecast_vote(data)
        elif type == "run.applied":
            self._applied(self._model.runs[data["run"]])
        elif type == "run.status_changed":
            self._moved(data, data["changes"]["status"]["after"])

    def _take_forecast_vote(self, data):
        model, voter = self._model, data["actor"]
        run = model.runs[data["run"]]
        if run.status == "approval_pending":
            return
        shown = model.forecast_votes.get((data["batch"], run.resource.id, voter))
        assert shown is not None, f"{voter} did not approve the forecast of {run.resource.name} as its owner."
        assert model.may_vote(voter, run), f"{voter} could not approve the run of {run.resource.name}."
        assert model.rules(run.resource)["by_forecast"], "Approval by forecast is forbidden here."
        _require_shown(run, {each["address"]: each for each in shown})
        run.votes.append(voter)
        self._walk.reached["a forecast's approval counted"] += 1

    def _moved(self, data, status):
        model = self._model
        if status == "queued" and data["run"] in model.runs:
            model.runs[data["run"]].is_held = True
            self._walk.reached["a freeze held a run"] += 1
        elif status == "queued":
            self._started(data)
        run = model.runs[data["run"]]
        self._walk.story.append(
            f"    the {run.action} of {run.resource.name} is {status} {data.get('error', '')}"
        )
        run.requesters = set(data["requesters"])
        if not run.read_only and (status == "planning" or "applying" in (status, run.status)):
            self._walk.state_writers.add(run.resource.id)
        if status == "planning":
            self._planning(run)
        elif status == "approval_pending":
            run.digest = data["plan_digest"]
            if self._walk.admin.get(f"runs/{run.id}")["beyond_forecast"]:
                self._walk.reached["a plan went beyond its forecast"] += 1
            missing = run.authors - run.requesters
            assert not missing, f"{sorted(missing)} could approve their own change to {run.resource.name}."
        elif status == "applying":
            self._approved(run, data)
        elif status in ENDED:
            del model.runs[run.id]
            if status == "error":
                self._require_cause(run, data["error"])
            if status != "done" and run.status == "applying":
                self._failed(run, data["error"])
        run.status = status

    def _started(self, data):
        resource, action = self._model.resources[data["resource"]], data["action"]
        run = Run(data["run"], resource, action, destroys=action in ("destroy", "recreate"))
        run.authors = {self._model.batches[data["batch"]] if "batch" in data else data["actor"]}
        if version := self._model.upgrades.get(data.get("batch")):
            self._model.edit(resource, resource.proposed | {"version": version}, *run.authors)
        run.adopting = resource.id in self.adopting
        self.adopting.discard(resource.id)
        others = [each for each in self._model.runs.values() if each.resource is resource]
        assert run.read_only or all(each.read_only for each in others), f"{resource.name} has two runs."
        users = [
            each.name
            for each in self._model.resources.values()
            if each.is_applied and resource.id in each.source_ids
        ]
        assert not (run.destroys and users), f"{resource.name} is being destroyed, and {users} refer to it."
        self._model.runs[run.id] = run
        self._model.fix_plan(run)

    def _planning(self, run):
        if run.status == "applying":
            # The second half of a recreate, which needs an approval of its own.
            run.destroys, run.has_begun_apply, run.votes = False, False, []
            self._model.fix_plan(run)
            self._walk.reached["a recreate planned its second half"] += 1
        elif run.is_held:
            # It is planned again, from the values of the time after the freeze.
            run.votes = []
            self._model.fix_plan(run)
        run.is_held = False
        run.policies = self._model.policies_over(run.resource)

    def _approved(self, run, data):
        model, resource = self._model, run.resource
        rules, summary = model.rules(resource), data["summary"]
        labels = {*resource.settings.get("labels", ()), *resource.proposed.get("labels", ())}
        verdicts = {toy.verdict(rego, labels, summary) for rego in run.policies}
        assert "deny" not in verdicts, "A policy denies this plan."
        run.was_current = model.is_current(run)
        if run.status == "approval_pending" or run.votes:
            assert len(run.votes) >= rules["approvers"], f"Only the votes of {run.votes} count."
            self._walk.reached["a plan was approved"] += 1
            return
        changes_nothing = not any(summary.values())
        assert changes_nothing or not run.adopting, "An adoption changes objects without an approval."
        if not rules["required"]:
            return
        assert changes_nothing or "auto_approve" in verdicts, "A plan is applied without an approval."
        is_watched = set(run.policies) & set(model.policies_over(resource))
        if is_watched and resource.is_applied and not run.destroys:
            before, after = resource.baseline.get("labels"), run.values.get("labels")
            assert before == after, "Labels that a policy reads are changed without an approval."

    def _begin_apply(self, run):
        is_current = run.was_current or self._model.is_current(run)
        assert run.has_begun_apply or is_current, f"An outdated plan of {run.resource.name} is applied."
        assert not (run.destroys and run.resource.shown["protected"]), "A protected resource is destroyed."
        run.has_begun_apply = True
        self._walk.state_writers.add(run.resource.id)

    def _applied(self, run):
        model, resource = self._model, run.resource
        self._begin_apply(run)
        if run.destroys:
            resource.objects, resource.is_applied = {}, False
            self._note_outputs(run, {})
            return
        self._note_outputs(run, toy.outputs_for(module_inputs(run.values)))
        resource.state_key = resource.key_in(run.values["workspace"])
        resource.objects, resource.is_applied = objects_from(run.values), True
        model.merge_draft(resource)
        resource.baseline, resource.baseline_tick = run.values, run.tick
        resource.applied_edits = dict(resource.edits)

    def _require_cause(self, run, error):
        """A platform that failed every run would keep most promises too."""
        meets_foreign_state = run.resource.claimed_keys & self._model.foreign_keys
        is_injected = "provisioner" in error or "runner died" in error
        assert is_injected or meets_foreign_state, f"A run has failed without a cause: {error}"

    def _failed(self, run, error):
        """How far it came is not the model's to say, so the state file is taken as the truth."""
        walk, resource = self._walk, run.resource
        key = walk.admin.get(f"resources/{resource.id}/state")["location"].split("/", 3)[3]
        assert key in (resource.state_key, resource.key_in(run.values["workspace"]))
        data = walk.world.state_bucket().get(key)
        if key != resource.state_key or data != self._model.files.get(key):
            walk.reached["an apply failed half-way"] += 1
            walk.world.make_applies_fail(False)
            resource.state_key, resource.objects = key, None
            outputs = toy.State.parse(data).outputs if data else {}
            # A runner that was killed has reported no outputs, so the earlier ones may stay.
            shown = walk.admin.outputs(resource.id).get("address")
            if "runner died" not in error or shown != resource.outputs.get("address"):
                self._note_outputs(run, outputs)

    def _note_outputs(self, run, outputs):
        def authors_of(name):
            return () if run.destroys else self._model.authors(run.resource, _INPUTS_OF[name])

        self._model.set_outputs(run.resource, outputs, authors_of)


def _require_shown(run, changes):
    """Every object that the run destroys, and every value that it changes, was in the forecast."""
    before = run.resource.objects
    if before is None:
        return
    if run.destroys:
        assert all(changes[address]["action"] == "destroy" for address in before), changes
        return
    for address, values in objects_from(run.values).items():
        for name in differing(before.get(address, {}), values):
            assert address in changes, f"{address} changes, and was not in the forecast."
            attributes = [
                each
                for each in changes[address]["attributes"]
                if name in each["path"] or "." not in each["path"]
            ]
            if isinstance(values[name], str):
                assert any(
                    each["unknown"] or each["sensitive"] or values[name] in str(each["after"])
                    for each in attributes
                ), f"{address} gets {values[name]} as its {name}, and the forecast showed {attributes}."
