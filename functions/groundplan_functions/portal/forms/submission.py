"""What the form sends: the body that the API would take, and whether to plan at once."""

import json
from typing import TypeVar

from groundplan.domain.base import value_paths
from groundplan.domain.base.errors import Invalid, Refusal
from groundplan.domain.base.model import Body
from groundplan.domain.base.value_paths import ValuePath
from groundplan.domain.hcl.numbers import read_number
from groundplan.services.platform import platform
from groundplan.services.runs import start
from groundplan.wire.resources import ResourceView
from groundplan.wire.runs import NewRun
from groundplan_functions.api import bodies
from groundplan_functions.portal.forms.runs import require_promised_approval
from groundplan_functions.portal.web import Reply, Request, json_reply, redirect

C = TypeVar("C", bound=Body)


def read(request: Request, model: type[C]) -> C:
    text = request.form["body"]
    bodies.check_json(text, model)
    body = json.loads(text, parse_float=_exactly)
    references = body.get("references") if isinstance(body, dict) else None
    for name, reference in references.items() if isinstance(references, dict) else ():
        if isinstance(reference, dict) and isinstance(reference.get("path"), str):
            reference["path"] = _part(name, reference["path"])
    return model.model_validate(body)


def _part(variable: str, typed: str) -> ValuePath:
    path = value_paths.read(typed if typed.startswith((".", "[")) else f".{typed}")
    if path is None:
        raise Invalid.field(f"references.{variable}", 'Write the part as in [0], .id or ["a key"].')
    return path


def _exactly(number: str) -> int | float | str:
    """One that is out of range stays text, which a variable of the type number refuses."""
    return number if (read := read_number(number)) is None else read


def go_on(request: Request, resource: ResourceView, notice: str) -> Reply:
    """The resource is saved by now, so a run that cannot start must not look like a form that failed."""
    to = f"/resources/{resource.id}" + ("/draft" if resource.draft else "")
    if request.form["then"] == "provision":
        try:
            require_promised_approval(request, resource.id)
            new = NewRun(action="provision", revision=resource.revision)
            run = start.start(platform(), request.caller, resource.id, new)
            to, notice = f"/runs/{run.id}", ""
        except Refusal as refusal:
            request.audit_refusal(refusal)
            notice = f"It is saved, but the run did not start. {refusal.detail}"
    reply = json_reply({"next": to})
    reply.cookies = redirect(to, notice).cookies
    return reply
