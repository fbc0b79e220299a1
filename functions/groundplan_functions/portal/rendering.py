"""Templates. Whatever they print is escaped, and a name that they were not given is an error."""

import base64
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context
from markupsafe import Markup

from groundplan.domain.base.errors import Refusal
from groundplan.domain.base.preconditions import tag_of
from groundplan.domain.resources.health import health_of
from groundplan.services.platform import platform
from groundplan.services.resources import revisions
from groundplan.wire import json_documents, value_diff
from groundplan.wire.resources import ResourceView
from groundplan_functions.api import problems
from groundplan_functions.portal import assets, navigation, wording
from groundplan_functions.portal.forms.edits import Edits, revision
from groundplan_functions.portal.web import Fields, Reply, Request, address, cookie_name


@pass_context
def _csrf(context: Context) -> Markup:
    """A macro that calls this is imported `with context`."""
    return Markup('<input type="hidden" name="csrf" value="{}">').format(context["request"].csrf_token())


@cache
def _environment() -> Environment:
    made = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    made.filters |= {function.__name__: function for function in wording.FILTERS}
    made.globals |= {
        "static": assets.static,
        "address": address,
        "csrf": _csrf,
        "tag_of": tag_of,
        "health_of": health_of,
        "value_diff": value_diff,
        "document_rows": json_documents.rows,
        "navigation": navigation,
        "cookie_name": cookie_name,
    }
    return made


def fragment(request: Request, template: str, /, **values: Any) -> str:
    return _environment().get_template(template).render(values, request=request)


def render(request: Request, template: str, /, refusal: Refusal | None = None, **values: Any) -> Reply:
    """The template also gets `request`, `edits`, `refusal`, and `errors` with its messages by field."""
    errors: dict[str, str] = {}
    for error in refusal.errors if refusal else []:
        errors[error.field] = f"{errors.get(error.field, '')} {error.message}".strip()
    # A page that refreshes itself must not use up the notice that is meant for the next one.
    notice = "" if "x-refresh" in request.headers else _notice(request)
    shared = {"refusal": refusal, "errors": errors, "notice": notice, "local": platform().deployment.local}
    edits = Edits(request.form if request.method == "POST" else Fields(), refusal)
    given = {**shared, **values, "edits": edits}
    if edits.is_conflict:
        # What changed is known only once the fields have been rendered, and it stands above them.
        fragment(request, template, **given)
        edits.compare()
        if "resource" in values and (number := revision(request.form)):
            _add_revisions(request, edits, values["resource"], number)
    reply = Reply(fragment(request, template, **given), refusal=refusal)
    if refusal:
        reply.status = problems.problem(refusal).status
    return reply.set_cookie("notice", "", 0) if notice else reply


def _add_revisions(request: Request, edits: Edits, resource: ResourceView, number: int) -> None:
    edits.editors, changes = revisions.since(platform(), request.caller, resource.id, number)
    edits.changes |= changes


def _notice(request: Request) -> str:
    try:
        return base64.urlsafe_b64decode(request.cookie("notice")).decode()
    except ValueError:
        return ""
