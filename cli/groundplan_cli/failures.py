"""Turns whatever went wrong into one message and an exit code."""

import os
import re
import sys
import traceback
from contextlib import suppress

from pydantic import ValidationError

from groundplan.client import Client, GroundplanError
from groundplan.domain.base import errors
from groundplan.domain.base.errors import FieldError, Refusal
from groundplan_cli import output
from groundplan_cli.exits import ExitCode

# An id in brackets is there to tell two names apart, and one after a slash is part of a path.
_RESOURCE_ID = re.compile(r"(?<![(/\w])res_[0-9a-z]{20}\b")
_BY_STATUS = {
    400: ExitCode.INVALID,
    401: ExitCode.NOT_ALLOWED,
    403: ExitCode.NOT_ALLOWED,
    404: ExitCode.NOT_FOUND,
    409: ExitCode.CONFLICT,
    412: ExitCode.CONFLICT,
    413: ExitCode.INVALID,
    422: ExitCode.INVALID,
    429: ExitCode.UNREACHABLE,
    502: ExitCode.UNREACHABLE,
    503: ExitCode.UNREACHABLE,
    504: ExitCode.UNREACHABLE,
}
# For what is refused before any server replies.
_BY_CODE = {
    errors.Invalid.code: ExitCode.INVALID,
    errors.TooLarge.code: ExitCode.INVALID,
    errors.Forbidden.code: ExitCode.NOT_ALLOWED,
    errors.NotFound.code: ExitCode.NOT_FOUND,
    errors.Conflict.code: ExitCode.CONFLICT,
    errors.StaleRevision.code: ExitCode.CONFLICT,
    "change_freeze": ExitCode.CONFLICT,
    "ambiguous": ExitCode.INVALID,
    "not_configured": ExitCode.UNREACHABLE,
    "unreachable": ExitCode.UNREACHABLE,
    "bad_reply": ExitCode.UNREACHABLE,
}


def report(error: Exception) -> int:
    if os.environ.get("GROUNDPLAN_DEBUG"):
        output.block("".join(traceback.format_exception(error)), err=True)
    failure = _explained(error)
    fields = failure.errors
    lines = failure.detail.split("\n")
    if len(fields) > 1 and fields[0].message in failure.detail:
        lines = [f"{len(fields)} things are wrong:"]
    elif len(fields) == 1 and fields[0].message in failure.detail:
        fields = []
    if failure.status:
        lines, fields = _with_names(lines, fields)
    output.note(("Error: ", "bold red"), lines[0])
    output.block("\n".join(lines[1:]), err=True)
    for field in fields:
        output.note("  ", (field.field, "bold"), ": ", field.message)
    output.result(
        {"code": failure.code, "status": failure.status, "detail": failure.detail, "errors": failure.errors}
    )
    return _BY_CODE.get(failure.code) or _BY_STATUS.get(failure.status or 0, ExitCode.FAILED)


def _with_names(lines: list[str], fields: list[FieldError]) -> tuple[list[str], list[FieldError]]:
    """The server is sent ids and answers with them, also to somebody who typed names."""
    ids = set(_RESOURCE_ID.findall(" ".join([*lines, *(each.message for each in fields)])))
    titles = {}
    for id in ids - set(_RESOURCE_ID.findall(" ".join(sys.argv))):
        with suppress(GroundplanError):
            resource = Client(retries=0).resources.get(id)
            titles[id] = f"{resource.template}/{resource.name}"

    def named(text: str) -> str:
        return _RESOURCE_ID.sub(lambda match: titles.get(match[0], match[0]), text)

    renamed = [FieldError(field=each.field, message=named(each.message)) for each in fields]
    return [named(line) for line in lines], renamed


def _explained(error: Exception) -> GroundplanError:
    match error:
        case GroundplanError():
            return error
        case Refusal():
            return GroundplanError(error.detail, error.code, errors=error.errors)
        case ValidationError():
            fields = [
                FieldError(
                    field=".".join(map(str, each["loc"])),
                    message=f"{each['msg'].removeprefix('Value error, ')}.",
                )
                for each in error.errors()
            ]
            return GroundplanError(
                " ".join(f"{f.field}: {f.message}".removeprefix(": ") for f in fields),
                "invalid",
                None,
                fields,
            )
        case UnicodeError():
            return GroundplanError("An argument is not valid UTF-8 text.", "invalid")
        case OSError() if error.filename:
            return GroundplanError(f"{error.filename}: {error.strerror}.", "failed")
    return GroundplanError(
        f"Unexpected {type(error).__name__}: {error}\n"
        "This is a fault in Groundplan. GROUNDPLAN_DEBUG=1 shows where it happened.",
        "failed",
    )
