"""The one map from exceptions to HTTP."""

from http import HTTPStatus
from typing import Any

from aws_lambda_powertools.event_handler.openapi.exceptions import RequestValidationError
from botocore.exceptions import ClientError
from botocore.exceptions import ConnectionError as AwsConnectionError

from groundplan.adapters.aws import error_code
from groundplan.adapters.store import Contention
from groundplan.domain.base import errors
from groundplan.domain.base.errors import Faults, Refusal
from groundplan.domain.base.validation_messages import message_of
from groundplan.wire.common import Problem
from groundplan_functions.observability import count, logger


class WrongMethod(Refusal):
    code = "method_not_allowed"


STATUSES: dict[type[Refusal], int] = {
    errors.Unauthenticated: 401,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    WrongMethod: 405,
    errors.Conflict: 409,
    errors.StaleRevision: 412,
    errors.TooLarge: 413,
    errors.Invalid: 422,
    errors.Unavailable: 503,
}
_BUSY = (
    "Throttl",
    "ProvisionedThroughput",
    "RequestLimit",
    "SlowDown",
    "TooManyRequests",
    "TransactionInProgress",
)


def problem(error: Exception) -> Problem:
    if isinstance(error, RequestValidationError):
        error = invalid(list(error.errors()))
    if isinstance(error, AwsConnectionError | Contention) or (
        isinstance(error, ClientError) and error_code(error).startswith(_BUSY)
    ):
        logger.warning("AWS is busy or out of reach", extra={"cause": str(error)})
        error = errors.Unavailable("AWS is busy or out of reach. Try again in a moment.", code="busy")
    if isinstance(error, Refusal):
        status = next((status for kind, status in STATUSES.items() if isinstance(error, kind)), 409)
    else:
        logger.error("A request failed", exc_info=error)
        count("Faults")
        status = 500
        error = Refusal("Groundplan failed. The cause is in its log.", code="internal")
    title = HTTPStatus(status).phrase
    return Problem(title=title, status=status, code=error.code, detail=error.detail, errors=error.errors)


def invalid(found: list[Any]) -> Refusal:
    """From pydantic's errors, leaving out the input, which may be secret."""
    faults = Faults()
    for each in found:
        path = each["loc"][1:] if each["loc"][:1] in (("body",), ("query",), ("path",)) else each["loc"]
        field = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path).lstrip(".")
        faults.add(field[:300] or "body", message_of(each))
    return faults.refusal()
