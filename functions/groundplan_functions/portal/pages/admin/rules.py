"""The rules that a publisher lays over a version's variables."""

from groundplan.domain.base.errors import Conflict, Invalid, NotFound, Refusal
from groundplan.domain.base.model import Json
from groundplan.domain.base.preconditions import tag_of
from groundplan.domain.hcl import parse_type, value_limits
from groundplan.domain.hcl.numbers import read_number
from groundplan.domain.templates.module_schema import Variable
from groundplan.domain.templates.template import TEMPLATES, Template, Version
from groundplan.domain.templates.variables import WORDING, Rules, TemplateReference
from groundplan.services.platform import platform
from groundplan.services.resources import rule_effects
from groundplan.services.templates import templates, versions
from groundplan.wire.templates import RulesPreview, VersionChange
from groundplan_functions.portal.forms import edits, literals
from groundplan_functions.portal.forms.plain import listed, or_back_to, text
from groundplan_functions.portal.rendering import render
from groundplan_functions.portal.routing import Pages
from groundplan_functions.portal.web import Fields, Reply, Request, redirect

pages = Pages()

_PATH = "/admin/templates/<name>/versions/<label>/variables/<variable>"
_TEMPLATES_OFFERED = 1000
_EXPOSE_PATH = "/admin/templates/<name>/versions/<label>/expose"
_AFFECTS_RESOURCES = Conflict("Nothing was saved yet. The change affects resources that use this version.")


def _find(request: Request, name: str, label: str, variable: str) -> tuple[Version, Variable, Rules]:
    versions.publishable(platform(), request.caller, name)
    version = versions.find(platform(), name, label)
    if variable not in version.module.variables:
        raise NotFound(f'The version has no variable "{variable[:100]}".')
    return version, version.module.variables[variable], version.rules.get(variable, Rules())


@pages.get(_PATH)
def form(
    request: Request,
    name: str,
    label: str,
    variable: str,
    refusal: Refusal | None = None,
    preview: RulesPreview | None = None,
) -> Reply:
    version, declared, rules = _find(request, name, label, variable)
    secret = version.variables[variable].secret
    above = templates.ancestry(platform(), templates.find(platform(), name).parents)
    every = [
        each.id
        for each in platform().store.first(Template, TEMPLATES, _TEMPLATES_OFFERED)
        if not each.abstract
    ]
    return render(
        request,
        "admin/rules.html",
        refusal,
        version=version,
        tag=tag_of(versions.view(version)),
        variable=variable,
        declared=declared,
        rules=rules,
        secret=secret,
        preview=preview,
        holds_text=value_limits.holds_text(parse_type(declared.type)),
        holds_numbers=value_limits.holds_numbers(parse_type(declared.type)),
        default=literals.write(rules.default.plain, declared.type) if rules.default and not secret else "",
        options="\n".join(literals.write(each, declared.type) for each in rules.options or []),
        sources=[
            (each, each if each in above else f"Some {each}, which people choose")
            for each in sorted(every, key=lambda each: each not in above)
        ],
    )


@pages.post(_PATH)
@or_back_to(form)
def save(request: Request, name: str, label: str, variable: str) -> Reply:
    version, declared, before = _find(request, name, label, variable)
    sent, field = request.form, f"variables.{variable}"
    options = listed(sent, f"{field}.options", "\n")
    given: dict[str, Json] = {
        "required": True if sent["required"] else None,
        "options": [literals.read(f"{field}.options", line, declared.type) for line in options] or None,
        "reference": None,
        **{rule: bool(sent[rule]) for rule in ("frozen", "unique", "sensitive", "locked", "hidden")},
        **{rule: text(sent, f"{field}.{rule}") or None for rule in (*WORDING, "pattern", "derive")},
        **{rule: _number(sent, f"{field}.{rule}") for rule in ("min", "max")},
    }
    if template := sent[f"{field}.reference"]:
        if not text(sent, "output"):
            raise Invalid.field("output", "Name the output.")
        given["reference"] = TemplateReference(template=template, output=text(sent, "output"))
    # An empty box cannot show a secret default, nor one that is empty text.
    cannot_be_shown = before.default is not None and (before.default.secret or before.default.plain == "")
    if typed := text(sent, f"{field}.default"):
        given["default"] = literals.read(f"{field}.default", typed, declared.type)
    elif sent["unset"] or not cannot_be_shown:
        given["default"] = None
    change = VersionChange.model_validate({"variables": {variable: given}, "replace": "rules"})
    if preview := _unconfirmed(request, version, change):
        return form(request, name, label, variable, _AFFECTS_RESOURCES, preview)
    return _saved(request, version, change, f"The rules of {variable} are saved.")


def _number(sent: Fields, field: str) -> int | float | None:
    if not text(sent, field):
        return None
    number = read_number(text(sent, field))
    if number is None or isinstance(number, str):
        raise Invalid.field(field, "Give a number.")
    return number


@pages.get(_EXPOSE_PATH)
def expose_form(
    request: Request,
    name: str,
    label: str,
    refusal: Refusal | None = None,
    preview: RulesPreview | None = None,
) -> Reply:
    versions.publishable(platform(), request.caller, name)
    version = versions.find(platform(), name, label)
    tag = tag_of(versions.view(version))
    return render(request, "admin/expose.html", refusal, version=version, tag=tag, preview=preview)


@pages.post(_EXPOSE_PATH)
@or_back_to(expose_form)
def expose(request: Request, name: str, label: str) -> Reply:
    versions.publishable(platform(), request.caller, name)
    version = versions.find(platform(), name, label)
    change = VersionChange(expose=listed(request.form, "expose") or None)
    if version.expose and not change.expose and not request.form["expose_all"]:
        message = "An empty list lets people set the variables that it hides now. Tick the box to do that."
        raise Invalid.field("expose", message)
    if preview := _unconfirmed(request, version, change):
        return expose_form(request, name, label, _AFFECTS_RESOURCES, preview)
    return _saved(request, version, change, "The form's fields are saved.")


def _unconfirmed(request: Request, version: Version, change: VersionChange) -> RulesPreview | None:
    """What the change would do to resources, if anything, until the publisher has agreed to that."""
    if request.form["confirmed"]:
        return None
    preview = rule_effects.preview(platform(), request.caller, version.template, version.label, change, None)
    return preview if preview.affected or preview.unnamed or preview.next else None


def _saved(request: Request, version: Version, change: VersionChange, notice: str) -> Reply:
    versions.change(
        platform(), request.caller, version.template, version.label, change, edits.tag(request.form)
    )
    return redirect(f"/admin/templates/{version.template}/versions/{version.label}", notice)
