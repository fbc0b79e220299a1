"""What the form's script needs to know about a resource, new or stored.

Every value travels as JSON text, because a browser would round a large number if it parsed one.
"""

import json
from collections.abc import Container

from groundplan.domain.base.model import Json, Model
from groundplan.domain.base.values import Value
from groundplan.domain.hcl import Collection, Object, Tuple, Type, parse_type
from groundplan.domain.identity.principals import Caller
from groundplan.domain.resources.inheritance import asked_reference, resolve
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.resource import Resource
from groundplan.domain.resources.secret_references import allows_some
from groundplan.domain.resources.settings import Input, Origin, Reference, SecretReference, Settings
from groundplan.domain.templates.variables import RuledVariable, TemplateReference
from groundplan.services import known_secrets
from groundplan.services.integrations import queries as integrations
from groundplan.services.platform import platform
from groundplan.services.resources import source_choices
from groundplan.services.resources.reference_editor import outputs_of
from groundplan.services.templates import templates, versions
from groundplan_functions.portal.forms import providers
from groundplan_functions.portal.lookups import readable_ancestors


class Shape(Model):
    """A type constraint. As an attribute of an object it also has a name."""

    kind: str
    members: list["Shape"] = []
    name: str = ""
    optional: bool = False
    default: str | None = None


class Fallback(Model):
    """What a variable is while the resource gives it no value. `value` is None if that is secret."""

    value: str | None
    source: str
    inherited: bool


class Source(Model):
    id: str
    title: str
    # Those that the person may use.
    outputs: list[str]
    sensitive_outputs: list[str]
    is_ancestor: bool


class Field(Model):
    name: str
    description: str
    type: str
    shape: Shape
    options: list[str] | None
    secret: bool
    frozen: bool
    unique: bool
    derive: str | None
    title: str | None
    group: str | None
    limits: list[str]
    # Who has locked it, in words.
    locked_by: str | None
    # If its rule asks for an output of some resource: that in words, and the choices, nearest first.
    asks: str | None = None
    choices: list[Source] = []
    takes_outputs: bool = True
    fallback: Fallback | None
    # Why what it should inherit is not there.
    problem: str | None


class Choice(Model):
    name: str
    description: str


class InheritedTag(Model):
    name: str
    value: str
    source: str
    locked: bool


class Form(Model):
    version: str | None
    # Without the hidden variables.
    fields: list[Field]
    # The publisher has chosen the fields and their order.
    is_curated: bool
    # The resource's own values; None for a secret.
    own: dict[str, str | None]
    references: dict[str, Reference]
    secret_references: dict[str, SecretReference]
    # Whether there is an integration to choose that could read a secret.
    reads_secrets: bool
    sources: list[Source]
    inherited_tags: list[InheritedTag]
    integrations: list[Choice]
    chosen_integrations: list[str]
    providers: providers.ProvidersPart
    # Labels, tags and configs, by their names in the API.
    lists: dict[str, str]
    approval_required: bool


def _text(value: Json) -> str:
    return json.dumps(value, ensure_ascii=False)


def _shape(of: Type) -> Shape:
    if isinstance(of, Collection):
        return Shape(kind=of.kind, members=[_shape(of.element)])
    if isinstance(of, Tuple):
        return Shape(kind=of.kind, members=[_shape(each) for each in of.elements])
    shape = Shape(kind=of.kind)
    for attribute in of.attributes if isinstance(of, Object) else ():
        default = None if attribute.default is None else _text(attribute.default)
        named = {"name": attribute.name, "optional": attribute.optional, "default": default}
        shape.members.append(_shape(attribute.type).model_copy(update=named))
    return shape


def _source(item: Input, ancestors: dict[str, Resource]) -> str:
    origin = item.source
    if origin.kind == "derived":
        return "Derived from names"
    if not origin.is_inherited:
        return "Default, with the tags added" if origin.kind == "tags" else "Default"
    who = ancestors[origin.resource].title if origin.resource in ancestors else "an ancestor"
    return f"From {who}" + (f", output {origin.output}" if origin.output else "")


def _field(
    name: str,
    variable: RuledVariable,
    item: Input | None,
    problem: str | None,
    ancestors: dict[str, Resource],
) -> Field:
    fallback = item and Fallback(
        value=None if item.sensitive else _text(item.value.plain),
        source=_source(item, ancestors),
        inherited=item.source.is_inherited,
    )
    if item and fallback and item.source.kind == "tags" and not item.sensitive:
        # Offered for editing, the tags would be copied into the value, and stop following their source.
        fallback.value = _text(variable.default or {})
    return Field(
        **variable.model_dump(
            include={"description", "type", "frozen", "unique", "title", "group", "derive"}
        ),
        limits=variable.limits_in_words,
        locked_by=_locked_by(variable, item, ancestors),
        name=name,
        shape=_shape(parse_type(variable.type)),
        options=None if variable.options is None or variable.secret else list(map(_text, variable.options)),
        secret=variable.secret,
        fallback=fallback,
        problem=problem,
    )


def plain_fields(variables: dict[str, RuledVariable]) -> list[Field]:
    """For a blueprint's variables, which take only values."""
    fields = []
    for name, variable in variables.items():
        default = Input(value=Value(plain=variable.default), source=Origin(kind="version_default"))
        field = _field(name, variable, None if variable.required else default, None, {})
        fields.append(field.model_copy(update={"takes_outputs": False}))
    return fields


def own_values(values: dict[str, Value], secret: Container[str] = ()) -> dict[str, str | None]:
    """None stands for a secret."""
    return {
        name: None if value.secret or name in secret else _text(value.plain) for name, value in values.items()
    }


def _locked_by(variable: RuledVariable, item: Input | None, ancestors: dict[str, Resource]) -> str | None:
    if item and item.locked:
        return ancestors[item.source.resource].title if item.source.resource in ancestors else "an ancestor"
    return "the template" if variable.locked else None


def _sources(caller: Caller, lineage: Lineage, rule: TemplateReference | None = None) -> list[Source]:
    found = []
    for each in source_choices.nearest(platform(), caller, lineage, rule.template if rule else None):
        usable = source_choices.usable_outputs(caller, lineage.resource, each)
        if outputs := [name for name in usable if rule is None or name == rule.output]:
            note = "" if each.resource.state == "provisioned" else " (not provisioned yet)"
            is_sensitive = outputs_of(each)
            source = Source(
                id=each.resource.id,
                title=each.path + note,
                outputs=outputs,
                sensitive_outputs=[name for name in outputs if is_sensitive[name]],
                is_ancestor=each.resource.id in lineage.resource.ancestors,
            )
            found.append(source)
    return found


def _offer_choices(
    caller: Caller, lineage: Lineage, fields: list[Field], variables: dict[str, RuledVariable]
) -> None:
    resource = lineage.resource
    parent_templates = templates.find(platform(), resource.template).parents
    yet_to_choose = {} if resource.parents else templates.ancestry(platform(), parent_templates)
    for field in fields:
        variable = variables[field.name]
        rule = asked_reference(lineage, variable)
        if yet_to_choose and (variable.derive or (rule and rule.template in yet_to_choose)):
            field.problem = "It follows from the parents, once they are chosen."
        elif rule:
            field.asks = f"the output {rule.output} of a {rule.template}"
            field.choices = _sources(caller, lineage, rule)


def build(caller: Caller, lineage: Lineage, label: str | None) -> Form:
    """With a label, the variables are those of that version."""
    resource, ancestors = lineage.resource, readable_ancestors(caller, lineage)
    settings = resource.proposed
    label = None if resource.abstract else label or settings.version
    variables: dict[str, RuledVariable] = {}
    is_curated = False
    if label:
        version = versions.find(platform(), resource.template, label)
        lineage.versions[version.id], variables = version, version.variables
        is_curated = version.expose is not None
    # A new resource has no name yet, so what is derived from it shows the place for one.
    named = lineage.of(resource.model_copy(update={"name": resource.name or "{name}"}))
    bare = resolve(
        named, Settings(version=label, dependency_tags=settings.dependency_tags, derived=settings.derived)
    )
    problems = {each.field: each.message for each in bare.disagreements.errors + bare.gaps.errors}
    for name in settings.severed_references:
        problems[f"variables.{name}"] = "The owner of its source has severed this reference."
    marked = known_secrets.marked_sensitive(lineage)
    lists = settings.model_dump(
        include={"labels", "dependency_tags", "dependency_configs"}, exclude_none=True
    )
    usable = integrations.usable_by(platform(), resource)
    fields = [
        _field(name, variable, bare.inputs.get(name), problems.get(f"variables.{name}"), ancestors)
        for name, variable in variables.items()
        if not variable.hidden
    ]
    _offer_choices(caller, lineage, fields, variables)
    return Form(
        version=label,
        fields=fields,
        is_curated=is_curated,
        own=own_values(settings.variables, marked),
        references=settings.references,
        secret_references=settings.secret_references,
        reads_secrets=any(allows_some(each, platform().deployment.local) for each in usable),
        sources=[] if resource.abstract else _sources(caller, lineage),
        inherited_tags=[
            InheritedTag(name=name, value=tag.value.plain, source=_source(tag, ancestors), locked=tag.locked)
            for name, tag in bare.tags.items()
            if tag.source.is_inherited
        ],
        integrations=[Choice(name=each.id, description=each.description or each.kind) for each in usable],
        chosen_integrations=settings.integrations,
        providers=providers.build(resource, lineage.version(label) if label else None, usable),
        lists={name: _text(items) for name, items in lists.items()},
        approval_required=lineage.approval(caller.organization).required,
    )
