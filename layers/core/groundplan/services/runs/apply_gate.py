"""Of an apply and a move above it that start at the same moment, one must lose."""

from groundplan.adapters.store import Contention, Transaction
from groundplan.domain.resources import moves
from groundplan.domain.runs.run import Run
from groundplan.services import access
from groundplan.services.platform import Platform


def exclude_moves(platform: Platform, transaction: Transaction, run: Run) -> None:
    """A move writes the organization's record, and fails on a fresh mark there.

    Relying on the ancestors instead would make an apply fail whenever one of them gets a child.
    """
    transaction.rely_on(access.organization(platform))
    if moves.why_void(access.load(platform, run.resource), run.snapshot.revisions):
        raise Contention
