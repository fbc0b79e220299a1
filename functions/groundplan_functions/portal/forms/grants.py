"""The form that grants a role, on a resource, a template or the organization."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from pydantic import ValidationError

from groundplan.domain.base.errors import Conflict, Invalid, Refusal
from groundplan.domain.identity.roles import Role
from groundplan.services.identity import grants, principals
from groundplan.services.platform import platform
from groundplan.wire.identity import GrantView, NewGrant
from groundplan_functions.paging import several_pages
from groundplan_functions.portal.forms import edits
from groundplan_functions.portal.forms.choices import Choices
from groundplan_functions.portal.forms.plain import text
from groundplan_functions.portal.web import Request


@dataclass(frozen=True)
class Lowering:
    """A grant that would replace a stronger role."""

    new: NewGrant
    held: Role

    @property
    def who(self) -> str:
        return self.new.principal or f"The group {self.new.group}"

    @property
    def consent(self) -> str:
        """The form sends this back, so that agreeing to one demotion agrees to no other."""
        return f"{self.who}: {self.held} to {self.new.role}"


def _asked(request: Request, scope: str) -> NewGrant:
    form = request.form
    kind = "group" if form["kind"] == "group" else "principal"
    try:
        return NewGrant.model_validate({kind: text(form, "who"), "role": form["role"], "scope": scope})
    except ValidationError as error:
        if error.errors()[0]["loc"][0] != kind:
            raise
        named = "a group" if kind == "group" else "a person or a service"
        raise Invalid.field("who", f"That is not the name of {named}.") from None


def lowering(request: Request, scope: str) -> Lowering | None:
    """What the form that was just sent would take away, if anything."""
    if request.method == "POST" and request.form["who"]:
        with suppress(Refusal, ValidationError):
            new = _asked(request, scope)
            held = grants.role_lowered_by(platform(), request.caller, new)
            return Lowering(new, held) if held else None
    return None


def submit(request: Request, scope: str) -> str:
    """Gives the notice. A role is lowered only after the page has said so."""
    new, tag = _asked(request, scope), edits.tag(request.form)
    lowered = lowering(request, scope)
    # A form that is out of date is refused for that, with what has changed.
    is_current = lowered and tag in (None, grants.tag(platform(), request.caller, scope))
    if lowered and is_current and request.form["lowers"] != lowered.consent:
        raise Conflict("Nothing was changed yet. Confirm that the role is to be lowered.", code="lowers_role")
    grants.grant(platform(), request.caller, new, tag)
    return f"{new.principal or new.group} now has the role {new.role}."


def suggestions(request: Request, shown: Iterable[GrantView]) -> Choices:
    """People and services, and the groups that the caller can know of."""
    found, _ = several_pages(partial(principals.page, platform(), request.caller), most=5)
    active = [each for each in found if not each.disabled]
    groups = {group for each in active for group in each.groups} | {
        each.group for each in shown if each.group
    }
    return [
        *((each.name, each.email or each.kind.capitalize()) for each in active),
        *((group, "Group") for group in sorted(groups)),
    ]
