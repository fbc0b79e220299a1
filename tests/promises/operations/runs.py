"""Runs, the decisions on them, and their jobs."""

from promises.operations.registry import is_idle, operation
from promises.walk import Refused


def start_run(walk, resource, action, role="write", **body):
    person = walk.pick_person(role, resource)
    may, path = walk.model.has_role(person, role, resource), f"resources/{resource.id}/runs"
    walk.request(person, "POST", path, {"action": action, **body}, may=may, event="run.status_changed")


@operation(weight=22)
def provision_or_update(walk):
    def has_work(resource):
        shown = resource.shown
        return (
            shown["draft"] or shown["stale"] or (shown["state"], shown["status"]) != ("provisioned", "done")
        )

    resource = walk.pick_resource(lambda each: is_idle(each) and has_work(each))
    start_run(walk, resource, "update" if resource.shown["state"] == "provisioned" else "provision")


def _pick_to_destroy(walk):
    """Mostly one that nothing keeps from being destroyed."""
    standing = [each for each in walk.model.resources.values() if each.shown["state"] == "provisioned"]
    parents = [each.parent for each in standing]
    free = [
        each for each in standing if is_idle(each) and each not in parents and not each.shown["protected"]
    ]
    return walk.pick(free) if walk.random.random() < 0.85 else walk.pick_resource(is_idle)


@operation(weight=3)
def recreate(walk):
    start_run(walk, _pick_to_destroy(walk), "recreate", "admin")


@operation(weight=2)
def destroy(walk):
    start_run(walk, _pick_to_destroy(walk), "destroy", "admin")


def _waiting_run(walk):
    return walk.pick(run for run in walk.model.runs.values() if run.status == "approval_pending")


def _approve(walk, run, person):
    model = walk.model
    is_due = model.may_vote(person, run) and person not in run.votes
    try:
        walk.request(
            person,
            "POST",
            f"runs/{run.id}/approve",
            {"plan_digest": run.digest},
            may=model.has_role(person, "owner", run.resource),
            may_forbid=() if model.may_vote(person, run) else ["self_approval"],
            event="approval.granted",
        )
    except Refused as refusal:
        is_void = refusal.code == "plan_outdated" and run.values != model.values(run.resource)
        assert is_void or not is_due, f"A valid approval was refused as {refusal.code}."
        raise
    assert is_due, f"The vote of {person} must not count."
    assert model.is_current(run), "An outdated plan was approved."
    run.votes.append(person)


@operation(weight=45)
def approve(walk):
    run = _waiting_run(walk)
    due = [name for name in walk.people if walk.model.may_vote(name, run) and name not in run.votes]
    authors = [name for name in sorted(run.authors) if walk.model.has_role(name, "owner", run.resource)]
    _approve(walk, run, walk.pick(walk.pick([due] * 7 + [authors] * 2 + [walk.people])))


@operation(weight=1)
def reject(walk):
    run = _waiting_run(walk)
    person = walk.pick_person("owner", run.resource)
    may = walk.model.has_role(person, "owner", run.resource)
    walk.request(person, "POST", f"runs/{run.id}/reject", {}, may=may, event="approval.rejected")


@operation(weight=2)
def cancel(walk):
    run = walk.pick(walk.model.runs.values())
    person = walk.pick_person("write", run.resource)
    walk.request(
        person, "POST", f"runs/{run.id}/cancel", {}, may=walk.model.has_role(person, "write", run.resource)
    )


@operation(weight=2)
def make_applies_fail(walk):
    """Until one has."""
    walk.story.append("the next apply that creates a disk fails")
    walk.world.make_applies_fail(True)


@operation(weight=12, moves_jobs=True)
def move_a_job_one_step(walk):
    job = walk.pick(walk.world.platform.jobs)
    walk.story.append(f"a job {f'does its {job.task.kind}' if job.task else 'asks for a task'}")
    job.step()


@operation(weight=3, moves_jobs=True)
def kill_a_job(walk):
    job = walk.pick(walk.world.platform.jobs)
    if job.task is None and job.step():
        walk.story.append("a job asks for a task")
        walk.check()
    if job in walk.world.platform.jobs:
        walk.story.append(f"a job is killed during its {job.task.kind if job.task else 'wait'}")
        job.kill()
