import pytest

from groundplan.domain.graph.applied_objects import HeldObject
from groundplan.domain.graph.apply_outcome import outcomes
from groundplan.domain.graph.objects import ManagedObject

QUEUE = {"id": "q", "address": "aws_sqs_queue.q", "plane": "aws", "type": "aws_sqs_queue", "name": "q"}


@pytest.mark.parametrize(
    ("planned", "left", "result"),
    [
        ("add", [("applied", "this")], "made"),
        ("add", [("tainted", "this")], "unfinished"),
        ("add", [("orphaned", "this")], "orphaned"),
        ("add", [], "not_done"),
        ("replace", [("tainted", "earlier")], "not_done"),
        ("replace", [("applied", "earlier"), ("orphaned", "this")], "orphaned"),
        ("replace", [], "destroyed"),
        ("destroy", [("applied", "earlier")], "not_done"),
        ("destroy", [("unknown", "earlier")], "unknown"),
        ("change", [("applied", "earlier")], "perhaps_changed"),
    ],
)
def test_a_failed_apply_claims_only_what_the_state_shows(planned, left, result):
    held = [HeldObject(**QUEUE, status=status, run=run) for status, run in left]
    [outcome] = outcomes("this", [ManagedObject(**QUEUE, planned=planned)], held, begun=())
    assert outcome.result == result
