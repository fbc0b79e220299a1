"""Tells the platform that the job lives, with the task's log and the objects it has made."""

import codecs
import tempfile
import threading
from collections.abc import Callable
from itertools import islice
from pathlib import Path

from groundplan.domain.graph.objects import Orphan
from groundplan.wire.jobs import LOG_CHUNK_BYTES, Heartbeat, Pulse
from groundplan_runner.api import Api, JobOver, Refused
from groundplan_runner.masking import Secrets

# The reply is how a cancel arrives, so a quiet task asks well within the 10 s that it must.
QUIET_SECONDS = 2.0
GATHER_SECONDS = 0.5
CREATED_PER_BEAT = 200


class Heartbeats:
    """The log waits in a nameless file, so that neither a flood nor an outage fills memory or stalls tofu."""

    def __init__(
        self, api: Api, task: str, folder: Path, secrets: Secrets, cancel: Callable[[], None]
    ) -> None:
        self.lock_owner: str | None = None
        self._api, self._task, self._secrets, self._cancel = api, task, secrets, cancel
        self._spool = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self._written = self._read = self._index = 0
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._held = self._masked = ""
        self._created: dict[str, Orphan] = {}
        self._lock, self._sending = threading.Lock(), threading.Lock()
        self._news, self._closing = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._beat, daemon=True)
        self._thread.start()

    def log(self, text: str) -> None:
        with self._lock:
            self._spool.seek(self._written)
            self._written += self._spool.write(text.encode(errors="replace"))
        self._news.set()

    def created(self, orphan: Orphan) -> None:
        with self._lock:
            self._created[orphan.address] = orphan
        self._news.set()

    def send_now(self) -> None:
        """Returns once the platform has heard all there is to say."""
        self._send()

    def close(self) -> None:
        self._closing.set()
        self._news.set()
        self._thread.join()
        with self._spool:
            if self._behind() or self._held:
                self._send(last=True)

    def _beat(self) -> None:
        while True:
            self._news.wait(QUIET_SECONDS)
            if self._closing.wait(0.05 if self._created else GATHER_SECONDS):
                return
            self._news.clear()
            try:
                self._send()
            except JobOver:
                self._cancel()
                return
            if self._closing.is_set():
                return

    def _behind(self) -> bool:
        return bool(self._read < self._written or self._masked or self._created)

    def _send(self, *, last: bool = False) -> None:
        with self._sending:
            while True:
                log = self._next_chunk(last)
                with self._lock:
                    created = [self._created.pop(a) for a in list(islice(self._created, CREATED_PER_BEAT))]
                beat = Heartbeat(
                    task=self._task,
                    log=log,
                    log_index=self._index,
                    created=created,
                    lock_owner=self.lock_owner,
                )
                try:
                    if self._api.call("heartbeat", beat, Pulse).cancel:
                        self._cancel()
                    self._index += bool(log)
                except Refused as refusal:
                    # Losing a piece of the log is better than losing the task's result.
                    print(f"A heartbeat was refused: {refusal}", flush=True)
                caught_up = not self._behind() if last else self._written - self._read < LOG_CHUNK_BYTES
                if caught_up and not self._masked:
                    return

    def _next_chunk(self, last: bool) -> str:
        if not self._masked:
            with self._lock:
                self._spool.seek(self._read)
                data = self._spool.read(LOG_CHUNK_BYTES)
                self._read += len(data)
            text = self._held + self._decoder.decode(data)
            if last and self._read == self._written:
                self._masked, self._held = self._secrets.mask(text), ""
            else:
                self._masked, self._held = self._secrets.mask_start(text)
        chunk = self._masked.encode()[:LOG_CHUNK_BYTES].decode(errors="ignore")
        self._masked = self._masked[len(chunk) :]
        return chunk
