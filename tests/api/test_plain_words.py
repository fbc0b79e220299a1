"""Neither pydantic's words nor the operating system's reach a person."""

import re
import socket
from typing import get_args

import pytest
from pydantic import ValidationError
from pydantic_core.core_schema import ErrorType

from groundplan.adapters import webhooks
from groundplan.adapters.clouds.rest import Rest
from groundplan.domain.base.errors import Unavailable
from groundplan.domain.base.validation_messages import message_of
from groundplan.domain.notifications.deliveries import Undelivered
from groundplan.wire.batches import NewBatch
from groundplan.wire.identity import NewGrant
from groundplan_functions.api import problems


@pytest.mark.parametrize("kind", sorted(set(get_args(ErrorType)) - {"value_error", "assertion_error"}))
def test_no_kind_of_error_keeps_pydantics_message(kind):
    assert "Input should" not in message_of({"type": kind, "msg": "Input should be otherwise"})


@pytest.mark.parametrize(
    ("model", "given", "message"),
    [
        (NewBatch, {"concurrency": 10**6}, r"It must be at most \d+\."),
        (NewBatch, {"concurrency": "many"}, r"Give a whole number\."),
        (NewBatch, {"wave_sizes": 3}, r"Give a list\."),
        (NewGrant, {"role": "king"}, r"Choose 'read', .* or 'owner'\."),
        (NewGrant, {"principal": "x" * 200}, r"It may have at most 128 characters\."),
        (NewGrant, {"principal": "a b"}, r"This is not in the right form\. It must match \^.*"),
    ],
)
def test_a_refusal_says_what_to_give(model, given, message):
    with pytest.raises(ValidationError) as raised:
        model.model_validate(given)
    [said] = (each.message for each in problems.invalid(raised.value.errors()).errors if each.field in given)
    assert re.fullmatch(message, said)


def test_a_refused_connection_is_named_without_its_error_number():
    # The port is ours, and nothing listens on it.
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{held.getsockname()[1]}"
        with pytest.raises(Unavailable) as unanswered:
            Rest("Cannot sign in").send("GET", url)
        with pytest.raises(Undelivered) as undelivered:
            webhooks.send(url, "whsec_c2VjcmV0", "id", "{}", local=True)
    assert unanswered.value.detail == "Cannot sign in: 127.0.0.1 did not answer (the connection was refused)."
    assert str(undelivered.value) == "The receiver did not answer: the connection was refused."
