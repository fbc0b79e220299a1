"""The tools that start a run or a batch. What they start follows the usual approval rules."""

from pydantic import Field

from groundplan.domain.base.errors import Conflict, Refusal
from groundplan.domain.base.model import Body, Json
from groundplan.domain.identity.principals import Caller
from groundplan.domain.resources.settings import Reference
from groundplan.services import access
from groundplan.services.batches import start as batches
from groundplan.services.platform import platform
from groundplan.services.resources import create, edit
from groundplan.services.runs import start
from groundplan.wire.batches import NewBatch
from groundplan.wire.blueprints import BlueprintOrder
from groundplan.wire.resources import NewResource, ResourceChange, ResourceView
from groundplan.wire.runs import NewRun
from groundplan_functions.api.mcp.reading import OfResource, run_reply
from groundplan_functions.api.mcp.tools import Name, Place, Tools, link, picked, resource_id

tools = Tools()


class Values(Body):
    version: Name | None = Field(default=None, description="The template's version.")
    variables: dict[str, Json] | None = None


class Trial(OfResource, Values):
    pass


class Reasoned(Body):
    reason: str = Field(min_length=1, max_length=2000, description="Why. The approvers read it.")


class Request(Values, Reasoned):
    references: dict[str, Reference] | None = Field(
        default=None,
        description="Variables that take another resource's output. It replaces all earlier references.",
    )


@tools("adds")
def dry_run(caller: Caller, asked: Trial) -> dict[str, Json]:
    """Plan a resource, with other values if you give them, and save nothing. Follow it with read_run."""
    new = NewRun(action="dry_run", version=asked.version, variables=asked.variables)
    return run_reply(start.start(platform(), caller, resource_id(caller, asked.resource), new))


class RequestOfResource(Request):
    template: Name
    name: Name
    parents: list[Place] = []


@tools("adds")
def request_resource(caller: Caller, asked: RequestOfResource) -> dict[str, Json]:
    """Create a resource and plan it. Follow it with read_run.

    The plan waits for a person, unless approval is off there or a policy passes it.
    """
    new = NewResource(**asked.model_dump(exclude={"reason"}, exclude_none=True))
    return _run(caller, create.create(platform(), caller, new), asked.reason)


class RequestOfChange(OfResource, Request):
    unset: list[str] = Field(
        default=[], description="Variables that go back to their inherited or default value."
    )


@tools("changes")
def request_change(caller: Caller, asked: RequestOfChange) -> dict[str, Json]:
    """Edit a resource and plan it. Without any value, this updates a stale one or retries a failed one.

    The plan waits for a person, unless approval is off there or a policy passes it. Try dry_run first.
    """
    resource = access.lineage(
        platform(), caller, resource_id(caller, asked.resource), "write", "change it"
    ).resource
    resource.require_no_draft_of_others(caller.name)
    if resource.run:
        raise Conflict("It has a run that has not ended, which an edit would void.", code="run_in_progress")
    change = ResourceChange(**asked.model_dump(exclude={"resource", "reason"}, exclude_defaults=True))
    return _run(caller, edit.edit(platform(), caller, resource.id, change, resource.revision), asked.reason)


def _run(caller: Caller, resource: ResourceView, reason: str) -> dict[str, Json]:
    saved = picked(resource, "id path")
    if resource.abstract:
        return {"saved": saved}
    new = NewRun(
        action="update" if resource.state == "provisioned" else "provision",
        reason=reason,
        revision=resource.revision,
    )
    try:
        return {"saved": saved, "run": run_reply(start.start(platform(), caller, resource.id, new))}
    except Refusal as refusal:
        refusal.detail = f"{refusal.detail} {resource.path} is saved; go on with request_change."
        raise


class RequestOfInstance(BlueprintOrder, Reasoned):
    pass


@tools("changes")
def request_blueprint(caller: Caller, asked: RequestOfInstance) -> dict[str, Json]:
    """Order an instance of a blueprint, or change one that exists. Follow it with read_batch.

    All its resources are forecast, and wait for a person to approve or start them.
    """
    order = BlueprintOrder(**asked.model_dump(exclude={"reason"}))
    batch = batches.start(
        platform(), caller, NewBatch(action="apply", blueprint=order, forecast=True, reason=asked.reason)
    )
    return picked(batch, "id title status") | {"link": link(f"batches/{batch.id}")}
