"""The platform's configuration as entries of a file."""

import time
from collections.abc import Iterator

from groundplan.client.transport import Transport, route
from groundplan.domain.configuration import Configured
from groundplan.wire.configuration import Configuration, ConfigurationResult, DumpedEntry

_PAUSE_SECONDS = 0.5


class ConfigurationFiles:
    def __init__(self, api: Transport) -> None:
        self._api = api

    def apply(self, configuration: Configuration) -> list[Configured]:
        """One result for each entry. It waits for the imports of versions and the checks of policies."""
        results: dict[int, Configured] = {}
        left = dict(enumerate(configuration.entries))
        while left:
            asked = configuration.model_copy(update={"entries": list(left.values())})
            reply = self._api.call("POST", route("configuration"), ConfigurationResult, asked)
            for (index, entry), result in zip(list(left.items()), reply.items, strict=True):
                if not entry.written or result.result == "refused":
                    results[index] = result
                results[index].pending = result.pending
                left[index] = entry.model_copy(update={"written": result.result != "deferred"})
                if configuration.preview or not result.pending:
                    del left[index]
            time.sleep(_PAUSE_SECONDS if left else 0)
        return [results[index] for index in sorted(results)]

    def dump(self, root: str | None = None) -> Iterator[DumpedEntry]:
        """Of everything, or of one resource's subtree."""
        return self._api.pages(route("dump"), DumpedEntry, {"root": root})
