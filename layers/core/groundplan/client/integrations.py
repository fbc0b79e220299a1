"""Integrations."""

from collections.abc import Iterator

from groundplan.client.transport import Transport, route
from groundplan.domain.integrations.integration import Check
from groundplan.wire.integrations import IntegrationChange, IntegrationView, NewIntegration, RoleTemplate


class Integrations:
    def __init__(self, api: Transport) -> None:
        self._api = api

    def create(self, integration: NewIntegration) -> IntegrationView:
        return self._api.call("POST", route("integrations"), IntegrationView, integration)

    def get(self, name: str) -> IntegrationView:
        return self._api.call("GET", route("integrations", name), IntegrationView)

    def list(self) -> Iterator[IntegrationView]:
        return self._api.pages(route("integrations"), IntegrationView)

    def edit(
        self, name: str, change: IntegrationChange, *, if_match: IntegrationView | None = None
    ) -> IntegrationView:
        return self._api.call(
            "PATCH", route("integrations", name), IntegrationView, change, if_match=if_match
        )

    def delete(self, name: str) -> None:
        self._api.send("DELETE", route("integrations", name))

    def check(self, name: str) -> Check:
        """Credentials that do not work give the status `failed`, and no exception."""
        return self._api.call("POST", route("integrations", name, "check"), Check)

    def role_template(self, name: str, *, read_secrets: bool = False) -> RoleTemplate:
        """With `read_secrets`, the read-only role may read the values of secrets."""
        path = route("integrations", name, "role-template")
        return self._api.call("GET", path, RoleTemplate, query={"read_secrets": read_secrets or None})
