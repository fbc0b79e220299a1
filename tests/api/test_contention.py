"""A write that DynamoDB turns away for the moment costs a request neither its result nor its key."""

import json

import pytest

from groundplan.adapters.store import Contention, Transaction
from groundplan_functions.api import problems
from support.forecasts import entry


@pytest.fixture
def every_other_write_conflicts(shop, monkeypatch):
    send, turned_away = Transaction._send, []

    def sometimes(transaction, actions):
        turned_away.append(not (turned_away and turned_away[-1]))
        if turned_away[-1]:
            raise Contention
        send(transaction, actions)

    monkeypatch.setattr(Transaction, "_send", sometimes)


def test_a_batch_starts_and_its_key_is_released_and_kept(shop, every_other_write_conflicts):
    def post(name, template, status):
        body = json.dumps({"action": "apply", "resources": [entry(name, template, shop.team)]})
        headers = {"authorization": f"Bearer {shop.admin.token}", "idempotency-key": "the-same"}
        reply = shop.memory.invoke_api("POST", "/v1/batches", headers, body)
        assert reply["statusCode"] == status, reply["body"]
        return json.loads(reply["body"])

    post("dev", "no-such-template", 422)
    assert post("dev", "environment", 202)["id"] == post("dev", "environment", 202)["id"]


def test_a_conflict_that_no_use_case_retried_asks_the_caller_to_try_again():
    problem = problems.problem(Contention())
    assert (problem.status, problem.code) == (503, "busy")
