"""A state file in Google Cloud Storage, locked by a file beside it."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

from groundplan.adapters.clouds.google import GoogleAccount
from groundplan.adapters.clouds.rest import Reply, Rest
from groundplan.adapters.state_backends.files import (
    ATTACHMENT,
    DOWNLOAD_SECONDS,
    Lock,
    StateVersion,
    Tagged,
    following,
    has_changed,
    is_locked,
)
from groundplan.domain.base import limits
from groundplan.domain.base.ids import now
from groundplan.domain.base.model import Json
from groundplan.domain.storages import GcsConfig
from groundplan.wire.jobs import Backend


def backend(config: GcsConfig, account: GoogleAccount, path: str, workspace: str) -> Backend:
    block = {**config.model_dump(exclude_none=True, exclude={"endpoint"}), "prefix": config.prefix(path)}
    if config.endpoint:
        # An emulator takes any token, and with one the client asks no other host.
        block |= {"storage_custom_endpoint": f"{config.endpoint}/storage/v1/", "access_token": "emulator"}
    # A token would not outlast a long apply. The provider does not read this variable.
    key = {"GOOGLE_BACKEND_CREDENTIALS": account.secrets.service_account_key}
    return Backend(type="gcs", config=block, secret_env=key, workspace=workspace)


class GcsStateFile:
    def __init__(self, config: GcsConfig, key: str, account: GoogleAccount) -> None:
        self._config, self._key, self._account = config, key, account
        self._lock_key = key.removesuffix(".tfstate") + ".tflock"
        self._host = config.endpoint or "https://storage.googleapis.com"
        self._objects = f"{self._host}/storage/v1/b/{config.bucket}/o"
        self.location = f"gs://{config.bucket}/{key}"
        self._rest = Rest(f"Cannot use the state {self.location}", "storage_failed")

    def exists(self) -> bool:
        return self._generation(self._key) is not None

    def read(self, version: str | None = None) -> bytes | None:
        generation = self._generation(self._key, version)
        if generation is None:
            return None
        # Without a version it is whatever is current, since the generation just seen may be gone by now.
        which = {"generation": generation} if version else {}
        return self._object("GET", self._key, (), alt="media", **which).content

    def read_tagged(self) -> Tagged | None:
        """The generation is read first, so a change in between makes the next write fail."""
        if (generation := self._generation(self._key)) is None:
            return None
        return Tagged(self._object("GET", self._key, (), alt="media").content, generation)

    def write(self, data: bytes, replacing: str | None) -> None:
        if self._upload(self._key, data, ifGenerationMatch=replacing or "0").status == 412:
            raise has_changed(self.location)

    def placeholder(self, default_workspace: bool) -> bytes | None:
        """tofu makes the file itself, since on GCS a plan has the same credentials as an apply."""
        return None

    def current_version(self) -> str | None:
        return self._generation(self._key)

    def versions(self, limit: int, after: str | None = None) -> list[StateVersion]:
        found = [
            StateVersion(
                id=str(item["generation"]),
                time=item["timeCreated"],
                size=item["size"],
                current="timeDeleted" not in item,
            )
            for item in self._listed()
            if item["name"] == self._key
        ]
        return following(found, limit, after)

    def download_url(self, version: str | None = None) -> str | None:
        """A V4 signed URL."""
        if self._generation(self._key, version) is None:
            return None
        moment = now().strftime("%Y%m%dT%H%M%SZ")
        scope, path = f"{moment[:8]}/auto/storage/goog4_request", quote(f"/{self._config.bucket}/{self._key}")
        parameters = {
            "X-Goog-Algorithm": "GOOG4-RSA-SHA256",
            "X-Goog-Credential": f"{self._account.email}/{scope}",
            "X-Goog-Date": moment,
            "X-Goog-Expires": str(DOWNLOAD_SECONDS),
            "X-Goog-SignedHeaders": "host",
            "response-content-disposition": ATTACHMENT,
            **({"generation": version} if version else {}),
        }
        query = urlencode(sorted(parameters.items()), quote_via=quote)
        request = f"GET\n{path}\n{query}\nhost:{urlsplit(self._host).netloc}\n\nhost\nUNSIGNED-PAYLOAD"
        signed = f"GOOG4-RSA-SHA256\n{moment}\n{scope}\n{hashlib.sha256(request.encode()).hexdigest()}"
        return f"{self._host}{path}?{query}&X-Goog-Signature={self._account.sign(signed.encode()).hex()}"

    def lock(self) -> Lock | None:
        """tofu knows a lock by its file's generation."""
        if (generation := self._generation(self._lock_key)) is None:
            return None
        reply = self._object("GET", self._lock_key, (404,), alt="media", generation=generation)
        return (
            None if reply.status == 404 else Lock.parse(reply.content).model_copy(update={"id": generation})
        )

    def unlock(self, lock: Lock) -> None:
        if self._generation(self._lock_key) == lock.id:
            self._object("DELETE", self._lock_key, (404, 412), ifGenerationMatch=lock.id)

    @contextmanager
    def locked(self, who: str, operation: str) -> Iterator[None]:
        if held := self.lock():
            raise is_locked(self.location, held)
        reply = self._upload(self._lock_key, Lock.new(who, operation).info(), ifGenerationMatch="0")
        if reply.status == 412:
            raise is_locked(self.location, self.lock())
        try:
            yield
        finally:
            self.unlock(Lock(id=str(self._rest.parse(reply)["generation"])))

    def _generation(self, key: str, version: str | None = None) -> str | None:
        if version and not (version.isascii() and version.isdigit() and len(version) < 20):
            return None
        reply = self._object("GET", key, (404,), **({"generation": version} if version else {}))
        if reply.status == 404:
            # A missing bucket also gives 404, and only a listing tells the two apart.
            self._send("GET", self._objects, params={"prefix": key, "maxResults": "1"})
            return None
        generation = str(self._rest.parse(reply).get("generation"))
        return generation if version in (None, generation) else None

    def _listed(self) -> Iterator[dict[str, Json]]:
        query = {"prefix": self._key, "versions": "true"}
        while True:
            page = self._rest.parse(self._send("GET", self._objects, params=query))
            yield from page.get("items", [])
            if not page.get("nextPageToken"):
                return
            query["pageToken"] = page["nextPageToken"]

    def _upload(self, key: str, data: bytes, **conditions: str) -> Reply:
        query = {"uploadType": "media", "name": key, **conditions}
        if self._config.kms_encryption_key:
            query["kmsKeyName"] = self._config.kms_encryption_key
        url = f"{self._host}/upload/storage/v1/b/{self._config.bucket}/o"
        return self._send("POST", url, (412,) if conditions else (), params=query, content=data)

    def _object(self, method: str, key: str, expected: tuple[int, ...], **query: str) -> Reply:
        return self._send(method, f"{self._objects}/{quote(key, safe='')}", expected, params=query)

    def _send(self, method: str, url: str, expected: tuple[int, ...] = (), **request: Any) -> Reply:
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": "application/octet-stream"}
        return self._rest.send(method, url, expected, limits.STATE_BYTES, headers=headers, **request)

    @cached_property
    def _token(self) -> str:
        return self._account.token("devstorage.read_write")
