"""The rules on Run, Resource, Job and Batch, with no platform."""

from datetime import UTC, datetime, timedelta
from itertools import product
from typing import get_args

import pytest

from groundplan.domain.base.errors import Conflict
from groundplan.domain.base.transitions import IllegalTransition
from groundplan.domain.batches.batch import BATCH_TRANSITIONS, Batch, BatchStatus
from groundplan.domain.batches.member import MEMBER_TRANSITIONS, Member, MemberStatus
from groundplan.domain.identity.principals import Organization, Principal
from groundplan.domain.jobs import JOB_TRANSITIONS, Job, JobStatus
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.resource import Resource
from groundplan.domain.resources.settings import Settings, Snapshot
from groundplan.domain.resources.states import STATE_TRANSITIONS, State
from groundplan.domain.runs.approval_rules import ApprovalRules
from groundplan.domain.runs.plans import Plan, PolicyResult, Summary
from groundplan.domain.runs.repairs import Repairs
from groundplan.domain.runs.run import ENDED, RUN_TRANSITIONS, Run, RunStatus

NOON = datetime(2030, 1, 1, 12, tzinfo=UTC)
FIRST, SECOND = Principal(id="first-owner"), Principal(id="second-owner")


def planned(outcome="pass", adds=1, **fields):
    policies = [PolicyResult(policy="any", outcome=outcome)]
    plan = Plan(digest="one", task="task", summary=Summary(add=adds), policies=policies)
    return Run(
        **{
            "action": "update",
            "phase": "create",
            "requesters": ["developer"],
            "status": "planning",
            **fields,
        },
        id="run_1",
        resource="res_1",
        requester="developer",
        revision=1,
        snapshots={"create": Snapshot(version="1")},
        status_before="done",
        plan=plan,
    )


def waiting(approvers=1, **fields):
    run = planned(**fields)
    run.await_approval(ApprovalRules(approvers=approvers), NOON)
    return run


def resource(**fields):
    return Resource(
        id="res_1", name="db", stack="db", template="t", settings=Settings(), creator="developer", **fields
    )


def refusal(run, digest):
    with pytest.raises(Conflict) as raised:
        run.require_waiting(digest)
    return raised.value.code


@pytest.mark.parametrize(
    ("table", "statuses"),
    [
        (RUN_TRANSITIONS, RunStatus),
        (STATE_TRANSITIONS, State),
        (JOB_TRANSITIONS, JobStatus),
        (BATCH_TRANSITIONS, BatchStatus),
        (MEMBER_TRANSITIONS, MemberStatus),
    ],
)
def test_every_status_can_be_reached(table, statuses):
    reached = [table.first]
    for status in reached:
        reached += [each for each in table.causes.get(status, {}) if each not in reached]
    assert set(reached) == set(get_args(statuses))


@pytest.mark.parametrize(
    ("ended", "status"), list(product(ENDED, ["queued", "planning", "approval_pending", "applying"]))
)
def test_an_ended_run_never_goes_on(ended, status):
    with pytest.raises(IllegalTransition):
        planned(status=ended).move_to(status)


def test_a_run_cannot_apply_before_it_has_planned():
    with pytest.raises(IllegalTransition):
        planned(status="queued").move_to("applying")


@pytest.mark.parametrize(
    ("run", "required", "needed"),
    [
        (planned(), True, True),
        (planned(), False, False),
        (planned(adds=0), True, False),
        (planned("auto_approve"), True, False),
        (planned("auto_approve", repairs=Repairs(replace=["a.b"])), True, True),
        (planned("auto_approve", adopting=True), False, True),
        (planned(adds=0, adopting=True), True, False),
    ],
)
def test_which_plans_need_people(run, required, needed):
    assert run.needs_approval(ApprovalRules(required=required)) == needed


def test_a_quorum_takes_as_many_votes_as_the_rules_ask():
    run = waiting(approvers=2)
    run.vote(FIRST, "approved", None, "api")
    assert not run.has_quorum
    run.vote(SECOND, "approved", None, "slack")
    assert run.has_quorum


def test_the_votes_for_a_recreates_destroy_do_not_count_for_its_create():
    run = waiting(action="recreate", phase="destroy")
    run.vote(FIRST, "approved", None, "api")
    second_plan = run.plan.model_copy(update={"digest": "two"})
    run.move_to("applying")
    run.begin_second_half(None)
    run.move_to("planning")
    run.plan = second_plan
    run.await_approval(ApprovalRules(), NOON)
    assert not run.has_quorum
    assert (refusal(run, "one"), refusal(run, "other")) == ("plan_outdated", "plan_mismatch")


@pytest.mark.parametrize(
    ("voter", "role", "requesters", "reason"),
    [
        (FIRST, "owner", [], None),
        (FIRST, "admin", [], "first-owner is no longer an owner of t/db."),
        (Principal(id=FIRST.id, epoch=1), "owner", [], "first-owner was disabled."),
        (FIRST, "owner", [FIRST.id], "first-owner is a requester, and requesters may no longer approve."),
    ],
)
def test_a_vote_counts_only_while_its_voter_could_cast_it(voter, role, requesters, reason):
    run = waiting(approvers=2, requesters=requesters)
    run.vote(FIRST, "approved", None, "api")
    organization = Organization(grants={f"principal:{FIRST.id}": role})
    assert run.recount(Lineage(resource()), organization, {FIRST.id: voter}) == ([reason] if reason else [])
    assert run.approvers_needed == 1
    assert run.has_quorum == (reason is None)


def test_a_waiting_plan_is_reminded_once_and_then_expires():
    run = waiting()
    assert [run.take_reminder(NOON + timedelta(hours=hours)) for hours in (23, 24, 25)] == [
        False,
        True,
        False,
    ]
    assert [run.has_expired(NOON + timedelta(hours=hours)) for hours in (71, 72)] == [False, True]
    run.expire()
    assert refusal(run, "one") == "approval_expired"


def test_a_cancel_gives_the_resource_its_status_back_unless_the_apply_had_begun():
    run = waiting()
    assert [run.request_cancel("developer"), run.request_cancel("other")] == [True, False]
    run.end("cancelled")
    assert (run.resource_status(), run.resource_status(touched=True)) == ("done", "error")
    assert run.as_active is None


def test_an_apply_that_touched_nothing_leaves_no_trace_on_the_resource():
    changed = resource()
    untouched = changed.model_dump()
    before = changed.begin_apply(Snapshot(version="1", workspace="blue"))
    assert (changed.has_objects, changed.workspace) == (True, "blue")
    changed.undo_apply(before)
    assert changed.model_dump() == untouched


def test_a_provisioned_resource_never_waits_for_its_first_provision_again():
    with pytest.raises(IllegalTransition):
        resource(state="provisioned").move_to("provision")


def test_only_the_first_runner_claims_a_job():
    job = Job(id="job_1", kind="run", subject="run_1")
    with pytest.raises(Conflict):
        job.claim("early", None)
    job.take_slot(0)
    assert [job.claim("first", "build"), job.claim("first", "build")] == [True, False]
    with pytest.raises(Conflict):
        job.claim("second", "other build")
    assert job.compute_id == "build"


def test_a_job_without_capacity_frees_its_slot_and_waits_longer_each_time():
    job, pauses = Job(id="job_1", kind="run", subject="run_1"), []
    for _ in range(10):
        job.take_slot(3)
        pauses.append(job.put_back("No room."))
        assert list(job.claims()) == []
    assert pauses == [1, 2, 4, 8, 16, 32, 64, 128, 256, 300]


def test_a_batchs_counts_follow_its_members():
    batch = Batch(id="b", kind="cascade", action="update", title="", requesters=["developer"], concurrency=1)
    member = Member(id="m", batch="b", resource="res_1", title="", rank=0)
    batch.add(member)
    batch.move(member, "in_progress")
    assert not batch.has_room
    batch.move(member, "error", "It failed.")
    with pytest.raises(IllegalTransition):
        batch.move(member, "done")
    batch.reopen(member)
    assert (batch.count("waiting"), batch.size, member.reason) == (1, 1, None)
