"""The objects of a plan, each as it is before and after, and how one finds another."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from typing import Literal

from groundplan.domain.base.model import Json
from groundplan.domain.costs.configuration import Configuration, Reference
from groundplan.domain.costs.document import items, maps, part, text

Side = Literal["before", "after"]

# The attributes by which one object names another.
_NAMES = (
    "id",
    "arn",
    "arn_without_revision",
    "name",
    "family",
    "identifier",
    "cluster_identifier",
    "cluster_name",
    "public_ip",
)
_LAST_KEY = re.compile(r'\[(\d+|"(?:[^"\\]|\\.)*")\]$')


@dataclass(eq=False)
class PlannedObject:
    address: str
    module: str
    type: str
    index: Json
    # The provider's name without its registry and namespace.
    provider: str
    # Its block in the configuration.
    declared: dict[str, Json]
    # A side on which the object does not exist is left out.
    values: dict[Side, Json]
    after_unknown: Json = None
    forgotten: bool = False


@dataclass
class _Index:
    by_name: dict[tuple[Side, str, str], list[PlannedObject]] = field(
        default_factory=lambda: defaultdict(list)
    )
    by_address: dict[str, PlannedObject] = field(default_factory=dict)
    by_block: dict[str, dict[str, PlannedObject]] = field(default_factory=lambda: defaultdict(dict))

    def add(self, one: PlannedObject) -> None:
        for side, values in one.values.items():
            for name in _names(part(values)):
                self.by_name[side, one.type, name].append(one)
        if "after" in one.values:
            self.by_address[one.address] = one
            self.by_block[_LAST_KEY.sub("", one.address)][str(one.index)] = one


class PlannedObjects:
    def __init__(self, document: Json) -> None:
        self.configuration = Configuration(document)
        self.day: date | None = None
        with suppress(ValueError):
            self.day = date.fromisoformat(text(part(document).get("timestamp"))[:10])

        changes = [one for one in maps(part(document).get("resource_changes")) if one.get("mode") != "data"]
        self.managed = [self._changed(one) for one in changes]
        self._index = _Index()
        planned = {text(one.get(name)) for one in changes for name in ("address", "previous_address")}
        for module, resource in _prior_resources(document):
            if resource.get("mode") == "data":
                self._index.add(self._untouched(module, resource))
            elif text(resource.get("address")) not in planned:
                # A plan with targets has no change for the other objects, which go on costing.
                self.managed.append(self._untouched(module, resource))
        for one in self.managed:
            self._index.add(one)

    def named(self, side: Side, type: str, name: str) -> list[PlannedObject]:
        return self._index.by_name.get((side, type, name), [])

    def referred_to(self, type: str, by: PlannedObject, expression: Json) -> set[PlannedObject]:
        """The objects of a type that an expression may mean."""
        references = list(self.configuration.sources(by.module, by.declared, expression))
        candidates = [one for one in references if one.to.startswith(f"{type}.")]
        exact = {
            self._index.by_address[one.address] for one in candidates if one.address in self._index.by_address
        }
        keyed = {_LAST_KEY.sub("", one.address) for one in exact}
        same_key = any(one.to in ("count.index", "each.key") for one in references)
        for reference in candidates:
            if reference.address not in keyed:
                exact.update(self._instances(reference, str(by.index) if same_key else None))
        return exact

    def _instances(self, block: Reference, key: str | None) -> list[PlannedObject]:
        instances = self._index.by_block.get(block.address, {})
        if key is not None and key in instances:
            return [instances[key]]
        return list(instances.values())

    def _changed(self, resource: dict[str, Json]) -> PlannedObject:
        change = part(resource, "change")
        actions = items(change.get("actions"))
        values: dict[Side, Json] = {}
        if actions != ["create"] and "forget" not in actions:
            values["before"] = change.get("before")
        if actions not in (["delete"], ["forget"]):
            values["after"] = change.get("after")
        one = self._object(text(resource.get("module_address")), resource, values)
        one.after_unknown = change.get("after_unknown")
        one.forgotten = "forget" in actions
        if deposed := text(resource.get("deposed")):
            one.address += f" (deposed {deposed})"
        return one

    def _untouched(self, module: str, resource: dict[str, Json]) -> PlannedObject:
        return self._object(
            module, resource, {"before": resource.get("values"), "after": resource.get("values")}
        )

    def _object(self, module: str, resource: dict[str, Json], values: dict[Side, Json]) -> PlannedObject:
        type = text(resource.get("type"))
        return PlannedObject(
            address=text(resource.get("address")),
            module=module,
            type=type,
            index=resource.get("index"),
            provider=text(resource.get("provider_name")).rpartition("/")[2],
            declared=self.configuration.resource(module, type, text(resource.get("name"))),
            values=values,
        )


def _names(values: dict[str, Json]) -> set[str]:
    names = {text(values.get(attribute)) for attribute in _NAMES}
    if "revision" in values:
        names.add(f"{values.get('family')}:{values['revision']}")
    return names - {""}


def _prior_resources(document: Json) -> Iterator[tuple[str, dict[str, Json]]]:
    modules = [part(document, "prior_state", "values", "root_module")]
    while modules:
        module = modules.pop()
        modules += maps(module.get("child_modules"))
        for resource in maps(module.get("resources")):
            yield text(module.get("address")), resource
