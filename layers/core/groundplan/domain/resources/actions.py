"""The one table of what can be done to a resource, when and by whom.

The guards, `allowed_actions`, the portal's buttons and the table in the docs all come from it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from groundplan.domain.base.errors import Conflict, Forbidden, Refusal
from groundplan.domain.identity.principals import Caller
from groundplan.domain.identity.roles import Role, includes
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.resource import Resource
from groundplan.domain.resources.states import RunAction, State
from groundplan.domain.runs.approval_rules import ApprovalRules

Action = RunAction | Literal["edit", "discard_draft", "delete", "release", "approve", "reject", "cancel"]

# Gives the reason why not, as a code and the end of a sentence.
Guard = Callable[[Resource], tuple[str, str] | None]


def _idle(resource: Resource) -> tuple[str, str] | None:
    if run := resource.run:
        return "run_in_progress", f"its {run.action} run {run.id} has not ended. Wait for it, or cancel it."
    return None


def _running(resource: Resource) -> tuple[str, str] | None:
    return None if resource.run else ("wrong_state", "it has no run.")


def _awaiting_approval(resource: Resource) -> tuple[str, str] | None:
    return None if resource.status == "approval_pending" else ("wrong_state", "no plan waits for approval.")


def _concrete(resource: Resource) -> tuple[str, str] | None:
    return (
        ("abstract", "it is abstract, so it has no runs or state. It can only be edited or deleted.")
        if resource.abstract
        else None
    )


def _unprotected(resource: Resource) -> tuple[str, str] | None:
    return ("protected", "it is protected. Lift the protection first.") if resource.protected else None


def _something_made(resource: Resource) -> tuple[str, str] | None:
    if resource.holds_infrastructure:
        return None
    return "wrong_state", "it has made nothing. Delete it instead."


def _nothing_left(resource: Resource) -> tuple[str, str] | None:
    if resource.holds_infrastructure:
        return "wrong_state", "it still holds infrastructure. Destroy it first."
    if resource.is_adopted_unapplied and resource.protected:
        return _unprotected(resource)
    if resource.orphans:
        return "has_orphans", "it names objects that never reached its state. Resolve or dismiss them first."
    return None


def _childless(resource: Resource) -> tuple[str, str] | None:
    if count := resource.child_count:
        return "has_children", f"it has {count} child{'ren' if count > 1 else ''}. Delete them first."
    return None


def _no_managed_children(resource: Resource) -> tuple[str, str] | None:
    if count := resource.child_count:
        advice = "Release them first, which leaves their infrastructure alone too."
        return "has_children", f"it has {count} child{'ren' if count > 1 else ''}. {advice}"
    return None


def _has_draft(resource: Resource) -> tuple[str, str] | None:
    return None if resource.draft else ("no_draft", "it has no draft.")


@dataclass(frozen=True)
class Transition:
    role: Role
    states: tuple[State, ...]
    guards: tuple[Guard, ...] = ()
    # The state that a success leads to, if it changes.
    leads_to: State | None = None


_ANY: tuple[State, ...] = ("provision", "provisioned", "destroy", "destroyed")
_RUN = (_concrete, _idle)

TRANSITIONS: dict[Action, Transition] = {
    "provision": Transition("write", ("provision", "destroy", "destroyed"), _RUN, "provisioned"),
    "update": Transition("write", ("provisioned",), _RUN, "provisioned"),
    "dry_run": Transition("write", _ANY, _RUN),
    "check_drift": Transition("write", ("provisioned",), _RUN),
    "recreate": Transition("admin", ("provisioned",), (*_RUN, _unprotected), "provisioned"),
    "destroy": Transition("admin", _ANY[:3], (*_RUN, _something_made, _unprotected), "destroyed"),
    "approve": Transition("owner", _ANY, (_awaiting_approval,)),
    "reject": Transition("owner", _ANY, (_awaiting_approval,)),
    "cancel": Transition("write", _ANY, (_running,)),
    "edit": Transition("write", _ANY),
    "discard_draft": Transition("write", _ANY, (_has_draft,)),
    "delete": Transition("admin", _ANY, (_idle, _childless, _nothing_left)),
    "release": Transition("admin", _ANY, (_concrete, _idle, _no_managed_children, _unprotected)),
}

_INSTEAD: dict[State, str] = {
    "provision": "Provision it first.",
    "provisioned": "Use update to change it.",
    "destroy": "Destroy it again, or provision it again.",
    "destroyed": "Provision it again, or delete it.",
}


def verb(action: Action) -> str:
    phrases = {
        "dry_run": "dry-run",
        "check_drift": "check the drift of",
        "discard_draft": "discard the draft of",
    }
    return phrases.get(action, f"{action} a run of" if action in ("approve", "reject", "cancel") else action)


def obstacle(resource: Resource, action: Action) -> Conflict | None:
    transition = TRANSITIONS[action]
    reason = next(filter(None, (guard(resource) for guard in transition.guards)), None)
    if resource.state not in transition.states and (reason is None or reason[0] == "wrong_state"):
        reason = "wrong_state", f"its state is {resource.state}. {_INSTEAD[resource.state]}"
    return reason and Conflict(f"Cannot {verb(action)} {resource.title}: {reason[1]}", code=reason[0])


def decider_obstacle(lineage: Lineage, caller: Caller, action: Action) -> Refusal | None:
    """What keeps an owner from deciding on the plan that waits."""
    run = lineage.resource.run
    if action not in ("approve", "reject") or run is None:
        return None
    if refusal := voter_obstacle(caller, action, run.requesters, lineage.approval(caller.organization)):
        return refusal
    if action == "approve" and caller.name in run.approvers:
        return Conflict("You have approved this plan already; it waits for others.", code="already_approved")
    return None


def voter_obstacle(
    caller: Caller, action: Action, requesters: list[str], rules: ApprovalRules
) -> Forbidden | None:
    """What keeps an owner from deciding on any plan or forecast that these people have requested."""
    if caller.principal.kind == "service":
        return Forbidden(
            "A service principal never decides on a plan. Ask a person.", code="service_principal"
        )
    if action == "approve" and caller.name in requesters and not rules.allow_self:
        return Forbidden(
            "You requested this run or edited what it applies, so another owner must approve it.",
            code="self_approval",
        )
    return None


def require_role(lineage: Lineage, caller: Caller, action: Action) -> None:
    lineage.require(caller, TRANSITIONS[action].role, f"{verb(action)} it")


def require(lineage: Lineage, caller: Caller, action: Action) -> None:
    require_role(lineage, caller, action)
    if refusal := obstacle(lineage.resource, action) or decider_obstacle(lineage, caller, action):
        raise refusal


def allowed_actions(lineage: Lineage, caller: Caller) -> list[Action]:
    role = lineage.role(caller)
    return [
        action
        for action, transition in TRANSITIONS.items()
        if includes(role, transition.role)
        and not obstacle(lineage.resource, action)
        and not decider_obstacle(lineage, caller, action)
    ]
