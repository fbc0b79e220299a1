"""Runs a command in a container, over the API server's WebSocket protocol."""

import json
import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from urllib.parse import urlencode, urlsplit

from websockets.client import ClientProtocol
from websockets.exceptions import WebSocketException
from websockets.frames import Frame, Opcode
from websockets.http11 import Response
from websockets.typing import Subprotocol
from websockets.uri import parse_uri

from groundplan.adapters.kubernetes.client import CONNECT_SECONDS, ClusterRefusal
from groundplan.adapters.kubernetes.connection import Connection
from groundplan.adapters.network_errors import cause_of
from groundplan.domain.base import limits
from groundplan.domain.base.errors import Conflict, Unavailable
from groundplan.domain.base.model import Json

# Version 5 only adds a way to close the input, and older clusters lack it.
_PROTOCOL = Subprotocol("v4.channel.k8s.io")
_STDOUT, _STDERR, _STATUS = b"\x01", b"\x02", b"\x03"


@dataclass
class Ran:
    stdout: bytearray = field(default_factory=bytearray)
    stderr: bytearray = field(default_factory=bytearray)
    exit_code: int | None = None


def run(
    connection: Connection, pod_path: str, container: str, command: list[str], seconds: float, most_bytes: int
) -> Ran:
    """With no input and no terminal. Past `most_bytes` a stream is still read, to learn the exit code."""
    query = {"container": container, "command": command, "stdout": "true", "stderr": "true"}
    ran, status, channel = Ran(), bytearray(), b""
    streams = {_STDOUT: ran.stdout, _STDERR: ran.stderr, _STATUS: status}
    with suppress(TimeoutError):
        for frame in _frames(connection, f"{pod_path}/exec?{urlencode(query, doseq=True)}", seconds):
            data = bytes(frame.data)
            if frame.opcode is Opcode.BINARY:
                channel, data = data[:1], data[1:]
            if frame.opcode in (Opcode.BINARY, Opcode.CONT) and (stream := streams.get(channel)) is not None:
                stream += data[: most_bytes - len(stream)]
        ran.exit_code = _exit_code(bytes(status))
    return ran


def _frames(connection: Connection, path: str, seconds: float) -> Iterator[Frame]:
    """Until the server ends. A TimeoutError comes only once the command has started.

    The library's own client reads a TLS socket on one thread while another writes, which can hang.
    """
    started, accepted = time.monotonic(), False
    try:
        address = parse_uri("ws" + connection.server.removeprefix("http") + path)
        protocol = ClientProtocol(address, subprotocols=[_PROTOCOL], max_size=4 * limits.MB)
        request = protocol.connect()
        request.headers.update(connection.headers() | {"User-Agent": "groundplan"})
        protocol.send_request(request)
        with ExitStack() as stack:
            wire = stack.enter_context(
                socket.create_connection((address.host, address.port), CONNECT_SECONDS)
            )
            if address.secure:
                name = connection.server_name or address.host
                wire = stack.enter_context(connection.tls.wrap_socket(wire, server_hostname=name))
            while True:
                left = started + (seconds if accepted else max(seconds, CONNECT_SECONDS)) - time.monotonic()
                if left <= 0:
                    raise TimeoutError("timed out")
                wire.settimeout(left)
                wire.sendall(b"".join(protocol.data_to_send()))
                if data := wire.recv(65536):
                    protocol.receive_data(data)
                else:
                    protocol.receive_eof()
                for event in protocol.events_received():
                    if isinstance(event, Response):
                        _require_upgrade(event)
                        accepted = protocol.handshake_exc is None
                    elif isinstance(event, Frame):
                        yield event
                if protocol.handshake_exc:
                    raise ConnectionError("it does not answer as Kubernetes does")
                if not data or protocol.close_expected():
                    return
    except (OSError, WebSocketException, ValueError) as error:
        if accepted and isinstance(error, TimeoutError):
            raise
        if not accepted:
            host = urlsplit(connection.server).hostname
            raise Unavailable(
                f"Cannot reach the pod through the cluster at {host}: {cause_of(error)}.",
                code="cluster_unreachable",
            ) from None


def _require_upgrade(response: Response) -> None:
    if response.status_code != 101:
        body = bytes(response.body or b"")
        said = _parsed(body) or {"message": body.decode(errors="replace").strip()}
        raise ClusterRefusal(response.status_code, said)


def _exit_code(content: bytes) -> int:
    match status := _parsed(content):
        case {"status": "Success"}:
            return 0
        case {"reason": "NonZeroExitCode", "details": {"causes": [{"message": str(code)}, *_]}} if (
            code.removeprefix("-").isdecimal()
        ):
            return int(code)
    why = str(status.get("message", ""))[:2000] or "the connection broke before it ended"
    raise Conflict(f"The command failed: {why.rstrip('.')}.", code="command_failed")


def _parsed(content: bytes) -> dict[str, Json]:
    try:
        found = json.loads(content)
    except (ValueError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}
