"""How a resource stands, in one word."""

from typing import Literal, Protocol, get_args

from groundplan.domain.resources.states import State, Status

# What needs a person most comes first.
Health = Literal[
    "failed",
    "needs_approval",
    "drifted",
    "stale",
    "running",
    "partly_destroyed",
    "rejected",
    "not_provisioned",
    "destroyed",
    "healthy",
    "abstract",
]
HEALTH: tuple[Health, ...] = get_args(Health)


class Standing(Protocol):
    """A resource, or its view."""

    abstract: bool
    state: State
    status: Status
    stale: bool
    drifted: bool


def health_of(resource: Standing) -> Health:
    cases: list[tuple[bool, Health]] = [
        (resource.abstract, "abstract"),
        (resource.status == "error", "failed"),
        (resource.status == "approval_pending", "needs_approval"),
        (resource.status not in ("ready", "done", "rejected"), "running"),
        (resource.state == "provision", "rejected" if resource.status == "rejected" else "not_provisioned"),
        (resource.state == "destroy", "partly_destroyed"),
        (resource.state == "destroyed", "destroyed"),
        (resource.drifted, "drifted"),
        (resource.stale, "stale"),
    ]
    return next((health for applies, health in cases if applies), "healthy")
