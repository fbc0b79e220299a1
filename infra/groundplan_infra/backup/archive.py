"""The export file: an encrypted tar.gz of `origin`, `records/`, `state/`, `artifacts/`, `totals`."""

import hashlib
import io
import json
import os
import tarfile
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Literal, TypeVar

from groundplan.domain.base.errors import Invalid
from groundplan.domain.base.formats import EXPORT, Document, Format
from groundplan.domain.base.model import Json, Model
from groundplan_infra.backup.encryption import Header, Opener, Sealer

M = TypeVar("M", bound=Model)
Shelf = Literal["state", "artifacts"]
SHELVES: tuple[Shelf, ...] = ("state", "artifacts")

_RECORDS_BYTES = 4 << 20


class Origin(Model):
    id: str
    release: str
    made_at: datetime
    local: bool
    state_bucket: str


class Carried(Model):
    """A record as its platform stored it."""

    kind: str
    format: int
    fields: dict[str, Json]
    # Its data keys, by their form under the origin's KMS key. Only the passphrase protects them.
    data_keys: dict[str, str] = {}


class Totals(Model):
    records: dict[str, int] = {}
    files: dict[str, int] = {}
    sha256: str = ""


class _Tally:
    def __init__(self) -> None:
        self.records, self.files, self._hash = Counter[str](), Counter[str](), hashlib.sha256()

    def add(self, name: str, data: bytes) -> None:
        self._hash.update(name.encode() + b"\0" + hashlib.sha256(data).digest())
        if (shelf := name.partition("/")[0]) in SHELVES:
            self.files[shelf] += 1

    def totals(self) -> Totals:
        return Totals(records=self.records, files=self.files, sha256=self._hash.hexdigest())


class Writer:
    def __init__(self, tar: tarfile.TarFile, origin: Origin) -> None:
        self._tar, self._tally, self._lines = tar, _Tally(), bytearray()
        self._add("origin", origin.model_dump_json().encode())

    def record(self, carried: Carried) -> None:
        self._tally.records[carried.kind] += 1
        self._lines += json.dumps(dict(carried)).encode() + b"\n"
        if len(self._lines) > _RECORDS_BYTES:
            self._flush()

    def file(self, shelf: Shelf, key: str, data: bytes) -> None:
        self._add(f"{shelf}/{key}", data)

    def finish(self) -> Totals:
        self._flush()
        totals = self._tally.totals()
        self._add("totals", totals.model_dump_json().encode())
        return totals

    def _flush(self) -> None:
        if self._lines:
            self._add(f"records/{self._tally.records.total()}", bytes(self._lines))
            self._lines.clear()

    def _add(self, name: str, data: bytes) -> None:
        member = tarfile.TarInfo(name)
        member.size = len(data)
        self._tar.addfile(member, io.BytesIO(data))
        self._tally.add(name, data)


@contextmanager
def writing(path: Path, passphrase: str, origin: Origin) -> Iterator[Writer]:
    """The file appears whole or not at all, and only its owner can read it."""
    handle, draft = tempfile.mkstemp(prefix=f".{path.name}.", dir=path.parent)
    try:
        with os.fdopen(handle, "wb") as file:
            sealer = Sealer(file, Header.new(EXPORT.current), passphrase)
            with tarfile.open(fileobj=sealer, mode="w|gz") as tar:
                yield Writer(tar, origin)
            sealer.finish()
            file.flush()
            os.fsync(handle)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)


class Archive:
    """Opening it reads it to its end, so damage shows before anything is done with it."""

    origin: Origin
    totals: Totals

    def __init__(self, path: Path, passphrase: str, format: Format[Document] = EXPORT) -> None:
        with path.open("rb") as file:
            self._line = file.readline(1000)
        self._path, self._format, self._header = path, format, Header.read(self._line)
        if self._header.format > format.current:
            raise Invalid("A newer Groundplan made this export. Upgrade first.", code="newer_format")
        self._cipher = self._header.cipher(passphrase)
        tally, stated = _Tally(), None
        for name, data in self._members():
            if name == "totals":
                stated = self._document("totals", Totals, data)
                continue
            if name == "origin":
                self.origin = self._document("origin", Origin, data)
            tally.add(name, data)
        if stated is None or stated.sha256 != tally.totals().sha256:
            raise Invalid("The export does not hold what its totals say. Export again.")
        self.totals = stated

    def records(self) -> Iterator[Carried]:
        for name, data in self._members():
            if name.startswith("records/"):
                yield from (self._document("record", Carried, line) for line in data.splitlines())

    def files(self) -> Iterator[tuple[Shelf, str, bytes]]:
        for name, data in self._members():
            for shelf in SHELVES:
                if name.startswith(f"{shelf}/"):
                    yield shelf, name.removeprefix(f"{shelf}/"), data

    def _document(self, kind: str, model: type[M], data: bytes) -> M:
        document = Document(kind, json.loads(data))
        self._format.upgrade(document, self._header.format)
        return model.model_validate(document.fields)

    def _members(self) -> Iterator[tuple[str, bytes]]:
        with self._path.open("rb") as file:
            file.seek(len(self._line))
            opened = io.BufferedReader(Opener(file, self._line, self._cipher))
            with tarfile.open(fileobj=opened, mode="r|gz") as tar:
                for member in tar:
                    if content := tar.extractfile(member):
                        yield member.name, content.read()
            opened.read()
