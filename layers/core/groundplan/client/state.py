"""A resource's state file."""

from collections.abc import Iterator

import httpx2

from groundplan.client.errors import GroundplanError
from groundplan.client.transport import Transport, route
from groundplan.domain.base.loopback import is_loopback
from groundplan.domain.state.remote import data_block
from groundplan.wire.resources import ResourceView
from groundplan.wire.state import (
    DownloadRequest,
    RemoteState,
    RestoreRequest,
    StateDownload,
    StateVersionView,
    StateView,
    UnlockRequest,
)


class State:
    def __init__(self, api: Transport) -> None:
        self._api = api

    def get(self, resource_id: str) -> StateView:
        return self._api.call("GET", route("resources", resource_id, "state"), StateView)

    def remote(self, resource_id: str) -> RemoteState:
        """What `terraform_remote_state` reads: the outputs that are not sensitive."""
        return self._api.call("GET", route("resources", resource_id, "remote-state"), RemoteState)

    def remote_block(self, resource: ResourceView) -> str:
        """The `terraform_remote_state` block that reads them."""
        return data_block(self._api.url, resource.id, resource.name)

    def versions(self, resource_id: str) -> Iterator[StateVersionView]:
        """Newest first."""
        return self._api.pages(route("resources", resource_id, "state", "versions"), StateVersionView)

    def download(self, resource_id: str, version: str | None = None) -> bytes:
        """It holds secrets in clear."""
        path = route("resources", resource_id, "state", "download")
        url = httpx2.URL(self._api.call("POST", path, StateDownload, DownloadRequest(version=version)).url)
        # With a transport of its own a client uses no proxy, and none could reach this machine's loopback.
        direct = httpx2.HTTPTransport() if is_loopback(url.host) else None
        try:
            with httpx2.Client(timeout=60, transport=direct) as http:
                reply = http.get(url)
        except httpx2.RequestError as error:
            raise GroundplanError(f"Cannot download from {url.host}: {error}", "unreachable") from None
        if not reply.is_success:
            status = reply.status_code
            raise GroundplanError(
                f"{url.host} refused the download with HTTP {status}.", "storage_failed", status
            )
        return reply.content

    def restore(self, resource_id: str, version: str, *, reason: str | None = None) -> StateView:
        request = RestoreRequest(version=version, reason=reason)
        return self._api.call("POST", route("resources", resource_id, "state", "restore"), StateView, request)

    def unlock(self, resource_id: str, lock_id: str, *, reason: str | None = None) -> StateView:
        request = UnlockRequest(lock_id=lock_id, reason=reason)
        return self._api.call("POST", route("resources", resource_id, "state", "unlock"), StateView, request)
