"""The rules that a publisher lays over one variable."""

from groundplan.domain.base.errors import Invalid, NotFound, Refusal
from groundplan.domain.base.preconditions import tag_of
from groundplan.domain.templates.module_schema import Variable
from groundplan.domain.templates.template import Rules, TemplateReference, Version
from groundplan.services.platform import platform
from groundplan.services.templates import templates, versions
from groundplan.wire.templates import VariableRules, VersionChange
from groundplan_functions.portal.forms import edits, literals
from groundplan_functions.portal.forms.plain import listed, or_back_to, text
from groundplan_functions.portal.rendering import render
from groundplan_functions.portal.routing import Pages
from groundplan_functions.portal.web import Reply, Request, redirect

pages = Pages()

_PATH = "/admin/templates/<name>/versions/<label>/variables/<variable>"


def _find(request: Request, name: str, label: str, variable: str) -> tuple[Version, Variable, Rules]:
    versions.publishable(platform(), request.caller, name)
    version = versions.find(platform(), name, label)
    if variable not in version.module.variables:
        raise NotFound(f'The version has no variable "{variable[:100]}".')
    return version, version.module.variables[variable], version.rules.get(variable, Rules())


@pages.get(_PATH)
def form(request: Request, name: str, label: str, variable: str, refusal: Refusal | None = None) -> Reply:
    version, declared, rules = _find(request, name, label, variable)
    secret = version.variables[variable].secret
    above = templates.ancestry(platform(), templates.find(platform(), name).parents)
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
        default=literals.write(rules.default.plain, declared.type) if rules.default and not secret else "",
        options="\n".join(literals.write(each, declared.type) for each in rules.options or []),
        ancestors=[(each, each) for each in sorted(above)],
    )


@pages.post(_PATH)
@or_back_to(form)
def save(request: Request, name: str, label: str, variable: str) -> Reply:
    version, declared, before = _find(request, name, label, variable)
    sent, field = request.form, f"variables.{variable}"
    rules = VariableRules(
        required=True if sent["required"] else None,
        frozen=bool(sent["frozen"]),
        unique=bool(sent["unique"]),
        sensitive=bool(sent["sensitive"]),
        options=[
            literals.read(f"{field}.options", line, declared.type)
            for line in listed(sent, f"{field}.options", "\n")
        ]
        or None,
    )
    if template := sent[f"{field}.reference"]:
        if not text(sent, "output"):
            raise Invalid.field("output", "Name the output.")
        rules.reference = TemplateReference(template=template, output=text(sent, "output"))
    if typed := text(sent, f"{field}.default"):
        rules.default = literals.read(f"{field}.default", typed, declared.type)
    elif before.default and version.variables[variable].secret and not sent["unset"]:
        if not (rules.sensitive or declared.sensitive or declared.ephemeral):
            raise Invalid.field(f"{field}.default", "That would show the secret. Replace it, or remove it.")
        rules.default = platform().keyring.open(before.default)
    elif before.default and before.default.plain == "":
        rules.default = ""
    change = VersionChange(variables={variable: rules})
    versions.change(platform(), request.caller, name, label, change, edits.tag(sent))
    return redirect(f"/admin/templates/{name}/versions/{label}", f"The rules of {variable} are saved.")
