"""Reading a plain form, and showing it again with a refusal's messages beside its fields."""

import re
from collections.abc import Callable
from functools import wraps

from pydantic import ValidationError

from groundplan.domain.base.errors import FieldError, Refusal, Unauthenticated
from groundplan_functions.api import problems
from groundplan_functions.portal.web import Fields, Reply, Request

Show = Callable[..., Reply]

# A regular expression helps a programmer, and a field's hint says the same to a person.
_PATTERN = re.compile(r"(?<=^This is not in the right form\.) It must match .*")


def text(form: Fields, name: str) -> str:
    return form[name].removeprefix("\ufeff").replace("\r\n", "\n").strip()


def filled(form: Fields, *names: str, prefix: str = "") -> dict[str, str]:
    """Those of the fields that are not empty."""
    return {name: value for name in names if (value := text(form, prefix + name))}


def listed(form: Fields, name: str, separators: str = ",\n") -> list[str]:
    return [part.strip() for part in re.split(f"[{separators}]", text(form, name)) if part.strip()]


def chosen(form: Fields, name: str) -> list[str]:
    """The ticked boxes of a group, without the empty value that marks the group as sent."""
    return [value for value in form.all(name) if value]


def or_back_to(show: Show, **renamed: str) -> Callable[[Show], Show]:
    """On a refusal, gives `show(request, refusal=..., **path)`.

    `renamed` names the form's field for a field of the API, or for a refusal's code.
    """

    def decorate(submit: Show) -> Show:
        @wraps(submit)
        def attempt(request: Request, **path: str) -> Reply:
            try:
                return submit(request, **path)
            except Unauthenticated:
                raise
            except ValidationError as error:
                refusal = problems.invalid(error.errors())
            except Refusal as error:
                refusal = error
            if not refusal.errors and refusal.code in renamed:
                refusal.errors = [FieldError(field=refusal.code, message=refusal.detail)]
            refusal.errors = [_placed(each, request.form, renamed) for each in refusal.errors]
            return show(request, refusal=refusal, **path)

        return attempt

    return decorate


def _placed(error: FieldError, form: Fields, renamed: dict[str, str]) -> FieldError:
    """A fault in `labels[2]` belongs to the field `labels`."""
    message = _PATTERN.sub("", error.message)
    ends = [found.start() for found in re.finditer(r"[.\[]|$", error.field)]
    for start in (error.field[:end] for end in reversed(ends)):
        if (name := renamed.get(start, start)) in form:
            rest = error.field[len(start) :].lstrip(".")
            return FieldError(field=name, message=f"{rest}: {message}" if rest[:1].isalpha() else message)
    return FieldError(field=error.field, message=message)


def lines_of(refusal: Refusal) -> str:
    """The faults of a file, for the one field that holds it."""
    faults = [f"{each.field[:1].upper()}{each.field[1:]}: {each.message}" for each in refusal.errors]
    return "\n".join(faults) or refusal.detail
