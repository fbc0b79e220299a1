"""HTTP servers on loopback for the platform to call."""

import json
import ssl
import threading
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Call:
    path: str
    headers: dict
    body: bytes
    method: str = "POST"

    @property
    def event(self):
        return json.loads(self.body)


class Server:
    def __init__(self):
        answer = self.answer

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                sent = self.rfile.read(int(self.headers.get("content-length", 0)))
                call = Call(
                    self.path,
                    {name.lower(): value for name, value in self.headers.items()},
                    sent,
                    self.command,
                )
                status, headers, content = answer(call)
                body = content if isinstance(content, bytes) else json.dumps(content).encode()
                with suppress(OSError):
                    self.send_response(status)
                    for name, value in {**headers, "Content-Length": len(body)}.items():
                        self.send_header(name, value)
                    self.end_headers()
                    self.wfile.write(body)

            do_GET = do_PATCH = do_POST

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.port = self._server.server_port
        self.url = f"http://127.0.0.1:{self.port}"

    def use_tls(self, pem):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(pem)
        self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        return self

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class Receiver(Server):
    """Takes webhooks. It answers with `replies` first, then with 200, and only while `awake` is set."""

    def __init__(self, *replies):
        super().__init__()
        self.calls, self.replies, self.awake = [], list(replies), threading.Event()
        self.awake.set()

    def answer(self, call):
        self.calls.append(call)
        self.awake.wait(120)
        reply = self.replies.pop(0) if self.replies else 200
        return (*reply, {}) if isinstance(reply, tuple) else (reply, {}, {})

    @property
    def events(self):
        return [call.event for call in self.calls]
