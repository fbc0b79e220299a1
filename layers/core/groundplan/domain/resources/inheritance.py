"""What a resource's next run will use, and where each value comes from. Nothing here is copied or stored."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

from pydantic import Field

from groundplan.domain.base.errors import Faults, Invalid
from groundplan.domain.base.model import Model
from groundplan.domain.base.values import Value
from groundplan.domain.hcl import canonical
from groundplan.domain.resources import locks
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.resource import Resource
from groundplan.domain.resources.settings import (
    TAGS_VARIABLE,
    DependencyConfig,
    Input,
    Origin,
    Reference,
    Settings,
    Snapshot,
    SourceKind,
)
from groundplan.domain.templates import conventions
from groundplan.domain.templates.template import Version
from groundplan.domain.templates.variables import RuledVariable, TemplateReference

_TAG_TYPES = ("map(string)", "map(any)", "map")

Offer = tuple[Value, Origin]


class _Unresolved(Exception):
    """A value has a source, and that source cannot give it."""


class _Disagreement(_Unresolved):
    pass


@dataclass
class Resolution:
    inputs: dict[str, Input] = field(default_factory=dict)
    tags: dict[str, Input] = field(default_factory=dict)
    missing: list[str] = field(default_factory=list)
    # Equally near ancestors that disagree: the resource must choose before it can be saved.
    disagreements: Faults = field(default_factory=Faults)
    # Outputs that are not there, or may not be used: these stop a run, and may mend themselves.
    gaps: Faults = field(default_factory=Faults)
    # Own values for variables that the version hides or locks.
    forbidden: Faults = field(default_factory=Faults)


def resolve(lineage: Lineage, settings: Settings) -> Resolution:
    found = Resolution()
    generations = list(lineage.generations())
    _resolve_tags(lineage, settings, generations, found)
    if settings.version is None:
        return found
    version = lineage.version(settings.version)
    configs = [_configs(generation) for generation in generations]
    locked = locks.locked_configs(lineage)
    for name, variable in version.variables.items():
        from_version = partial(_from_version, lineage, settings, generations, name)
        is_locked_above = variable.is_settable and name in locked
        asked = asked_reference(lineage, variable)
        is_as_asked = asked is not None and _check_asked(lineage, settings, name, asked, found)
        try:
            if is_locked_above:
                offer: Offer | None = _locked_config(locked[name], name)
            elif is_as_asked:
                offer = _own(lineage, settings, name)
            elif variable.is_settable:
                offer = (
                    _own(lineage, settings, name)
                    or from_version()
                    or _nearest_config(configs, name)
                    or _default(version, name)
                )
            else:
                _forbid_own(settings, version, name, from_version, asked, found)
                # What is refused still shows, since it is what the resource has until that is mended.
                offer = _own(lineage, settings, name) or from_version() or _default(version, name)
        except _Unresolved as cause:
            faults = found.disagreements if isinstance(cause, _Disagreement) else found.gaps
            faults.add(f"variables.{name}", str(cause))
            continue
        if name == TAGS_VARIABLE and found.tags and variable.type in _TAG_TYPES:
            offer = _with_tags(offer, found.tags, variable.is_settable)
        if offer is None:
            found.missing.append(name)
        else:
            value, origin = offer
            sensitive = variable.secret or value.secret or origin.arn is not None
            found.inputs[name] = Input(
                value=value, sensitive=sensitive, source=origin, locked=is_locked_above
            )
    return found


def snapshot_of(lineage: Lineage, settings: Settings, resolution: Resolution | None = None) -> Snapshot:
    """The record of what these settings would apply now."""
    resolution = resolution or resolve(lineage, settings)
    faults = resolution.disagreements.errors + resolution.gaps.errors
    return Snapshot(
        version=settings.version or "",
        inputs={
            name: item for name, item in resolution.inputs.items() if item.source.kind != "module_default"
        },
        tags={name: tag.value.plain for name, tag in resolution.tags.items()},
        tag_sources={name: tag.source for name, tag in resolution.tags.items()},
        locked_tags=[name for name, tag in resolution.tags.items() if tag.locked],
        rules_revision=lineage.version(settings.version).rule_authors.revision if settings.version else 0,
        unresolved={fault.field: fault.message for fault in faults},
        integrations=settings.integrations,
        providers=settings.providers,
        integration_revisions=lineage.integration_revisions(settings.integration_names),
        workspace=settings.workspace,
        unique=settings.unique,
        run_options=settings.run_options,
        name=lineage.resource.name,
        labels=settings.labels,
        revisions=lineage.revisions,
    )


class Override(Model):
    """An own value that stands in place of one that an ancestor passes down."""

    kind: Literal["variable", "tag"]
    name: str
    resource: str = Field(description="The id of that ancestor.")


def overrides(lineage: Lineage, settings: Settings) -> list[Override]:
    without_own = settings.model_copy(
        update={"variables": {}, "references": {}, "secret_references": {}, "dependency_tags": []}
    )
    inherited = resolve(lineage, without_own)
    actual = resolve(lineage, settings)
    found = []
    for name, offer in inherited.tags.items():
        if offer.source.resource and actual.tags[name].value != offer.value:
            found.append(Override(kind="tag", name=name, resource=offer.source.resource))
    for name in (*settings.variables, *settings.references, *settings.secret_references):
        offered, own = inherited.inputs.get(name), actual.inputs.get(name)
        if offered and own and offered.source.resource and own.value.fingerprint != offered.value.fingerprint:
            found.append(Override(kind="variable", name=name, resource=offered.source.resource))
    # A key of the variable `tags` beats an inherited tag on the objects.
    on_objects = actual.inputs[TAGS_VARIABLE].value.plain if TAGS_VARIABLE in actual.inputs else None
    if isinstance(on_objects, dict):
        for name, tag in actual.tags.items():
            if tag.source.is_inherited and on_objects.get(name, tag.value.plain) != tag.value.plain:
                found.append(Override(kind="tag", name=name, resource=tag.source.resource or ""))
    return found


def tags_of(lineage: Lineage) -> dict[str, str]:
    """Own and inherited, as its next run would apply them."""
    found = Resolution()
    _resolve_tags(lineage, lineage.resource.proposed, list(lineage.generations()), found)
    return {name: str(each.value.plain) for name, each in found.tags.items()}


def _resolve_tags(
    lineage: Lineage, settings: Settings, generations: list[list[Resource]], found: Resolution
) -> None:
    locked = locks.locked_tags(lineage)
    for holders in locked.values():
        name = holders[0][1].name
        passed = [
            (holder, (Value(plain=tag.value), Origin(kind="inherited", resource=holder.id)))
            for holder, tag in holders
        ]
        try:
            value, origin = _agreed_by_locks(passed, f"the tag {name}")
            found.tags[name] = Input(value=value, source=origin, locked=True)
        except _Unresolved as cause:
            found.gaps.add(f"dependency_tags.{name}", str(cause))
    own = Origin(kind="own", resource=lineage.resource.id)
    for tag in settings.dependency_tags:
        if locks.tag_key(tag.name) not in locked:
            found.tags[tag.name] = Input(value=Value(plain=tag.value), source=own)
    decided = set(found.tags)
    for generation in generations:
        offers: dict[str, list[tuple[Resource, Offer]]] = {}
        for ancestor in generation:
            origin = Origin(kind="inherited", resource=ancestor.id)
            for tag in ancestor.settings.dependency_tags:
                if (
                    tag.inherited_by_children
                    and tag.name not in decided
                    and locks.tag_key(tag.name) not in locked
                ):
                    offers.setdefault(tag.name, []).append((ancestor, (Value(plain=tag.value), origin)))
        decided.update(offers)
        for name, candidates in offers.items():
            try:
                value, origin = _agreed(candidates, f"the tag {name}")
                found.tags[name] = Input(value=value, source=origin)
            except _Disagreement as cause:
                found.disagreements.add(f"dependency_tags.{name}", str(cause))


def _agreed(candidates: Iterable[tuple[Resource, Offer]], about: str) -> Offer:
    (first, offer), *others = candidates
    for other, (value, _) in others:
        if value.fingerprint != offer[0].fingerprint:
            raise _Disagreement(
                f"{first.title} ({first.id}) and {other.title} ({other.id}) are equally near and disagree "
                f"on {about}. Set it on this resource, or make them agree."
            )
    return offer


def _agreed_by_locks(candidates: list[tuple[Resource, Offer]], about: str) -> Offer:
    (first, offer), *others = candidates
    for other, (value, _) in others:
        if value.fingerprint != offer[0].fingerprint:
            raise _Unresolved(
                f"{first.title} and {other.title} have locked {about} to different values. "
                "Ask their owners to agree."
            )
    return offer


def _output(ancestor: Resource, output: str, kind: SourceKind) -> Offer:
    if output not in ancestor.outputs:
        why = "is not provisioned yet" if ancestor.state == "provision" else "has no such output now"
        raise _Unresolved(f"It comes from the output {output} of {ancestor.title}, which {why}.")
    return ancestor.outputs[output], Origin(kind=kind, resource=ancestor.id, output=output)


def _own(lineage: Lineage, settings: Settings, name: str) -> Offer | None:
    if name in settings.variables:
        return settings.variables[name], Origin(kind="own", resource=lineage.resource.id)
    if secret := settings.secret_references.get(name):
        return Value(), Origin(kind="own", resource=lineage.resource.id, arn=secret.arn, key=secret.key)
    if reference := settings.references.get(name):
        if name in settings.severed_references:
            raise _Unresolved("The owner of its source has severed this reference. Give it another value.")
        source = lineage.resources[reference.resource]
        offer = _output(source, reference.output, "reference")
        if offer[0].secret and name not in settings.trusted_references:
            raise _Unresolved(
                f"The output {reference.output} of {source.title} is sensitive, so an admin of that "
                "resource must set this reference."
            )
        return _part(offer, reference, source) if reference.path else offer
    return None


def _part(whole: Offer, reference: Reference, source: Resource) -> Offer:
    value, origin = whole
    origin.path = reference.path
    try:
        return value.part(reference.path), origin
    except Invalid as cause:
        raise _Unresolved(
            f"It comes from the output {reference.output} of {source.title}. {cause.detail}"
        ) from None


def asked_reference(lineage: Lineage, variable: RuledVariable) -> TemplateReference | None:
    """The variable's rule `reference`, if no ancestor answers it. The resource then chooses the source."""
    rule = variable.reference
    if rule is None or variable.hidden or any(each.template == rule.template for each in lineage.ancestors):
        return None
    return rule


def _check_asked(
    lineage: Lineage, settings: Settings, name: str, asked: TemplateReference, found: Resolution
) -> bool:
    """Whether the resource has a reference for the variable. One that is not as asked is forbidden."""
    if name not in settings.references:
        return False
    reference = settings.live_references.get(name)
    if reference and (lineage.resources[reference.resource].template, reference.output) != (
        asked.template,
        asked.output,
    ):
        message = f"The version asks for {asked.in_words}."
        found.forbidden.add(f"references.{name}", message)
    return True


def _forbid_own(
    settings: Settings,
    version: Version,
    name: str,
    from_version: Callable[[], Offer | None],
    asked: TemplateReference | None,
    found: Resolution,
) -> None:
    """An own value that equals the version's is let be, unless refusing or not would tell a secret."""
    if (own := settings.own_setting(name)) is None:
        return
    variable, value = version.variables[name], settings.variables.get(name)
    with suppress(_Unresolved):
        offer = from_version() or _default(version, name)
        if value and offer and not (variable.secret or value.secret or offer[0].secret):
            given, fixed = (canonical(variable.type, each.plain) for each in (value, offer[0]))
            if given == fixed:
                return
    mark = "hides" if variable.hidden else "locks"
    advice = f"Refer to {asked.in_words}." if asked else "Leave it out, or unset it."
    found.forbidden.add(
        own[0], f"The version {version.label} {mark} this variable, so it cannot be set. {advice}"
    )


def _from_version(
    lineage: Lineage, settings: Settings, generations: list[list[Resource]], name: str
) -> Offer | None:
    """By the rules `reference` and `derive`."""
    variable = lineage.version(settings.version).variables[name]
    if asked_reference(lineage, variable):
        return None
    if reference := variable.reference:
        sources = _nearest_of(generations, reference.template)
        offers = [(each, _output(each, reference.output, "version_reference")) for each in sources]
        return _agreed(offers, f"the output {reference.output}")
    if variable.derive is None:
        return None
    resource = lineage.resource
    if name in settings.derived:
        return Value(plain=settings.derived[name]), Origin(kind="derived")
    # The rule came after the last edit, and an apply has used what it gave.
    applied = resource.used.inputs.get(name) if resource.used else None
    if applied and applied.source.kind == "derived":
        return applied.value, applied.source

    def name_of(template: str) -> str:
        if template == conventions.OWN_NAME:
            return resource.name
        names = [
            (each, (Value(plain=each.name), Origin(kind="derived")))
            for each in _nearest_of(generations, template)
        ]
        return str(_agreed(names, "their name")[0].plain)

    return Value(plain=conventions.fill(variable.derive, name_of)), Origin(kind="derived")


def _nearest_of(generations: list[list[Resource]], template: str) -> list[Resource]:
    for generation in generations:
        if matching := [ancestor for ancestor in generation if ancestor.template == template]:
            return matching
    raise _Unresolved(f"It comes from an ancestor of the template {template}, and there is none.")


_Configs = dict[str, list[tuple[Resource, DependencyConfig]]]


def _configs(generation: list[Resource]) -> _Configs:
    configs: _Configs = {}
    for ancestor in generation:
        for config in ancestor.settings.dependency_configs:
            if config.inherited_by_children:
                configs.setdefault(config.name, []).append((ancestor, config))
    return configs


def _nearest_config(generations: list[_Configs], name: str) -> Offer | None:
    candidates = next((configs[name] for configs in generations if name in configs), None)
    if candidates is None:
        return None
    return _agreed([(holder, _config(holder, config)) for holder, config in candidates], f"the config {name}")


def _locked_config(holders: list[tuple[Resource, DependencyConfig]], name: str) -> Offer:
    return _agreed_by_locks(
        [(holder, _config(holder, config)) for holder, config in holders], f"the config {name}"
    )


def _config(holder: Resource, config: DependencyConfig) -> Offer:
    if config.from_output is None:
        return Value(plain=config.value), Origin(kind="config", resource=holder.id)
    offer = _output(holder, config.from_output, "config")
    if offer[0].secret:
        raise _Unresolved(
            f"The output {config.from_output} of {holder.title} is sensitive, so it cannot feed a config. "
            "Use a reference."
        )
    return offer


def _default(version: Version, name: str) -> Offer | None:
    rules, variable = version.rules.get(name), version.variables[name]
    if rules and rules.default is not None:
        return rules.default, Origin(kind="version_default")
    if variable.required:
        return None
    return Value(plain=variable.default), Origin(kind="module_default")


def _with_tags(offer: Offer | None, tags: dict[str, Input], is_settable: bool) -> Offer | None:
    """Dependency tags beat a default's keys, and give way to keys that someone chose, unless they are locked.

    The keys of a default that the version has locked beat every tag.
    """
    values = {name: tag.value.plain for name, tag in tags.items()}
    if offer is None:
        return Value(plain=values), Origin(kind="tags")
    value, origin = offer
    if value.secret or origin.arn or not isinstance(value.plain, dict | None):
        return offer
    keys = value.plain or {}
    is_default = origin.kind in ("module_default", "version_default")
    if is_default:
        origin = Origin(kind="tags")
    if not is_settable and offer[1].kind == "version_default":
        return Value(plain=locks.overlaid(values, keys)), origin
    merged = keys | values if is_default else values | keys
    locked = {name: tag.value.plain for name, tag in tags.items() if tag.locked}
    return Value(plain=locks.overlaid(merged, locked), foreseen=value.foreseen), origin
