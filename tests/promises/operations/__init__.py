"""What can happen in a walk. CONTRIBUTING.md says how to add an operation."""

from promises.operations import (
    batches,
    forecasts,
    freezes,
    moves,
    references,
    repositories,
    resources,
    rights,
    runs,
    settings,
    states,
)
from promises.operations.registry import OPERATIONS

__all__ = [
    "OPERATIONS",
    "batches",
    "forecasts",
    "freezes",
    "moves",
    "references",
    "repositories",
    "resources",
    "rights",
    "runs",
    "settings",
    "states",
]
