"""Reads and writes a cluster's objects by their entries."""

import time
from collections.abc import Callable
from typing import TypeVar

from groundplan.adapters.kubernetes import Cluster, ClusterRefusal, Kind
from groundplan.adapters.kubernetes.client import segment
from groundplan.domain.base.errors import Unavailable
from groundplan.domain.base.model import Json
from groundplan_runner.context import JobContext, TaskFailed
from groundplan_runner.kubernetes.model import Entry

FIELD_MANAGER = "groundplan"
_PAUSES = (0.5, 1, 2, 4, 8)
_PASSING = (429, 502, 503, 504)

T = TypeVar("T")


class Objects:
    def __init__(self, job: JobContext, cluster: Cluster) -> None:
        self._job = job
        self.cluster = cluster
        self.server = cluster.connection.server
        # Not tried again, so that a cluster that is not there is reported at once.
        cluster.kinds("v1")

    def kind_of(self, api_version: str, name: str, *, fresh: bool = False) -> Kind | None:
        return self._patiently(lambda: self.cluster.kinds(api_version, fresh=fresh)).get(name)

    def any_version_of(self, api_version: str, name: str) -> Kind | None:
        """An object outlives the version of the API that it was made with."""
        group = api_version.rpartition("/")[0]
        if (kind := self.kind_of(api_version, name)) or not group:
            return kind
        served = self._patiently(lambda: self.cluster.find(f"/apis/{segment(group)}")) or {}
        kinds = (self.kind_of(version["groupVersion"], name) for version in served.get("versions", []))
        return next(filter(None, kinds), None)

    def read(self, entry: Entry) -> dict[str, Json] | None:
        if (kind := self.any_version_of(entry.api_version, entry.kind)) is None:
            return None
        return self._patiently(lambda: self.cluster.find(kind.path(entry.namespace, entry.name)))

    def has_namespace(self, name: str) -> bool:
        """Taken on trust where the credentials reach only inside it."""
        try:
            return (
                self._patiently(lambda: self.cluster.find(f"/api/v1/namespaces/{segment(name)}")) is not None
            )
        except ClusterRefusal as refusal:
            if refusal.status == 403:
                return True
            raise

    def apply(self, entry: Entry, manifest: dict[str, Json], *, dry_run: bool = False) -> dict[str, Json]:
        """Forced, since the plan has shown what it overwrites and the owner has been checked."""
        path = self._served(entry).path(entry.namespace, entry.name)
        query = {"force": "true", **_options(dry_run)}
        return self._patiently(
            lambda: self.cluster.send("PATCH", path, manifest, query, "application/apply-patch+yaml")
        )

    def try_to_create(self, entry: Entry, manifest: dict[str, Json], namespace: str) -> None:
        """A dry run of a new object, which an object of the same name does not disturb."""
        moved = manifest | {
            "metadata": manifest["metadata"] | ({"namespace": namespace} if namespace else {})
        }
        path = self._served(entry).path(namespace)
        try:
            self._patiently(lambda: self.cluster.send("POST", path, moved, _options(dry_run=True)))
        except ClusterRefusal as refusal:
            # The server checks the name last, so "AlreadyExists" means that the rest was accepted.
            if refusal.reason != "AlreadyExists":
                raise

    def delete(self, entry: Entry, uid: str | None) -> None:
        if (kind := self.any_version_of(entry.api_version, entry.kind)) is None:
            return
        options = {"propagationPolicy": "Background", "preconditions": {"uid": uid}}
        try:
            self._patiently(
                lambda: self.cluster.send("DELETE", kind.path(entry.namespace, entry.name), options)
            )
        except ClusterRefusal as refusal:
            # It is gone, going, or another object has its name. Waiting for it tells which.
            if refusal.status not in (404, 409):
                raise

    def _served(self, entry: Entry) -> Kind:
        if (kind := self.kind_of(entry.api_version, entry.kind)) is None:
            raise TaskFailed(f"The cluster does not serve {entry.kind} in {entry.api_version}.")
        return kind

    def _patiently(self, request: Callable[[], T]) -> T:
        """Retries while the cluster is unavailable. Every request of this class is idempotent."""
        for pause in _PAUSES:
            try:
                return request()
            except (Unavailable, ClusterRefusal) as failure:
                if isinstance(failure, ClusterRefusal) and failure.status not in _PASSING:
                    raise
            self._job.check_cancelled()
            time.sleep(pause)
        return request()


def _options(dry_run: bool) -> dict[str, str]:
    return {"fieldManager": FIELD_MANAGER, "fieldValidation": "Strict"} | (
        {"dryRun": "All"} if dry_run else {}
    )
