"""Policies."""

from collections.abc import Iterator

from groundplan.client.errors import GroundplanError
from groundplan.client.polls import polls
from groundplan.client.transport import Transport, route
from groundplan.domain.runs.plans import PolicyResult
from groundplan.wire.policies import NewPolicy, NewPolicyTest, PolicyChange, PolicyTestView, PolicyView


class Policies:
    def __init__(self, api: Transport) -> None:
        self._api = api

    def create(self, policy: NewPolicy) -> PolicyView:
        return self._api.call("POST", route("policies"), PolicyView, policy)

    def get(self, name: str) -> PolicyView:
        return self._api.call("GET", route("policies", name), PolicyView)

    def list(self) -> Iterator[PolicyView]:
        return self._api.pages(route("policies"), PolicyView)

    def edit(self, name: str, change: PolicyChange, *, if_match: PolicyView | None = None) -> PolicyView:
        return self._api.call("PATCH", route("policies", name), PolicyView, change, if_match=if_match)

    def delete(self, name: str) -> None:
        self._api.send("DELETE", route("policies", name))

    def test(self, test: NewPolicyTest, *, timeout: float | None = None) -> PolicyResult:
        """Waits for the result. A broken policy gives `deny`, with its line."""
        found = self._api.call("POST", route("policy-tests"), PolicyTestView, test)
        for _ in polls("The policy test", timeout):
            found = self._api.call("GET", route("policy-tests", found.id), PolicyTestView)
            if found.status != "running":
                break
        if found.result is None:
            raise GroundplanError(f"The policy could not be tested. {found.error}", "policy_test_failed")
        return found.result
