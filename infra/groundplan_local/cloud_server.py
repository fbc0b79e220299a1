"""The simulated cloud's process. It serves an inherited socket until its standard input closes."""

import logging
import os
import socket
import sys
import threading
import traceback
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import urlsplit
from wsgiref.types import StartResponse, WSGIEnvironment

from moto.moto_server.werkzeug_app import DomainDispatcherApplication, create_backend_app

from groundplan.domain.base.loopback import is_loopback
from groundplan_local import ports
from groundplan_local.patches import bucket_tags, instances, snapshot
from groundplan_local.protocol import ACCOUNT, AwsError

SNAPSHOT, UNSAVED = Path("snapshot"), Path("unsaved")


def _refuse_outgoing(event: str, _: object) -> None:
    """Some of moto's services call out, to an SNS subscriber or to Docker. A simulation must not."""
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        raise ConnectionRefusedError("The simulated cloud makes no connections.")


def _cannot(error: Exception, environ: WSGIEnvironment, start_response: StartResponse) -> list[bytes]:
    """Not a 500, which a provider would retry for minutes before it showed the cause."""
    traceback.print_exc()
    is_json = "json" in environ.get("CONTENT_TYPE", "") + environ.get("HTTP_ACCEPT", "")
    is_s3 = "/s3/" in environ.get("HTTP_AUTHORIZATION", "")
    failure = AwsError("NotSimulated", f"The simulated cloud cannot do this: {type(error).__name__}: {error}")
    reply = failure.reply("s3" if is_s3 else "json" if is_json else "sts")
    start_response("400 Bad Request", list(reply.headers.items()))
    return [reply.body]


def main() -> None:
    listener = socket.socket(fileno=int(sys.argv[1]))
    os.environ |= {"MOTO_ACCOUNT_ID": ACCOUNT, "MOTO_PORT": str(ports.port_of(listener))}
    logging.getLogger("waitress").setLevel(logging.ERROR)
    instances.apply()
    bucket_tags.apply()
    snapshot.load(SNAPSHOT)
    moto = DomainDispatcherApplication(create_backend_app)
    lock = threading.Lock()

    def serve(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        target = environ["REQUEST_URI"]
        if not target.startswith("/"):  # As a proxy it is given a whole URL, and answers that itself too.
            url = urlsplit(target)
            target = f"{url.path}?{url.query}".rstrip("?")
        host = environ.get("HTTP_HOST", "").partition(":")[0]
        # A client may put a bucket or an account before the host, as in ACCOUNT.127.0.0.1.
        labels = host.split(".")
        local = any(is_loopback(".".join(labels[start:])) for start in range(len(labels)))
        if environ["REQUEST_METHOD"] == "CONNECT" or not local:
            start_response("403 Forbidden", [("content-type", "text/plain")])
            return [b"The simulated cloud forwards nothing.\n"]
        if "HTTP_ORIGIN" in environ:
            start_response("403 Forbidden", [("content-type", "text/plain")])
            return [b"The simulated cloud serves no web page.\n"]
        environ["RAW_URI"] = environ["REQUEST_URI"] = target
        with lock:  # moto's services are not safe for threads, and Python would run one at a time anyway.
            UNSAVED.touch()
            try:
                body: Iterable[bytes] = moto(environ, start_response)
            except Exception as error:
                return _cannot(error, environ, start_response)
            return body

    with ports.serving(serve, listener, threads=4):
        sys.addaudithook(_refuse_outgoing)
        sys.stdin.read()
    with lock:
        if UNSAVED.exists() and snapshot.save(SNAPSHOT):
            UNSAVED.unlink()
        sys.stderr.flush()
        os._exit(0)  # Taking moto's objects apart one by one would only delay the next start.


if __name__ == "__main__":
    main()
