"""Of an apply and a move or a freeze above it that start at the same moment, one must lose."""

from groundplan.adapters.store import Contention, Transaction
from groundplan.domain.identity.principals import Organization
from groundplan.domain.resources import moves
from groundplan.domain.runs.run import Run
from groundplan.services import access
from groundplan.services.platform import Platform


def exclude_moves_and_freezes(
    platform: Platform, transaction: Transaction, run: Run, organization: Organization
) -> None:
    """Both write the organization's record, and a move fails on a fresh mark there.

    `organization` is as it was read for the look at the freezes. Relying on the ancestors instead would make
    an apply fail whenever one of them gets a child.
    """
    transaction.rely_on(organization)
    if moves.why_void(access.load(platform, run.resource), run.snapshot.revisions):
        raise Contention
