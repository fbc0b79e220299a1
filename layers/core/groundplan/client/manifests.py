"""Adopting states that exist."""

from groundplan.client.transport import Transport, route
from groundplan.wire.manifests import Adoption, ManifestRow


class Adoptions:
    def __init__(self, api: Transport) -> None:
        self._api = api

    def start(self, adoption: ManifestRow) -> Adoption:
        """Safe to repeat: it goes on from wherever this row stands."""
        return self._api.call("POST", route("adoptions"), Adoption, adoption)

    def get(self, resource: str) -> Adoption:
        return self._api.call("GET", route("adoptions", resource), Adoption)
