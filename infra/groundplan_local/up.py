"""Runs the platform on this machine."""

import ctypes
import gc
import json
import os
import platform
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from groundplan.adapters.tools import toolchain
from groundplan.domain.base.errors import Unavailable
from groundplan_local import cloud, endpoint, environment, folder, logs, ports
from groundplan_local.account import Account
from groundplan_local.background import thread
from groundplan_local.database import Database
from groundplan_local.errors import CannotStart
from groundplan_local.gateway import READ_BYTES, Gateway
from groundplan_local.loader import Stack
from groundplan_local.protocol import REGION
from groundplan_local.services.functions import Function, FunctionFailed
from groundplan_local.template import Template

__all__ = ["CannotStart", "Connection", "serve"]

TEMPLATES = {
    "codebuild": Path(__file__).with_name("stack.json"),
    "fargate": Path(__file__).with_name("stack-fargate.json"),
}
STOP_SECONDS = 120  # What Fargate gives a task.
# What the template fixes and the user may still choose.
_CHOSEN = ("GROUNDPLAN_MAX_JOBS",)


class Connection(BaseModel):
    url: str
    token: str
    cloud_url: str


def serve(
    data: Path,
    port: int,
    *,
    runner: Literal["codebuild", "fargate"] = "codebuild",
    on_ready: Callable[[Connection], None] | None = None,
) -> None:
    """Blocks until SIGINT or SIGTERM. It takes over the process: call it once, on the main thread."""
    serve_template(TEMPLATES[runner], data, port, on_ready)


def serve_template(path: Path, data: Path, port: int, on_ready: Callable[[Connection], None] | None) -> None:
    data = data.expanduser().resolve()
    _share_one_heap()
    with ExitStack() as held:
        held.enter_context(folder.claimed(data))
        database = held.enter_context(closing(Database(data / "platform.sqlite")))
        cloud.wait_until_saved(data / "cloud")
        api, aws, simulated = _listeners(held, database, port)
        if cloud.was_lost(data / "cloud"):
            _say(
                "The simulated cloud could not be saved last time, so objects in it may be missing. "
                "An update of a resource creates them again."
            )
        try:
            toolchain.executable("tofu")
        except Unavailable as refusal:
            raise CannotStart(refusal.detail) from None

        stop, hurry = held.enter_context(_stop_signals())
        held.enter_context(logs.captured(data / "platform.log"))
        machine = environment.isolate(ports.url_of(aws))
        account = Account(data, database, machine)
        template = Template(path, api_url=ports.url_of(api), aws_url=ports.url_of(aws))
        stack = Stack(template, account)
        os.environ |= stack.environment | {name: machine[name] for name in _CHOSEN if machine.get(name)}
        os.environ |= dict.fromkeys(("GROUNDPLAN_API_URL", "GROUNDPLAN_PUBLIC_URL"), ports.url_of(api))
        os.environ["GROUNDPLAN_CLOUD_URL"] = ports.url_of(simulated)
        endpoint.connect_default_session(account, ports.url_of(aws))

        account.restore()
        held.enter_context(cloud.on_demand(data / "cloud", simulated))
        held.enter_context(ports.serving(endpoint.application(account), aws, threads=16))
        gateway = Gateway(stack.routes, count_reads=account.calls is not None)
        bootstrap = account.functions.named(template.output("BootstrapFunction"))
        token = _admin_token(bootstrap, gateway, database, data)
        held.callback(account.stop)
        held.enter_context(ports.serving(gateway, api, threads=32, body_bytes=READ_BYTES))
        held.callback(_stop_jobs, account, hurry)
        _load_functions(account, stack)
        account.start()

        connection = Connection(url=ports.url_of(api), token=token, cloud_url=ports.url_of(simulated))
        _publish(data, connection, ports.url_of(aws))
        if on_ready:
            on_ready(connection)
        while not stop.wait(1):  # A signal that lands on another thread does not end an endless wait.
            pass
        _say("Stopping. A job that is applying gets time to save its state.")


def _share_one_heap() -> None:
    """glibc gives threads heaps of their own, and each would keep the largest bodies that it has served."""
    if platform.libc_ver()[0] == "glibc":
        m_arena_max = -8
        ctypes.CDLL(None).mallopt(m_arena_max, 1)


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def _listeners(held: ExitStack, database: Database, port: int) -> list[socket.socket]:
    listeners = []
    for name in ("api", "aws", "cloud"):
        earlier = database.setting(f"{name} port")
        try:
            listener = ports.listen(port) if name == "api" and port else ports.listen_again(earlier)
        except (OSError, OverflowError) as error:
            cause = os.strerror(error.errno) if isinstance(error, OSError) and error.errno else error
            raise CannotStart(
                f"Cannot listen on port {port}: {cause}. Name another with --port; 0 picks a free one."
            ) from None
        listeners.append(held.enter_context(listener))
        now = ports.port_of(listener)
        if earlier and int(earlier) != now and name != "api":
            what = "The state backend" if name == "aws" else "The simulated cloud"
            _say(
                f"{what} moved from port {earlier}, which is taken, to {now}. "
                "Plans that were waiting for approval name the old port: reject them and plan again."
            )
        database.remember(f"{name} port", now)
    return listeners


@contextmanager
def _stop_signals() -> Iterator[tuple[threading.Event, threading.Event]]:
    """The first signal asks for a stop, and a second one not to wait for jobs."""
    stop, hurry = threading.Event(), threading.Event()
    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # A closed terminal, unless under nohup.
        numbers.append(signal.SIGHUP)
    # The interrupted thread may hold the event's own lock, so another thread sets it.
    earlier = [
        signal.signal(each, lambda *_: thread((hurry if stop.is_set() else stop).set)) for each in numbers
    ]
    try:
        yield stop, hurry
    finally:
        for number, handler in zip(numbers, earlier, strict=True):
            signal.signal(number, handler)


def _admin_token(bootstrap: Function, gateway: Gateway, database: Database, data: Path) -> str:
    """The same as last time, unless it was revoked: whoever holds the folder must not be locked out."""
    known = database.setting("admin token")
    try:
        token = bootstrap.invoke({"new_token": known is None or gateway.refuses(known)})["token"] or known
    except FunctionFailed as failure:
        raise CannotStart(
            f"The platform could not be set up: {failure}. See {data / 'platform.log'}."
        ) from None
    database.remember("admin token", token)
    return str(token)


def _load_functions(account: Account, stack: Stack) -> None:
    """All but the portal, which most runs never need, so that no import races with a request."""
    later = [route.function for route in stack.routes if route.key == "$default"]
    for function in account.functions.all.values():
        if function not in later:
            with suppress(FunctionFailed):  # It is logged, and each call tries again.
                function.load()
    gc.freeze()  # Collections then skip the modules and models, which live as long as the process.
    gc.set_threshold(20_000)


def _stop_jobs(account: Account, hurry: threading.Event) -> None:
    if running := len(account.jobs):
        with suppress(OSError):
            _say(f"Stopping {running} running job(s) safely. Interrupt again to kill them.")
    account.jobs.close(STOP_SECONDS, hurry)


def _publish(data: Path, connection: Connection, aws_url: str) -> None:
    variables = {name: value for name, value in os.environ.items() if name.startswith("GROUNDPLAN_")}
    inside = {"aws_url": aws_url, "region": REGION, "pid": os.getpid(), "environment": variables}
    folder.write_private(data / "platform.json", json.dumps(inside, indent=2).encode())
    folder.write_private(data / "connection.json", connection.model_dump_json(indent=2).encode())
