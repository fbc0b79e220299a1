"""Notes the objects that orphans have replaced, so that the next plan can clear their addresses."""

import json

from groundplan.domain.base.model import Json
from groundplan.domain.graph.objects import Orphan
from groundplan.domain.resources.parts import Predecessor
from groundplan.domain.resources.resource import Resource
from groundplan.domain.runs.run import Run
from groundplan.services.jobs import task_artifacts
from groundplan.services.platform import Platform


def note(platform: Platform, run: Run, resource: Resource, in_the_way: list[tuple[Orphan, Json]]) -> None:
    """Each orphan comes with the identity of what the state holds at its address."""
    stored = (
        in_the_way
        and run.plan
        and platform.artifacts.read(task_artifacts.task_key(run.plan.task, "plan.json"))
    )
    changes = json.loads(stored or b"{}").get("resource_changes", [])
    actions = {each["address"]: each["change"]["actions"] for each in changes if not each.get("deposed")}
    for orphan, identity in in_the_way:
        gone = orphan.begun and actions.get(orphan.address) in (["delete", "create"], ["create"])
        resource.predecessors[orphan.address] = Predecessor(identity=identity, gone=gone)
