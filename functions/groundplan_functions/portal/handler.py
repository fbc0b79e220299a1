"""The portal function: what every request goes through."""

import base64
import gzip
import time
from typing import Any
from urllib.parse import unquote

from aws_lambda_powertools.utilities.typing import LambdaContext
from pydantic import ValidationError

from groundplan.domain.base.errors import Forbidden, NotFound, Refusal, Unauthenticated
from groundplan_functions.api import problems
from groundplan_functions.gateway import as_sent
from groundplan_functions.observability import logger, tracer
from groundplan_functions.portal.rendering import render
from groundplan_functions.portal.routing import pages_at
from groundplan_functions.portal.web import (
    Reply,
    Request,
    address,
    content_security_policy,
    is_secure,
    redirect,
)

_HEADERS = {
    "Content-Security-Policy": content_security_policy(),
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Vary": "Accept-Encoding",
}
# An HTTP API compresses nothing by itself.
_COMPRESSED_FROM = 2000


@tracer.capture_lambda_handler(capture_response=False, capture_error=False)
def handler(event: dict[str, Any], context: LambdaContext) -> dict[str, Any]:
    started = time.monotonic()
    request = Request(as_sent(event))
    try:
        reply = _answer(request)
    except ValidationError as error:
        reply = _failure(request, problems.invalid(error.errors()))
    except Exception as error:
        reply = _failure(request, error)
    if reply.refusal:
        request.audit_refusal(reply.refusal)
    logger.info(
        "Answered",
        extra={
            "request": f"{request.method} {request.route}",
            "status": reply.status,
            "caller": request.signed_in and request.signed_in.name,
            "milliseconds": round((time.monotonic() - started) * 1000),
            "request_id": event["requestContext"].get("requestId"),
        },
    )
    return _for_gateway(request, reply)


def _answer(request: Request) -> Reply:
    here = pages_at(request.path)
    method = "GET" if request.method == "HEAD" else request.method
    page = next((each for each in here if each.method == method), None)
    if page is None:
        if here:
            raise problems.WrongMethod("This address cannot be opened that way. Go back and try again.")
        raise NotFound("There is no page at this address.")
    request.route = page.path
    if page.audience == "signed_in":
        try:
            request.sign_in()
        except Unauthenticated:
            if method == "GET" and not request.wants_json:
                return redirect(address("/auth/sign-in", next=request.address.removesuffix("/")))
            raise Unauthenticated(
                "Your sign-in has ended. Sign in again in another tab, then retry."
            ) from None
        if method != "GET" and not request.has_csrf_token:
            raise Forbidden(
                "This form is from another site or an earlier sign-in. Load it again.", code="csrf"
            )
    found = page.pattern.fullmatch(request.path)
    assert found is not None
    return page.function(request, **{name: unquote(value) for name, value in found.groupdict().items()})


def _failure(request: Request, error: Exception) -> Reply:
    problem = problems.problem(error)
    if request.wants_json:
        reply = Reply(problem.model_dump_json(), content_type="application/problem+json")
    else:
        reply = render(request, "error.html", problem=problem)
    reply.status, reply.refusal = problem.status, error if isinstance(error, Refusal) else None
    return reply


def _for_gateway(request: Request, reply: Reply) -> dict[str, Any]:
    headers = {**_HEADERS, "Content-Type": reply.content_type, **reply.headers}
    if is_secure():
        headers["Strict-Transport-Security"] = "max-age=31536000"
    body = reply.body if isinstance(reply.body, bytes) else reply.body.encode(errors="replace")
    if len(body) >= _COMPRESSED_FROM and "gzip" in request.headers.get("accept-encoding", ""):
        body, headers["Content-Encoding"] = gzip.compress(body, 4), "gzip"
    return {
        "statusCode": reply.status,
        "headers": headers,
        "cookies": reply.cookies,
        "body": base64.b64encode(body).decode(),
        "isBase64Encoded": True,
    }
