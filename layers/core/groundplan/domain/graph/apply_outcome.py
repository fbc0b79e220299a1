"""How far a failed apply got, object by object."""

from collections.abc import Container
from typing import Literal, NamedTuple, get_args

from groundplan.domain.graph.applied_objects import HeldObject
from groundplan.domain.graph.objects import ManagedObject

# What needs a look comes first.
Result = Literal["orphaned", "unfinished", "unknown", "made", "destroyed", "perhaps_changed", "not_done"]


class Outcome(NamedTuple):
    address: str
    planned: str
    result: Result


def outcomes(
    run: str, planned: list[ManagedObject], held: list[HeldObject], begun: Container[str]
) -> list[Outcome]:
    """Of each object that the plan would have touched.

    `held` is what the apply left, and `begun` has the addresses that it reported it was creating.
    """
    in_state = {one.address: one for one in held if one.status != "orphaned"}
    orphaned = {one.address: one for one in held if one.status == "orphaned" and one.run == run}
    left = in_state | orphaned
    found = [
        Outcome(one.address, one.planned, _result(run, one.planned, left.get(one.address), begun))
        for one in planned
        if one.planned
    ]
    return sorted(found, key=lambda each: (get_args(Result).index(each.result), each.address))


def _result(run: str, planned: str, left: HeldObject | None, begun: Container[str]) -> Result:
    if left is None:
        return "not_done" if planned == "add" else "destroyed"
    if left.status == "unknown" or left.status == "orphaned":
        return left.status
    if left.status == "planned":
        return "not_done"
    if planned == "change":
        # The state does not say whether an update in place took effect.
        return "perhaps_changed"
    if planned == "destroy":
        return "not_done"
    if left.status == "applied":
        return "made" if left.run == run else "not_done"
    # A replacement without a cloud id that fails half-way is still put down to the run that made the old one.
    return "unfinished" if left.run == run or left.address in begun else "not_done"
