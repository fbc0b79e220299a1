"""Runs checks side by side. One that AWS refuses or does not answer gives a warning."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextvars import copy_context

from botocore.exceptions import BotoCoreError, ClientError

from groundplan.domain.base.errors import Refusal
from groundplan.wire.operations import Finding

Checks = dict[str, Callable[[], Finding]]

# API Gateway allows a request 30 s.
_SECONDS = 20
_UNASKED = "Try again. If it stays so, look for a policy that denies the call, also of your AWS organization."


def run_checks(checks: Checks) -> list[Finding]:
    pool = ThreadPoolExecutor(16)
    started = {name: pool.submit(copy_context().run, check) for name, check in checks.items()}
    wait(started.values(), _SECONDS)
    pool.shutdown(wait=False, cancel_futures=True)
    return [_outcome(name, future) for name, future in started.items()]


def _outcome(check: str, future: Future[Finding]) -> Finding:
    if future.cancelled() or not future.done():
        return Finding(check=check, status="warning", detail="AWS did not answer in time.", advice=_UNASKED)
    try:
        return future.result()
    except (BotoCoreError, ClientError, Refusal) as error:
        return Finding(check=check, status="warning", detail=f"Could not ask: {error}", advice=_UNASKED)
