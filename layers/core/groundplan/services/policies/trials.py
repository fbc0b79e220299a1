"""Checking a policy and trying it on a past run. Both are jobs, since only the runner has opa."""

from groundplan.adapters.store import retried
from groundplan.domain.base.errors import Forbidden, Invalid, NotFound
from groundplan.domain.base.ids import new_id
from groundplan.domain.events.event import event
from groundplan.domain.identity.principals import Caller
from groundplan.domain.identity.roles import ORGANIZATION, SYSTEM
from groundplan.domain.jobs import Job
from groundplan.domain.policies import Policy, Trial, may_read, plan_facts
from groundplan.domain.runs.plans import PolicyResult
from groundplan.domain.runs.run import Run
from groundplan.services import access
from groundplan.services.jobs import expired_plans, queue, task_artifacts
from groundplan.services.platform import Platform
from groundplan.services.policies import inputs, policies
from groundplan.wire.jobs import (
    Assignment,
    CredentialsRequest,
    PolicySource,
    PolicyTask,
    ProcessCredentials,
    Report,
)
from groundplan.wire.policies import NewPolicyTest, PolicyTestView


@retried
def start(platform: Platform, caller: Caller, new: NewPolicyTest) -> PolicyTestView:
    access.require_member(platform, caller)
    if (new.policy is None) == (new.rego is None):
        raise Invalid.field("policy", "Give either the name of a policy, or `rego`.")
    plan = None
    if new.run is not None:
        run, lineage = access.run(platform, caller, new.run)
        lineage.require(caller, "write", "try a policy on its runs")
        expired_plans.require_kept(platform, plan := run.find_plan())
    rego = new.rego or ""
    if new.policy:
        rego = policies.find(platform, caller, new.policy).rego
    trial = Trial(
        id=new_id("try"), name=new.policy or "test", rego=rego, run=new.run, plan=plan, creator=caller.name
    )
    with platform.store.transaction() as transaction:
        transaction.put(
            trial, event("policy.tested", caller.name, f"policy-tests/{trial.id}", name=trial.name)
        )
        queue.enqueue(platform, transaction, "policy", trial.id)
    return PolicyTestView(**dict(trial))


def read(platform: Platform, caller: Caller, id: str) -> PolicyTestView:
    absent = NotFound(f"You have no policy test {id[:100]}.")
    if (trial := platform.store.get(Trial, id)) is None:
        raise absent
    if trial.creator != caller.name:
        raise absent.denying(ORGANIZATION)
    if trial.run:
        # A policy's messages can quote the plan.
        access.run(platform, caller, trial.run)
    return PolicyTestView(**dict(trial))


def _run_of(platform: Platform, trial: Trial) -> Run | None:
    return platform.store.must(Run, trial.run) if trial.run else None


def assignment(platform: Platform, job: Job) -> Assignment:
    trial = platform.store.must(Trial, job.subject)
    task = PolicyTask(id=job.id, policies=[PolicySource(name=trial.name, rego=trial.rego, may_approve=True)])
    if (run := _run_of(platform, trial)) and (plan := trial.plan or run.find_plan()):
        lineage, author = (
            access.load(platform, run.resource, history=True),
            access.acting_as(platform, trial.creator),
        )
        # An owner could also attach a policy that shows them.
        with_groups = author.role is not None or lineage.allows(author, "owner")
        task.context = inputs.context(platform, run, lineage, with_groups) | plan_facts(
            plan.summary, plan.cost, plan.checks
        )
        # Rego that is not saved has no scope, and its author may read no more than this resource's subtree.
        saved = platform.store.get(Policy, trial.name)
        scope = saved.scope if saved and saved.rego == trial.rego else run.resource
        if scope in (ORGANIZATION, *lineage.within) and may_read(trial.rego, "scope", by_name_only=True):
            task.policies[0].scope = inputs.scope_cost(platform, run, lineage, scope)
    return Assignment(task=task)


def finish(platform: Platform, job: Job, report: Report) -> None:
    if report.policies:
        _conclude(platform, job, report.policies[0])
    else:
        _conclude(platform, job, report.error or "The job was stopped.")


def lose(platform: Platform, job: Job, cause: str) -> None:
    _conclude(platform, job, cause)


def _conclude(platform: Platform, job: Job, result: PolicyResult | str) -> None:
    trial = platform.store.must(Trial, job.subject)
    if isinstance(result, str):
        trial.status = "error"
        trial.error = result
    else:
        trial.status = "done"
        trial.result = result
    with platform.store.transaction() as transaction:
        transaction.put(trial)
        queue.end(platform, transaction, job)
        policy = platform.store.get(Policy, trial.checks) if trial.checks else None
        if policy and policy.trial == trial.id:
            _judge(policy, result)
            outcome = policies.policy_event(
                policy, "policy.checked", SYSTEM, None, "failure" if policy.error else "success"
            )
            transaction.put(policy, outcome)


def _judge(policy: Policy, result: PolicyResult | str) -> None:
    """Records the check's result. A broken edit is undone, so that the last sound Rego stays in force."""
    if isinstance(result, str):
        policy.status = "ready"
        policy.error = f"It could not be checked, and will deny if it is broken. {result}"
    elif result.outcome == "pass":
        policy.status = "ready"
        policy.sound_rego = policy.rego
    elif policy.sound_rego is None:
        policy.status = "broken"
        policy.error = " ".join(result.messages)
    else:
        policy.status = "ready"
        policy.rego = policy.sound_rego
        policy.revision = policy.revision + 1
        policy.error = "The last edit was undone. " + " ".join(result.messages)


def artifact(platform: Platform, job: Job, task: str, name: str, writing: bool) -> str | None:
    trial = platform.store.must(Trial, job.subject)
    run = _run_of(platform, trial)
    if run is None or (name, writing) != ("plan.json", False):
        return None
    return task_artifacts.task_key((trial.plan or run.find_plan()).task, name)


def is_cancelled(platform: Platform, job: Job) -> bool:
    return False


def cloud_credentials(platform: Platform, job: Job, request: CredentialsRequest) -> ProcessCredentials:
    raise Forbidden("Only a run gets credentials.")
