"""A runner that speaks the real protocol to the real API, one step at a time."""

import hashlib
import io
import json
import posixpath
import re
import tarfile
from collections import Counter

from groundplan.domain.base.unknowns import UNKNOWN
from groundplan.domain.checks.results import CheckFinding, CheckResult
from groundplan.domain.costs.cost import Cost, ObjectCost
from groundplan.domain.forecasts.outline import OUTLINE, outline_of
from groundplan.domain.graph.objects import ManagedObject, Orphan, terraform_id
from groundplan.domain.jobs import Job
from groundplan.domain.policies import plan_facts
from groundplan.domain.runs.plans import AttributeChange, Change, PolicyResult, Summary
from groundplan.wire import jobs
from support import toy
from support.memory import tofu

_STEPS = {"add": ["create"], "change": ["update"], "replace": ["delete", "create"], "destroy": ["delete"]}


class JobOver(Exception):
    pass


class SimulatedJob:
    """A test that holds the jobs can act between any two steps: take a task, then do it and report."""

    def __init__(self, platform, build_id, variables):
        self._platform, self._build_id, self._variables = platform, build_id, variables
        self._token = None
        self._dies = False
        # CodeBuild's.
        self.status = "IN_PROGRESS"
        # Taken, and not yet done.
        self.task = None
        self._asked_in_vain = False

    @property
    def is_waiting(self):
        """It has made its plan, and stays in case an approval or another job of its batch comes soon."""
        if not self._asked_in_vain:
            return False
        job = self._platform.services.store.must(Job, self._token.split(".")[1])
        return job.has_spare_runner or (job.status == "running" and job.idle_until is not None)

    def step(self):
        """False if there was nothing to do, because the job waits for an approval."""
        try:
            if self._token is None:
                self._claim()
            had_task = self.task is not None
            reply = self._call("result", self._do(self.task)) if had_task else self._call("task")
            assignment = jobs.Assignment.model_validate(reply)
            if assignment.next_job:
                self._token = assignment.next_job.token
                assignment = jobs.Assignment.model_validate(self._call("task"))
            self.task, self._asked_in_vain = assignment.task, assignment.ask_again_in is not None
            if self.task is None and assignment.ask_again_in is None:
                self.status = "SUCCEEDED"
        except JobOver:
            self.status = "FAILED"
        self._platform.settle()
        return self.status != "IN_PROGRESS" or had_task or self.task is not None

    def kill(self):
        """An apply in hand dies with the lock held, just after it has made an object that no state names."""
        if isinstance(self.task, jobs.ApplyTask):
            self._dies = True
            try:
                self._apply(self.task, jobs.Report(task=self.task.id))
            except (tofu.Killed, tofu.TofuFailed, JobOver):
                self.task = None
        self.status = "FAILED"
        self._platform.report_stopped(self._build_id)

    def _call(self, route, body=None):
        headers = {"authorization": f"Bearer {self._token}"} if self._token else {}
        text = body.model_dump_json() if body else ""
        reply = self._platform.invoke_api("POST", f"/v1/runner/{route}", headers, text)
        if reply["statusCode"] == 401 or (route, reply["statusCode"]) == ("claim", 409):
            raise JobOver
        assert reply["statusCode"] == 200, (route, reply["body"], self._platform.errors)
        return json.loads(reply["body"])

    def _claim(self):
        job, code = self._variables["GROUNDPLAN_JOB"], self._variables["GROUNDPLAN_CLAIM_CODE"]
        claim = jobs.Claim(job=job, code=code, nonce=self._build_id, compute_id=self._build_id)
        self._token = self._call("claim", claim)["token"]

    def _download(self, name):
        urls = self._call("transfer", jobs.TransferRequest(task=self.task.id, get=[name]))["get"]
        return self._platform.buckets.download(urls[name])

    def _upload(self, files):
        urls = self._call("transfer", jobs.TransferRequest(task=self.task.id, put=list(files)))["put"]
        for name, data in files.items():
            self._platform.buckets.upload(urls[name], data)

    def _do(self, task):
        report = jobs.Report(task=task.id, untouched=task.kind == "apply", takes_another_job=True)
        perform = {"import": self._import, "policy": self._try, "plan": self._plan, "apply": self._apply}
        try:
            perform[task.kind](task, report)
        except tofu.TofuFailed as failure:
            report.error = str(failure)
        return report

    def _import(self, task, report):
        with tarfile.open(fileobj=io.BytesIO(self._download("upload"))) as archive:
            edition = re.search(
                rb'edition += "(.*?)"',
                archive.extractfile(posixpath.normpath(f"{task.source.path}/main.tf")).read(),
            )
        assert edition, "Without OpenTofu, only the module of support.toy can be imported."
        self._upload({"source": edition[1]})
        report.imported = jobs.Imported(sha256=_sha256(edition[1]), path=".", module=toy.SCHEMA)

    def _try(self, task, report):
        report.policies = _judged(task, task.context or {"labels": [], "summary": Summary().model_dump()})

    def _plan(self, task, report):
        if task.backend.type == "local":
            state = tofu.parsed(self._download("state"))
        else:
            state = tofu.Backend(self._platform.buckets, task.backend).read()
        saved = tofu.plan(task, self._download("source").decode(), state)
        actions, outputs = saved["actions"], saved["changed_outputs"]
        counts = {**Counter(actions.values()), "import": len(saved["imports"]), "outputs": len(outputs)}
        summary = Summary.model_validate(counts)
        changes = [
            Change(
                address=each,
                type="terraform_data",
                action=actions[each],
                attributes=_attributes(saved["wanted"].get(each, {})),
            )
            for each in actions
        ]
        changes += [Change(address=f"output.{name}", kind="output", action="change") for name in outputs]
        objects = [_managed(address, actions.get(address)) for address in saved["wanted"] | actions]
        document = [{"address": each, "change": {"actions": _STEPS[actions[each]]}} for each in actions]
        bundle = json.dumps(saved | {"task": task.id}).encode()
        priced, checks = _priced(self._platform.disk_prices, saved, state), list(map(_checked, task.checks))
        cost = priced and Cost(monthly_before=priced.monthly_before, monthly_after=priced.monthly_after)
        if cost and any(each.reads_scope for each in task.policies):
            sums = jobs.ScopeCosts.model_validate(self._call("scope-costs", cost)).by_policy
            for policy in task.policies:
                policy.scope = sums.get(policy.name)
        self._upload(
            {
                "changes/0": _listed(changes),
                "planned-objects": _listed(objects),
                "plan.json": json.dumps({"resource_changes": document}).encode(),
                **({"costs": _listed([priced])} if priced else {}),
                **({"bundle": bundle} if task.will_apply else {}),
                **({OUTLINE: _outline(task, saved, state)} if task.outline_key else {}),
            }
        )
        report.planned = jobs.Planned(
            digest=_sha256(bundle),
            engine=task.engine,
            summary=summary,
            pages=[len(changes)],
            destroyed=[address for address in actions if actions[address] == "destroy"],
            replaced=[address for address in actions if actions[address] == "replace"],
            changed_outputs=outputs,
            object_count=len(state.objects),
            outputs=_outputs(saved["outputs"]) if task.is_forecast else {},
            cost=cost,
            checks=checks,
            policies=_judged(task, task.policy_context | plan_facts(summary, cost, checks)),
        )

    def _apply(self, task, report):
        bundle = self._download("bundle")
        assert _sha256(bundle) == task.digest, "The platform handed out a plan that has another digest."
        backend = tofu.Backend(self._platform.buckets, task.backend)
        if self._call("heartbeat", jobs.Heartbeat(task=task.id, lock_owner=backend.LOCK_OWNER))["cancel"]:
            report.cancelled = True
            return
        saved, platform = json.loads(bundle), self._platform
        with backend.locked():
            state = backend.read()
            if saved["made_from"] != [state.lineage, state.serial]:
                raise tofu.TofuFailed("Saved plan is stale")
            report.untouched = False
            try:
                tofu.apply(saved, backend, platform.objects, self._announce, platform.fail_applies)
            except tofu.TofuFailed as failure:
                report.error = str(failure)
            if self._dies:
                raise tofu.Killed
        state = backend.read()
        self._upload({"objects": _listed(_managed(address) for address in state.objects)})
        report.applied = jobs.Applied(outputs=_outputs(state.outputs), object_count=len(state.objects))

    def _announce(self, address, id):
        self._call("heartbeat", jobs.Heartbeat(task=self.task.id, created=[Orphan(address=address, id=id)]))
        if self._dies:
            raise tofu.Killed


def _attributes(values):
    return [
        AttributeChange(path=f"input.{name}", unknown=True)
        if value == UNKNOWN
        else AttributeChange(path=f"input.{name}", after=value)
        for name, value in values.items()
        if name not in ("password", "tags")
    ] + [AttributeChange(path="input.password", sensitive=True)] * ("password" in values)


def _outputs(values):
    return {
        name: jobs.OutputValue(value=value, sensitive=toy.SCHEMA.outputs[name].sensitive)
        for name, value in values.items()
    }


def _outline(task, saved, state):
    def change(actions, before, after):
        unknown = (
            {name: value == UNKNOWN for name, value in after.items()}
            if isinstance(after, dict)
            else after == UNKNOWN
        )
        return {"actions": actions, "before": before, "after": after, "after_unknown": unknown}

    objects = [
        {
            "address": address,
            "mode": "managed",
            "change": change(
                _STEPS.get(saved["actions"].get(address), ["no-op"]),
                state.objects[address].value if address in state.objects else None,
                saved["wanted"].get(address),
            ),
        }
        for address in saved["wanted"] | saved["actions"]
    ]
    outputs = {
        name: change(["update"], None, saved["outputs"].get(name)) for name in saved["changed_outputs"]
    }
    plan = {"resource_changes": objects, "output_changes": outputs}
    return outline_of(plan, task.outline_key).model_dump_json().encode()


def _priced(prices, saved, state):
    if not prices:
        return None
    before, after = state.objects.get(toy.DISK), saved["wanted"].get(toy.DISK)
    return ObjectCost(
        address=toy.DISK,
        monthly_before=prices[before.value["size"]] if before else 0,
        monthly_after=prices[after["size"]] if after else 0,
    )


def _checked(check):
    """Its command is `true`, or else `false` and the rules that it finds broken."""
    program, *rules = check.command
    assert program in ("true", "false"), "The simulated runner runs no other check."
    findings = [
        CheckFinding(rule=each, severity="error", file="main.tf", line=3, message="Bad") for each in rules
    ]
    return CheckResult(
        check=check.name,
        passed=program == "true",
        enforced=check.enforce,
        findings=findings,
        finding_count=len(findings),
    )


def _judged(task, context):
    results = []
    for policy in task.policies:
        outcome = toy.verdict(policy.rego, context["labels"], context["summary"])
        if outcome == "auto_approve" and not (policy.may_approve and "action" in context):
            outcome = "pass"
        messages = ["Production is never replaced."] if outcome == "deny" else []
        results.append(PolicyResult(policy=policy.name, outcome=outcome, messages=messages))
    return results


def _managed(address, planned=None):
    type, name = address.split(".")
    id = terraform_id("terraform.io/builtin/terraform", type, name)
    status = "planned" if planned == "add" else "applied"
    return ManagedObject(
        id=id, address=address, plane="custom", type=type, name=name, status=status, planned=planned
    )


def _listed(models):
    return f"[{','.join(model.model_dump_json() for model in models)}]".encode()


def _sha256(data):
    return hashlib.sha256(data).hexdigest()
