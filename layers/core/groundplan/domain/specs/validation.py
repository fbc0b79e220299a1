"""Turns a document into a Spec, or lists everything that is wrong with it."""

import re
from collections.abc import Callable, Iterator
from typing import get_args

from groundplan.domain.base import limits
from groundplan.domain.base.errors import Faults, Invalid, did_you_mean
from groundplan.domain.base.model import Json
from groundplan.domain.specs import order
from groundplan.domain.specs.model import IMPORT_ID, READY_TIMEOUT, Provider, ResourceType, Spec, SpecResource
from groundplan.domain.specs.references import PREFIX, parse_reference, references_in

_FIELDS = ("id", "type", "attributes", "dependsOn", "extensions")
# In a module these would not be attributes: they would make other objects than the Spec lists, or run code.
_META_ARGUMENTS = ("count", "for_each", "provider", "depends_on", "provisioner", "connection", "dynamic")
_ID_CHARACTERS = 1000
# Looking for a similar id costs time for each id there is.
_HINTED_IDS = 300

Complain = Callable[[str], None]


def check_spec(document: Json) -> Spec:
    entries = _entries(document)
    faults = Faults()
    types = {one["id"]: one.get("type") for one in entries if isinstance(one, dict) and _is_id(one.get("id"))}
    resources: list[SpecResource] = []
    needs: dict[str, list[str]] = {}
    for number, entry in enumerate(entries):
        if faults.full:
            break
        id = entry.get("id") if isinstance(entry, dict) else None
        field = str(id) if _is_id(id) else f"resources[{number}]"

        def complain(message: str, field: str = field) -> None:
            faults.add(field, message)

        if not isinstance(entry, dict):
            complain("A resource is a mapping with `id`, `type` and `attributes`.")
            continue
        if field in needs:
            complain("Another resource has this id.")
        resource, needs[field] = _resource(entry, complain), _needs(entry, types, complain)
        if resource:
            resource.needs = needs[field]
            resources.append(resource)
    _check_distinct(resources, faults)
    order.add_implied_needs(resources)
    for cycle in order.cycles(needs):
        shown = cycle if len(cycle) <= 20 else [*cycle[:19], "...", cycle[-1]]
        faults.add(cycle[0], f"Its dependencies form a cycle: {' -> '.join(shown)}.")
    if found := faults.errors:
        count = f"{'at least ' if faults.full else ''}{len(found)} fault{'s' if found[1:] else ''}"
        lines = "".join(f"\n{error.field}: {error.message}" for error in found)
        raise Invalid(f"The Spec has {count}.{lines}", errors=found)
    return Spec(resources=order.in_order(resources))


def _entries(document: Json) -> list[Json]:
    match document:
        case list(entries) | {"resources": list(entries)}:
            if len(entries) > limits.OBJECTS:
                raise Invalid(
                    f"The Spec has {len(entries):,} resources, and the limit is {limits.OBJECTS:,}."
                )
            return entries
        case {"apiVersion": _, "kind": _}:
            raise Invalid(
                "This is a Kubernetes manifest, not a Spec. Put it under `attributes` of a resource "
                "that has an `id` and `type: Kubernetes`."
            )
    raise Invalid("A Spec is a list of resources, or a mapping that has that list under `resources`.")


def _is_id(value: Json) -> bool:
    return isinstance(value, str) and 0 < len(value) <= _ID_CHARACTERS and value.isprintable()


def _resource(entry: dict[str, Json], complain: Complain) -> SpecResource | None:
    """None when a fault leaves too little of it to check further."""
    for name in (name for name in entry if name not in _FIELDS):
        complain(f"A resource has no field `{name[:100]}`.{did_you_mean(name, _FIELDS)}")
    id, type, attributes = entry.get("id"), entry.get("type"), entry.get("attributes")
    attributes = {} if attributes is None and type == "Terraform" else attributes
    extensions = entry.get("extensions") or {}
    rules = {
        f"`id` must be one line of text, of at most {_ID_CHARACTERS:,} characters.": _is_id(id),
        "`type` must be Kubernetes or Terraform.": type in get_args(ResourceType),
        "`attributes` must be a mapping.": isinstance(attributes, dict),
        "`extensions` must be a mapping.": isinstance(extensions, dict),
    }
    for rule in (rule for rule, kept in rules.items() if not kept):
        complain(rule)
    if not all(rules.values()):
        return None
    resource = SpecResource(id=id, type=type, attributes=attributes)
    found = list((_terraform if type == "Terraform" else _kubernetes)(resource, extensions))
    for message in found:
        complain(message)
    return None if found else resource


def _kubernetes(resource: SpecResource, extensions: dict[str, Json]) -> Iterator[str]:
    timeout = extensions.get(READY_TIMEOUT)
    if timeout is None or (type(timeout) is int and 0 <= timeout <= limits.APPLY_SECONDS):
        resource.ready_timeout = timeout
    else:
        yield f"`extensions.{READY_TIMEOUT}` must be a whole number from 0 to {limits.APPLY_SECONDS}."
    attributes, metadata = resource.attributes, resource.attributes.get("metadata")
    metadata = metadata if isinstance(metadata, dict) else {}
    parts = {name: attributes.get(name) for name in ("apiVersion", "kind")}
    if metadata.get("namespace") not in (None, ""):
        parts["metadata.namespace"] = metadata["namespace"]
    parts["metadata.name"] = metadata.get("name")
    bad = [name for name, part in parts.items() if not _is_path(part, 2 if name == "apiVersion" else 1)]
    for name in bad:
        yield f"`attributes.{name}` must be given as text that can name something, and is no reference."
    if not bad and resource.id != (expected := ":".join(map(str, parts.values()))):
        yield f"The id does not match the attributes, which give {expected}."


def _is_path(value: Json, most_steps: int) -> bool:
    if not _is_id(value) or value.startswith(PREFIX) or "%" in value:
        return False
    steps = value.split("/")
    return len(steps) <= most_steps and not {"", ".", ".."} & set(steps)


def _terraform(resource: SpecResource, extensions: dict[str, Json]) -> Iterator[str]:
    for name in (name for name in _META_ARGUMENTS if name in resource.attributes):
        yield f"`{name}` is an argument of Terraform itself, not an attribute. Use a module for that."
    settings, kind = extensions.get("providerMeta") or {}, extensions.get("resourceType")
    if not isinstance(settings, dict) or any(references_in(settings)) or {"alias", "version"} & set(settings):
        yield "`extensions.providerMeta` must be a mapping without references, `alias` and `version`."
        settings = {}
    provider = resource.provider = Provider.of(extensions.get("provider"), settings)
    if provider is None:
        yield "`extensions.provider` must be [host/]namespace/name/version, such as hashicorp/aws/6.46.0."
    if isinstance(kind, str) and re.fullmatch(r"[A-Za-z][\w-]*", kind, re.ASCII):
        resource.resource_type = kind
    else:
        yield "`extensions.resourceType` must be the type's name, such as aws_s3_bucket."
    if (import_id := extensions.get(IMPORT_ID)) not in (None, ""):
        resource.import_id = str(import_id)
        if type(import_id) not in (str, int):
            yield f"`extensions.{IMPORT_ID}` must be text."
    if provider and resource.resource_type:
        start = f"{provider.namespace}:{provider.name}:{kind}:"
        if resource.id[: len(start)].lower() != start.lower() or len(resource.id) == len(start):
            yield f"The id does not match the extensions, which give {start}NAME."


def _needs(entry: dict[str, Json], types: dict[str, Json], complain: Complain) -> list[str]:
    def hint(text: str) -> str:
        return did_you_mean(text, types) if len(types) <= _HINTED_IDS else ""

    named = entry.get("dependsOn") or []
    if not isinstance(named, list) or not all(isinstance(id, str) for id in named):
        complain("`dependsOn` must be a list of ids.")
        named = []
    needs = {id: None for id in named if id in types}
    for id in [id for id in named if id not in types][:10]:
        complain(f"It depends on {id[:_ID_CHARACTERS]}, which is not in the Spec.{hint(id)}")
    unknown = []
    for text in dict.fromkeys(references_in(entry.get("attributes"))):
        if (reference := parse_reference(text, types)) is None:
            unknown.append(text[:_ID_CHARACTERS])
        elif not reference.steps or not all(reference.steps):
            complain(f"{text} names no attribute. Write {PREFIX}{reference.id}.ATTRIBUTE.")
        else:
            needs[reference.id] = None
    for text in unknown[:10]:
        complain(f"{text} refers to no resource of the Spec.{hint(text.removeprefix(PREFIX))}")
    if entry.get("type") == "Terraform":
        for id in (id for id in needs if types[id] == "Kubernetes"):
            complain(
                f"A Terraform resource cannot depend on the Kubernetes resource {id}, because all Terraform "
                "resources are applied first. Move it to a template of its own, below this one."
            )
    return list(needs)


def _check_distinct(resources: list[SpecResource], faults: Faults) -> None:
    first: dict[object, str] = {}
    for resource in resources:
        where = resource.address if resource.type == "Terraform" else resource.place
        if (other := first.setdefault(where, resource.id)) != resource.id:
            faults.add(resource.id, f"It names the same object as {other}.")
