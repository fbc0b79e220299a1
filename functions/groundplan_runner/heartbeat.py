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

# A cancellation arrives in a heartbeat's reply, so even a silent task sends one well within the 10 s limit.
QUIET_SECONDS = 2.0
GATHER_SECONDS = 0.5
CREATED_PER_BEAT = 200


class Heartbeats:
    """The log waits in a nameless file, so that neither a flood nor an outage fills memory or stalls tofu."""

    def __init__(
        self, api: Api, task: str, folder: Path, secrets: Secrets, cancel: Callable[[], None]
    ) -> None:
        self.lock_owner: str | None = None
        self._api = api
        self._task = task
        self._secrets = secrets
        self._cancel = cancel
        self._spool = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self._written = 0
        self._read = 0
        self._index = 0
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        # The end of the log that may be the start of a secret, and the masked text that is ready to send.
        self._held = ""
        self._masked = ""
        self._created: dict[str, Orphan] = {}
        self._lock = threading.Lock()
        self._sending = threading.Lock()
        self._news = threading.Event()
        self._closing = threading.Event()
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
        """Sends a heartbeat, and returns when the platform has answered it."""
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
                    if log:
                        self._index += 1
                except Refused as refusal:
                    # Losing a piece of the log is better than losing the task's result.
                    print(f"A heartbeat was refused: {refusal}", flush=True)
                caught_up = not self._behind() if last else self._written - self._read < LOG_CHUNK_BYTES
                if caught_up and not self._masked:
                    return

    def _next_chunk(self, last: bool) -> str:
        """The next piece of the log, masked. A secret that spans two reads is masked whole."""
        if not self._masked:
            with self._lock:
                self._spool.seek(self._read)
                data = self._spool.read(LOG_CHUNK_BYTES)
                self._read += len(data)
            text = self._held + self._decoder.decode(data)
            if last and self._read == self._written:
                self._masked = self._secrets.mask(text)
                self._held = ""
            else:
                self._masked, self._held = self._secrets.mask_start(text)
        chunk = self._masked.encode()[:LOG_CHUNK_BYTES].decode(errors="ignore")
        self._masked = self._masked[len(chunk) :]
        return chunk
