"""A state file in Azure Blob Storage, locked by a lease on it. Its earlier versions are snapshots."""

import base64
import binascii
import hmac
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from email.utils import format_datetime, parsedate_to_datetime
from functools import cached_property
from urllib.parse import quote, urlencode, urlsplit
from xml.etree import ElementTree

from groundplan.adapters.clouds.azure import AzurePrincipal
from groundplan.adapters.clouds.rest import Reply, Rest
from groundplan.adapters.state_backends.files import (
    ATTACHMENT,
    DOWNLOAD_SECONDS,
    UNREADABLE,
    Lock,
    StateVersion,
    Tagged,
    empty_state,
    following,
    has_changed,
    is_locked,
)
from groundplan.domain.base import limits
from groundplan.domain.base.ids import now
from groundplan.domain.storages import AzureBlobConfig
from groundplan.wire.jobs import Backend

_API = "2020-12-06"
_LOCK_INFO = "x-ms-meta-terraformlockid"
_SNAPSHOT = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]{8,16}Z", re.ASCII)
# The blob itself has no id that outlives the next write.
CURRENT = "current"


def backend(
    config: AzureBlobConfig, principal: AzurePrincipal, path: str, workspace: str, write: bool
) -> Backend:
    """A signature keeps the storage's identity apart from the provider's, which reads ARM_CLIENT_ID too."""
    block = {**config.model_dump(exclude={"endpoint"}), "key": path, "snapshot": True}
    if emulator := principal.config.endpoint:
        block["metadata_host"] = urlsplit(emulator).netloc
    else:
        block["environment"] = principal.config.environment
    file = AzureStateFile(config, config.key(path, workspace), principal)
    # tofu lists the container to find its workspaces, so no narrower signature will do.
    signature = file.signature("rwl" if write else "rl", limits.APPLY_SECONDS + 2 * 3600)
    return Backend(type="azurerm", config=block, secret_env={"ARM_SAS_TOKEN": signature}, workspace=workspace)


class AzureStateFile:
    def __init__(self, config: AzureBlobConfig, key: str, principal: AzurePrincipal) -> None:
        self._config, self._key, self._principal = config, key, principal
        account = config.storage_account_name
        self._service = config.endpoint or f"https://{account}.blob.{principal.hosts.storage}"
        self._container = f"{self._service}/{config.container_name}"
        self._blob = f"{self._container}/{quote(key)}"
        self.location = f"azure://{account}/{config.container_name}/{key}"
        self._rest = Rest(f"Cannot use the state {self.location}", "storage_failed")
        # What a write needs while this object holds the lock, and must repeat to keep the lock's details.
        self._held: dict[str, str] = {}

    def exists(self) -> bool:
        return self._find("HEAD") is not None

    def read(self, version: str | None = None) -> bytes | None:
        reply = self._find("GET", version)
        return reply.content if reply else None

    def read_tagged(self) -> Tagged | None:
        reply = self._find("GET")
        return Tagged(reply.content, reply.headers["etag"]) if reply else None

    def write(self, data: bytes, replacing: str | None) -> None:
        if replacing:
            lease = {name: value for name, value in self._held.items() if name != _LOCK_INFO}
            self._send("PUT", self._blob, {"comp": "snapshot"}, lease, expected=(404,))
        if not self._upload(data, replacing):
            raise has_changed(self.location)

    def placeholder(self, default_workspace: bool) -> bytes | None:
        return empty_state()

    def current_version(self) -> str | None:
        """A snapshot, because the caller means to come back to it."""
        if not self.exists():
            return None
        return self._send("PUT", self._blob, {"comp": "snapshot"}).headers["x-ms-snapshot"]

    def versions(self, limit: int, after: str | None = None) -> list[StateVersion]:
        found = [
            StateVersion(
                id=blob.findtext("Snapshot") or CURRENT,
                time=parsedate_to_datetime(blob.findtext("Properties/Last-Modified", "")),
                size=int(blob.findtext("Properties/Content-Length", "0")),
                current=not blob.findtext("Snapshot"),
            )
            for blob in self._listed()
            if blob.findtext("Name") == self._key
        ]
        return following(found, limit, after)

    def download_url(self, version: str | None = None) -> str | None:
        if self._find("HEAD", version) is None:
            return None
        snapshot = "" if version in (None, CURRENT) else str(version)
        signature = self.signature("r", DOWNLOAD_SECONDS, self._key, snapshot)
        return f"{self._blob}?{signature}" + (f"&snapshot={quote(snapshot)}" if snapshot else "")

    def lock(self) -> Lock | None:
        reply = self._find("HEAD")
        if reply is None or reply.headers.get("x-ms-lease-status") != "locked":
            return None
        try:
            return Lock.parse(base64.b64decode(reply.headers.get(_LOCK_INFO, "")))
        except binascii.Error:
            return Lock(id=UNREADABLE)

    def unlock(self, lock: Lock) -> None:
        """The lock's id is the lease's, so Azure itself refuses to end another."""
        if (held := self.lock()) is None or held.id != lock.id:
            return
        if lock.id == UNREADABLE:
            self._lease("break", {"x-ms-lease-break-period": "0"})
        else:
            self._release(lock.id)

    @contextmanager
    def locked(self, who: str, operation: str) -> Iterator[None]:
        # Only a blob that exists can be leased.
        if not self.exists():
            self._upload(empty_state(), replacing=None)
        mine = Lock.new(who, operation)
        if not self._lease("acquire", {"x-ms-lease-duration": "-1", "x-ms-proposed-lease-id": mine.id}):
            raise is_locked(self.location, self.lock())
        try:
            self._held = {"x-ms-lease-id": mine.id, _LOCK_INFO: base64.b64encode(mine.info()).decode()}
            self._send("PUT", self._blob, {"comp": "metadata"}, self._held)
            yield
        finally:
            self._held = {}
            self._release(mine.id)

    def signature(self, permissions: str, seconds: int, blob: str = "", snapshot: str = "") -> str:
        """A user delegation SAS for the container, or to download one blob or snapshot in it."""
        # It starts in the past, since Azure's clock may be behind.
        start, end = (f"{now() + timedelta(seconds=s):%Y-%m-%dT%H:%M:%SZ}" for s in (-900, seconds))
        body = f"<KeyInfo><Start>{start}</Start><Expiry>{end}</Expiry></KeyInfo>".encode()
        query = {"restype": "service", "comp": "userdelegationkey"}
        key = self._xml(self._send("POST", f"{self._service}/", query, content=body))
        parts = {
            "skoid": "Oid",
            "sktid": "Tid",
            "skt": "Start",
            "ske": "Expiry",
            "sks": "Service",
            "skv": "Version",
        }
        delegated = {name: key.findtext(f"Signed{part}", "") for name, part in parts.items()}
        kind = "bs" if snapshot else "b" if blob else "c"
        where = (
            "",
            "blob",
            self._config.storage_account_name,
            self._config.container_name,
            *[blob] * bool(blob),
        )
        # The empty lines are for limits and reply headers that this signature does not set.
        lines = [permissions, start, end, "/".join(where), *delegated.values(), *[""] * 4]
        disposition = ATTACHMENT if blob else ""
        lines += ["https", _API, kind, snapshot, "", "", disposition, "", "", ""]
        signed = hmac.digest(base64.b64decode(key.findtext("Value", "")), "\n".join(lines).encode(), "sha256")
        fields = {
            "sp": permissions,
            "st": start,
            "se": end,
            **delegated,
            "spr": "https",
            "sv": _API,
            "sr": kind,
        }
        if disposition:
            fields["rscd"] = disposition
        return urlencode({**fields, "sig": base64.b64encode(signed).decode()}, quote_via=quote)

    def _find(self, method: str, version: str | None = None) -> Reply | None:
        query = {"snapshot": version} if version and version != CURRENT else {}
        if query and not _SNAPSHOT.fullmatch(query["snapshot"]):
            return None
        reply = self._send(method, self._blob, query, expected=(404,))
        if reply.headers.get("x-ms-error-code") == "ContainerNotFound":
            raise self._rest.refusal(reply)
        return None if reply.status == 404 else reply

    def _listed(self) -> Iterator[ElementTree.Element]:
        query = {"restype": "container", "comp": "list", "prefix": self._key, "include": "snapshots"}
        while True:
            page = self._xml(self._send("GET", self._container, query))
            yield from page.iterfind("Blobs/Blob")
            if not (marker := page.findtext("NextMarker")):
                return
            query["marker"] = marker

    def _upload(self, data: bytes, replacing: str | None) -> bool:
        """False unless the blob has that ETag, or with None is absent."""
        kind = {"x-ms-blob-type": "BlockBlob", "x-ms-blob-content-type": "application/json"}
        condition = {"If-Match": replacing} if replacing else {"If-None-Match": "*"}
        return self._send("PUT", self._blob, {}, kind | condition | self._held, (409, 412), data).status < 300

    def _release(self, lease: str) -> None:
        self._send("PUT", self._blob, {"comp": "metadata"}, {"x-ms-lease-id": lease}, (404, 409, 412))
        self._lease("release", {"x-ms-lease-id": lease})

    def _lease(self, action: str, headers: dict[str, str]) -> bool:
        asked = {"x-ms-lease-action": action, **headers}
        return self._send("PUT", self._blob, {"comp": "lease"}, asked, (404, 409)).status < 300

    def _xml(self, reply: Reply) -> ElementTree.Element:
        try:
            return ElementTree.fromstring(reply.content)
        except ElementTree.ParseError:
            raise self._rest.unexpected() from None

    def _send(
        self,
        method: str,
        url: str,
        query: dict[str, str],
        headers: dict[str, str] | None = None,
        expected: tuple[int, ...] = (),
        content: bytes | None = None,
    ) -> Reply:
        sent = {
            "Authorization": f"Bearer {self._token}",
            "x-ms-version": _API,
            "x-ms-date": format_datetime(now(), usegmt=True),
            **(headers or {}),
        }
        return self._rest.send(
            method, url, expected, limits.STATE_BYTES, params=query, headers=sent, content=content
        )

    @cached_property
    def _token(self) -> str:
        return self._principal.token("storage.azure.com")
