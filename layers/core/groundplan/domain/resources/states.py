"""The states and statuses of a resource, and the runs that lead from one to another."""

from typing import Literal

from groundplan.domain.base.transitions import TransitionTable

State = Literal["provision", "provisioned", "destroy", "destroyed"]
Status = Literal["ready", "queued", "in_progress", "approval_pending", "done", "error", "rejected"]
STATE_TRANSITIONS: TransitionTable[State] = TransitionTable(
    "provision",
    {
        "provision": {
            "provisioned": "the apply succeeds",
            "destroy": "a destroy begins to apply",
            "destroyed": "the apply changed nothing",
        },
        "provisioned": {"destroy": "a destroy begins to apply", "destroyed": "an empty state is restored"},
        "destroy": {
            "destroyed": "the destroy succeeds",
            "provision": "a provision begins to apply",
            "provisioned": "the destroy changed nothing",
        },
        "destroyed": {"provision": "a provision begins to apply", "provisioned": "a state is restored"},
    },
)
RunAction = Literal["provision", "dry_run", "update", "recreate", "destroy", "check_drift"]
READ_ONLY: tuple[RunAction, ...] = ("dry_run", "check_drift")
