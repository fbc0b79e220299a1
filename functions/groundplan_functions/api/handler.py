"""The API function: what every request goes through."""

import base64
import re
import time
from functools import cache
from typing import Any

from aws_lambda_powertools.event_handler import APIGatewayHttpResolver
from aws_lambda_powertools.utilities.typing import LambdaContext

from groundplan.adapters.store.transactions import writes_sent
from groundplan.domain.base import limits
from groundplan.domain.base.errors import Faults, NotFound, Refusal, Unauthenticated, closest
from groundplan.services import access, idempotency
from groundplan.services.events import refusals
from groundplan.services.platform import platform
from groundplan_functions.api import bodies, problems
from groundplan_functions.api.resolver import Unanswered, resolver
from groundplan_functions.api.routing import Exchange, Route, exchange, modules_of, routes_in, segment_of
from groundplan_functions.gateway import as_sent
from groundplan_functions.observability import logger, tracer

_RUNNER_BODY_BYTES = 6 * limits.MB
# Quoting can double a JSON body inside Lambda's reply; base64 adds a third.
_QUOTED_UP_TO = limits.MB
# How alike two names must be. `tpye` reaches it for `type`, and `trace` does not for `state`.
_MISSPELT_FROM = 0.75


@cache
def _module(name: str) -> tuple[list[tuple[re.Pattern[str], Route]], APIGatewayHttpResolver]:
    routes = sorted(routes_in(name), key=lambda route: route.path.count("<"))
    patterns = [
        (re.compile(re.sub(r"<\w+>", "[^/]+", route.path.replace(".", r"\."))), route) for route in routes
    ]
    return patterns, resolver(routes)


@tracer.capture_lambda_handler(capture_response=False, capture_error=False)
def handler(event: dict[str, Any], context: LambdaContext) -> dict[str, Any]:
    started = time.monotonic()
    event = as_sent(event)
    headers = {name.lower(): value for name, value in (event.get("headers") or {}).items()}
    scheme, _, token = headers.get("authorization", "").partition(" ")
    current = Exchange(event, headers, token.strip() if scheme.lower() == "bearer" else "")
    exchange.set(current)
    method = event["requestContext"]["http"]["method"]
    path = event["rawPath"]
    try:
        if path == "/mcp":
            status, body = _answer_agent(current, method)
            content_type = "application/json"
        else:
            route, app = _find(current, method, path)
            status, body = _answer(current, route, app, context)
            content_type = route.content_type
    except Exception as raised:
        error = raised.__cause__ if isinstance(raised, Unanswered) else raised
        assert isinstance(error, Exception)
        if current.caller:
            refusals.record(platform(), current.caller, f"{method} {path}", error)
        found = problems.problem(error)
        status = found.status
        body = found.model_dump_json()
        content_type = "application/problem+json"
        current.reply_headers |= _error_headers(current, status)
    logger.info(
        "Answered",
        extra={
            "request": f"{method} {path}"[:300],
            "status": status,
            "caller": current.caller.name if current.caller else None,
            "milliseconds": round((time.monotonic() - started) * 1000),
            "request_id": event["requestContext"].get("requestId"),
        },
    )
    large = len(body) > _QUOTED_UP_TO
    return {
        "statusCode": status,
        "headers": {
            **({"Content-Type": content_type} if status != 204 else {}),
            "Cache-Control": "no-store",
            "X-Content-Type-Options": "nosniff",
            **current.reply_headers,
        },
        "body": base64.b64encode(body.encode()).decode() if large else body,
        "isBase64Encoded": large,
    }


def _error_headers(current: Exchange, status: int) -> dict[str, str]:
    return {401: {"WWW-Authenticate": current.challenge}, 503: {"Retry-After": "1"}}.get(status, {})


def _basic_password(authorization: str) -> str:
    scheme, _, encoded = authorization.partition(" ")
    try:
        pair = base64.b64decode(encoded).decode() if scheme.lower() == "basic" else ""
    except ValueError:
        return ""
    return pair.partition(":")[2].strip()


def _require_token(current: Exchange) -> None:
    if not current.token:
        raise Unauthenticated("Send a token, as `Authorization: Bearer TOKEN`.")


def _answer_agent(current: Exchange, method: str) -> tuple[int, str]:
    from groundplan_functions.api.mcp import protocol

    _require_token(current)
    current.caller = access.authenticate(platform(), current.token)
    if method != "POST":
        current.reply_headers["Allow"] = "POST"
        raise problems.WrongMethod("This URL takes POST.")
    return protocol.answer(current.caller, current.headers, bodies.text_of(current.event, limits.BODY_BYTES))


def _find(current: Exchange, method: str, path: str) -> tuple[Route, APIGatewayHttpResolver]:
    """Also signs the caller in: without a token, nobody learns which routes exist."""
    name = segment_of(path)
    here: list[Route] = []
    route = None
    app = None
    for module in modules_of(name) if name else []:
        patterns, app = _module(module)
        here += [route for pattern, route in patterns if pattern.fullmatch(path)]
        if route := next((each for each in here if each.method == method), None):
            break
    audience = "principal"
    if here:
        audience = (route or here[0]).audience
    if audience == "tofu":
        current.challenge = 'Basic realm="Groundplan"'
        current.token = current.token or _basic_password(current.headers.get("authorization", ""))
        if not current.token:
            raise Unauthenticated("Send a token as the password of Basic authentication, with any user name.")
    if audience in ("principal", "ci"):
        _require_token(current)
    if audience in ("principal", "tofu"):
        current.caller = access.authenticate(platform(), current.token)
    if app and route:
        return route, app
    if not here:
        raise NotFound("There is nothing at this URL. /v1/openapi.json lists the routes.")
    allowed = ", ".join(sorted({each.method for each in here}))
    current.reply_headers["Allow"] = allowed
    raise problems.WrongMethod(f"This URL takes {allowed}.")


def _answer(
    current: Exchange, route: Route, app: APIGatewayHttpResolver, context: LambdaContext
) -> tuple[int, str]:
    """Calls the route. A POST with an Idempotency-Key takes effect at most once."""
    _refuse_misspelt_parameters(current.event, route)
    most = _RUNNER_BODY_BYTES if route.audience == "runner" else limits.BODY_BYTES
    text = bodies.text_of(current.event, most).strip() or "{}"
    if route.audience != "runner":
        bodies.check_json(text, route.body)
    # The body is JSON whatever the client calls it: `curl -d` calls it a form.
    headers = {**current.headers, "content-type": "application/json"}
    event = {**current.event, "body": text, "isBase64Encoded": False, "headers": headers}

    def resolve() -> tuple[int, str]:
        reply = app.resolve(event, context)
        return reply["statusCode"], reply["body"] or ""

    key = current.headers.get("idempotency-key")
    if not (key and current.caller and route.method == "POST"):
        return resolve()
    replay = idempotency.begin(platform(), current.caller, event["rawPath"], key, text)
    if replay.status is not None:
        current.reply_headers["Idempotent-Replayed"] = "true"
        return replay.status, replay.body or ""
    writes = writes_sent.get()
    try:
        status, body = resolve()
    except Unanswered as failure:
        refused = isinstance(failure.__cause__, Refusal) and problems.problem(failure.__cause__).status < 500
        if refused or writes_sent.get() == writes:
            idempotency.abandon(platform(), replay)
        raise
    try:
        idempotency.complete(platform(), replay, status, None if route.secret else body)
    except Exception:
        logger.exception("A reply could not be kept for its idempotency key")
    return status, body


def _refuse_misspelt_parameters(event: dict[str, Any], route: Route) -> None:
    """An ignored filter would return everything. A name that is unlike all of the route's is let through."""
    faults = Faults()
    known = route.query_parameters
    for name in event.get("queryStringParameters") or {}:
        if name not in known and (meant := closest(name, known, _MISSPELT_FROM)):
            faults.add(name, f'There is no such parameter. Did you mean "{meant}"?')
    faults.raise_any()
