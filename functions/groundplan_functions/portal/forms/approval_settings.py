"""Reading the fields of `admin/approval_fields.html`."""

import re

from groundplan.domain.base.errors import Invalid
from groundplan.domain.base.model import Json
from groundplan_functions.portal.forms.plain import filled
from groundplan_functions.portal.web import Fields


def numbers(form: Fields, prefix: str, *names: str) -> dict[str, int | float]:
    found: dict[str, int | float] = {}
    for name, typed in filled(form, *names, prefix=prefix).items():
        if not re.fullmatch(r"[0-9]{0,9}\.?[0-9]{1,9}", typed):
            raise Invalid.field(prefix + name, "Give a number above 0.")
        found[name] = float(typed) if "." in typed else int(typed)
    return found


def approval_change(form: Fields) -> dict[str, Json]:
    return {
        **{name: bool(form[f"approval.{name}"]) for name in ("required", "allow_self")},
        # A form from before this field existed must not turn it off.
        **({"by_forecast": bool(form["approval.by_forecast"])} if "approval.by_forecast" in form else {}),
        **numbers(form, "approval.", "approvers", "expires_after_hours", "remind_after_hours"),
    }
