"""The audit log."""

from collections.abc import Iterator

from groundplan.client.transport import Transport, route
from groundplan.wire.identity import AuditFilter, AuditItem


class Audit:
    def __init__(self, api: Transport) -> None:
        self._api = api

    def list(self, where: AuditFilter | None = None) -> Iterator[AuditItem]:
        return self._api.pages(route("audit"), AuditItem, where)
