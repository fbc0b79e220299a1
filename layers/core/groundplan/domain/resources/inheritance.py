"""What a resource's next run will use, and where each value comes from. Nothing here is copied or stored."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from pydantic import Field

from groundplan.domain.base.errors import Faults
from groundplan.domain.base.model import Model
from groundplan.domain.base.values import Value
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.resource import Resource
from groundplan.domain.resources.settings import Input, Origin, Settings, Snapshot, SourceKind
from groundplan.domain.templates.template import RuledVariable, Version

TAGS_VARIABLE = "tags"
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


def resolve(lineage: Lineage, settings: Settings) -> Resolution:
    found = Resolution()
    generations = list(lineage.generations())
    _resolve_tags(lineage, settings, generations, found)
    if settings.version is None:
        return found
    version = lineage.version(settings.version)
    configs = [_configs(generation) for generation in generations]
    for name, variable in version.variables.items():
        try:
            offer = (
                _own(lineage, settings, name)
                or _version_reference(generations, variable)
                or _nearest_config(configs, name)
                or _default(version, name, variable)
            )
        except _Unresolved as cause:
            faults = found.disagreements if isinstance(cause, _Disagreement) else found.gaps
            faults.add(f"variables.{name}", str(cause))
            continue
        if name == TAGS_VARIABLE and found.tags and variable.type in _TAG_TYPES:
            offer = _with_tags(offer, found.tags)
        if offer is None:
            found.missing.append(name)
        else:
            value, origin = offer
            sensitive = variable.secret or value.secret or origin.arn is not None
            found.inputs[name] = Input(value=value, sensitive=sensitive, source=origin)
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


def _resolve_tags(
    lineage: Lineage, settings: Settings, generations: list[list[Resource]], found: Resolution
) -> None:
    own = Origin(kind="own", resource=lineage.resource.id)
    for tag in settings.dependency_tags:
        found.tags[tag.name] = Input(value=Value(plain=tag.value), source=own)
    decided = set(found.tags)
    for generation in generations:
        offers: dict[str, list[tuple[Resource, Offer]]] = {}
        for ancestor in generation:
            origin = Origin(kind="inherited", resource=ancestor.id)
            for tag in ancestor.settings.dependency_tags:
                if tag.inherited_by_children and tag.name not in decided:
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


def _output(ancestor: Resource, output: str, kind: SourceKind) -> Offer:
    if output not in ancestor.outputs:
        raise _Unresolved(
            f"It comes from the output {output} of {ancestor.title}, which has no such output now."
        )
    return ancestor.outputs[output], Origin(kind=kind, resource=ancestor.id, output=output)


def _own(lineage: Lineage, settings: Settings, name: str) -> Offer | None:
    if name in settings.variables:
        return settings.variables[name], Origin(kind="own", resource=lineage.resource.id)
    if secret := settings.secret_references.get(name):
        return Value(), Origin(kind="own", resource=lineage.resource.id, arn=secret.arn, key=secret.key)
    if reference := settings.references.get(name):
        source = lineage.resources[reference.resource]
        offer = _output(source, reference.output, "reference")
        if offer[0].secret and name not in settings.trusted_references:
            raise _Unresolved(
                f"The output {reference.output} of {source.title} is sensitive, so an admin of that "
                "resource must set this reference."
            )
        return offer
    return None


def _version_reference(generations: list[list[Resource]], variable: RuledVariable) -> Offer | None:
    if (reference := variable.reference) is None:
        return None
    for generation in generations:
        if matching := [ancestor for ancestor in generation if ancestor.template == reference.template]:
            offers = [(each, _output(each, reference.output, "version_reference")) for each in matching]
            return _agreed(offers, f"the output {reference.output}")
    raise _Unresolved(f"It comes from an ancestor of the template {reference.template}, and there is none.")


_Configs = dict[str, list[tuple[Resource, str | None, Value]]]


def _configs(generation: list[Resource]) -> _Configs:
    configs: _Configs = {}
    for ancestor in generation:
        for config in ancestor.settings.dependency_configs:
            if config.inherited_by_children:
                configs.setdefault(config.name, []).append(
                    (ancestor, config.from_output, Value(plain=config.value))
                )
    return configs


def _nearest_config(generations: list[_Configs], name: str) -> Offer | None:
    candidates = next((configs[name] for configs in generations if name in configs), None)
    if candidates is None:
        return None
    offers = []
    for ancestor, output, value in candidates:
        offer = (
            _output(ancestor, output, "config")
            if output
            else (value, Origin(kind="config", resource=ancestor.id))
        )
        if offer[0].secret:
            raise _Unresolved(
                f"The output {output} of {ancestor.title} is sensitive, so it cannot feed a config. "
                "Use a reference."
            )
        offers.append((ancestor, offer))
    return _agreed(offers, f"the config {name}")


def _default(version: Version, name: str, variable: RuledVariable) -> Offer | None:
    rules = version.rules.get(name)
    if rules and rules.default is not None:
        return rules.default, Origin(kind="version_default")
    if variable.required:
        return None
    return Value(plain=variable.default), Origin(kind="module_default")


def _with_tags(offer: Offer | None, tags: dict[str, Input]) -> Offer | None:
    """Dependency tags beat a default's keys, and give way to keys that someone chose."""
    values = {name: tag.value.plain for name, tag in tags.items()}
    if offer is None:
        return Value(plain=values), Origin(kind="tags")
    value, origin = offer
    if value.secret or origin.arn or not isinstance(value.plain, dict | None):
        return offer
    if origin.kind in ("module_default", "version_default"):
        return Value(plain={**(value.plain or {}), **values}), Origin(kind="tags")
    return Value(plain={**values, **(value.plain or {})}), origin
