"""Artifacts that no run waits for. They are stored in the background, after their task's report."""

import http.client
import os
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import IO, TypeAlias

from groundplan_runner.api import Api

# Writes an artifact into the file, and returns whether it is fit to store.
Packer: TypeAlias = Callable[[IO[bytes]], bool]

# How long a job that has nothing else to do stays for them.
PATIENCE_SECONDS = 120.0


class LateUploads:
    """A failure costs only the artifact."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._reserved: list[tuple[str, Packer]] = []
        self._threads: list[threading.Thread] = []

    def reserve(self, task: str, packers: dict[str, Packer]) -> None:
        """Comes before the report, because the platform gives out URLs only while the task is open."""
        if packers:
            with suppress(OSError, ValueError, http.client.HTTPException):
                urls = self._api.upload_urls(task, list(packers))
                self._reserved = [(url, packers[name]) for name, url in urls.items()]

    def start(self) -> None:
        if self._reserved:
            thread = threading.Thread(target=self._upload, args=(self._reserved,), daemon=True)
            thread.start()
            self._threads.append(thread)
            self._reserved = []

    def wait(self) -> None:
        for thread in self._threads:
            thread.join(PATIENCE_SECONDS)

    def _upload(self, reserved: list[tuple[str, Packer]]) -> None:
        if sys.platform == "linux":
            # There a priority belongs to one thread, so an apply that has begun gets the processor first.
            os.nice(19)
        for url, pack in reserved:
            try:
                # The file has no name by which a module could change it.
                with tempfile.TemporaryFile() as file:
                    if pack(file):
                        self._api.put(url, file)
            except (OSError, http.client.HTTPException) as error:
                print(f"An artifact that no run needs was not stored: {error}", flush=True)
