"""The runner's side of its protocol, and the transfer of artifacts."""

import http.client
import json
import os
import random
import shutil
import time
import urllib.error
import urllib.request
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, TypeAlias, TypeVar
from urllib.parse import urlsplit

from groundplan.domain.base.loopback import is_loopback
from groundplan.domain.base.model import Model
from groundplan.wire.jobs import Claim, Claimed, Transfer, TransferRequest

Reply = TypeVar("Reply", bound=Model)
Result = TypeVar("Result")
# Called between attempts; it raises to end them.
GiveUp: TypeAlias = Callable[[], None] | None

# An apply's result exists nowhere else, so the runner outwaits a long outage.
PATIENCE_SECONDS = 3600.0
# S3 answers a stalled transfer with 400 and an expired address with 403; a fresh attempt cures both.
S3_REFUSALS = 3


class JobOver(Exception):
    """The platform has ended this job, or stayed out of reach for too long."""


class Refused(Exception):
    def __init__(self, status: int, body: str) -> None:
        self.status = status
        self.detail = body[:500]
        with suppress(ValueError, KeyError, TypeError):
            self.detail = str(json.loads(body)["detail"])
        super().__init__(f"HTTP {status}: {self.detail}")


class Api:
    def __init__(self, url: str) -> None:
        self.url = url.rstrip("/")
        self.credentials_token = ""
        self.patience = PATIENCE_SECONDS
        self._token = ""
        self._opener = urllib.request.OpenerDirector()
        if not is_loopback(urlsplit(url).hostname):
            self._opener.add_handler(urllib.request.ProxyHandler())
        for handler in (
            urllib.request.HTTPHandler(),
            urllib.request.HTTPSHandler(),
            urllib.request.HTTPErrorProcessor(),
            urllib.request.HTTPDefaultErrorHandler(),
        ):
            self._opener.add_handler(handler)

    def claim(self, claim: Claim, *, sign: bool) -> None:
        url = f"{self.url}/v1/runner/claim"
        body = claim.model_dump_json().encode()
        reply = self._patiently(lambda: self._post(url, body, _signature(url, body) if sign else {}))
        self.use_tokens(Claimed.model_validate_json(reply))

    def use_tokens(self, claimed: Claimed) -> None:
        self._token = claimed.token
        self.credentials_token = claimed.credentials_token

    @property
    def tokens(self) -> list[str]:
        return [self._token, self.credentials_token]

    def call(self, route: str, body: Model | None, reply: type[Reply], give_up: GiveUp = None) -> Reply:
        return self._patiently(lambda: self._call_once(route, body, reply), give_up)

    def download(self, task: str, name: str, path: Path, give_up: GiveUp = None) -> None:
        def attempt() -> None:
            url = self._call_once("transfer", TransferRequest(task=task, get=[name]), Transfer).get[name]
            with self._opener.open(url, timeout=60) as reply, path.open("wb") as file:
                shutil.copyfileobj(reply, file, 1024 * 1024)
                if reply.length:
                    raise http.client.IncompleteRead(b"", reply.length)

        self._patiently(attempt, give_up, refusals=S3_REFUSALS)

    def upload(self, task: str, files: dict[str, Path]) -> None:
        left = dict(files)
        for path in files.values():
            # A file that cannot be read must fail now. In an attempt it would pass for an outage.
            path.open("rb").close()

        def attempt() -> None:
            while left:
                for name, url in self.upload_urls(task, list(left)).items():
                    with left[name].open("rb") as file:
                        self.put(url, file)
                    del left[name]

        self._patiently(attempt, refusals=S3_REFUSALS)

    def upload_urls(self, task: str, names: list[str]) -> dict[str, str]:
        """One attempt, for as many of the names as a request takes."""
        return self._call_once("transfer", TransferRequest(task=task, put=names[:50]), Transfer).put

    def put(self, url: str, file: IO[bytes]) -> None:
        size = file.seek(0, os.SEEK_END)
        file.seek(0)
        headers = {"Content-Length": str(size), "Content-Type": "application/octet-stream"}
        self._opener.open(urllib.request.Request(url, file, headers, method="PUT"), timeout=120).close()

    def _call_once(self, route: str, body: Model | None, reply: type[Reply]) -> Reply:
        data = body.model_dump_json().encode() if body else b"{}"
        headers = {"Authorization": f"Bearer {self._token}"}
        return reply.model_validate_json(self._post(f"{self.url}/v1/runner/{route}", data, headers))

    def _post(self, url: str, body: bytes, headers: dict[str, str]) -> bytes:
        request = urllib.request.Request(url, body, {"Content-Type": "application/json", **headers})
        with self._opener.open(request, timeout=35) as reply:
            content = bytes(reply.read())
        if not content.lstrip().startswith(b"{"):
            raise ConnectionError("Something other than the platform answered.")
        return content

    def _patiently(self, attempt: Callable[[], Result], give_up: GiveUp = None, refusals: int = 0) -> Result:
        """Retries outages and throttling with backoff. Raises JobOver on a 401, or when `patience` is up."""
        started = time.monotonic()
        pause = 0.1
        while True:
            try:
                return attempt()
            except urllib.error.HTTPError as error:
                with error:
                    if error.code == 401:
                        raise JobOver("The platform has ended this job.") from None
                    if error.code in (400, 403) and refusals:
                        refusals -= 1
                    elif error.code < 500 and error.code not in (408, 429):
                        raise Refused(error.code, error.read(8000).decode(errors="replace")) from None
                cause = f"HTTP {error.code}"
            except (OSError, http.client.HTTPException) as error:
                cause = str(error)
            if give_up:
                give_up()
            if time.monotonic() - started > self.patience:
                raise JobOver(f"The platform stayed out of reach: {cause}")
            time.sleep(pause * random.uniform(0.5, 1))
            pause = min(pause * 2, 5)


def _signature(url: str, body: bytes) -> dict[str, str]:
    # botocore takes longer to import than the rest of the runner, and only AWS needs it.
    from botocore.auth import SigV4Auth
    from botocore.awsrequest import AWSRequest
    from botocore.exceptions import BotoCoreError
    from botocore.session import Session

    session = Session()
    try:
        credentials = session.get_credentials()
    except BotoCoreError as error:
        raise ConnectionError(str(error)) from None
    if credentials is None:
        raise JobOver("The runner has no AWS credentials with which to sign its claim.")
    region = os.environ.get("AWS_REGION") or session.get_config_variable("region")
    request = AWSRequest("POST", url, {"Content-Type": "application/json"}, body)
    SigV4Auth(credentials.get_frozen_credentials(), "execute-api", region).add_auth(request)
    return dict(request.headers.items())
