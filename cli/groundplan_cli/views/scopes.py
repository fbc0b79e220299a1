"""Where a policy, an integration, a storage or a subscription applies."""

from groundplan.client import Client, GroundplanError
from groundplan.client.resources import is_id


class Scopes(dict[str, str]):
    """The path for a resource's id, each asked for once. Any other or hidden scope stands for itself."""

    def __init__(self, client: Client) -> None:
        self._client = client

    def __missing__(self, scope: str) -> str:
        self[scope] = scope
        try:
            if is_id(scope):
                self[scope] = self._client.resources.get(scope).path
        except GroundplanError as error:
            if error.status != 404:
                raise
        return self[scope]
