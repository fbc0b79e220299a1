"""The key that signs jobs' tokens and the links in approval mail."""

from groundplan.client.transport import Transport, route
from groundplan.wire.operations import KeyRotation, SigningKeyView


class SigningKey:
    def __init__(self, api: Transport) -> None:
        self._api = api

    def get(self) -> SigningKeyView:
        return self._api.call("GET", route("signing-key"), SigningKeyView)

    def rotate(self, *, revoke_links: bool = False) -> SigningKeyView:
        """Runs that are under way go on."""
        asked = KeyRotation(revoke_links=revoke_links)
        return self._api.call("POST", route("signing-key", "rotate"), SigningKeyView, asked)
