"""The managed objects and the outputs in a plain state."""

import json
import re
import secrets
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from groundplan.domain.base.model import Json
from groundplan.domain.graph.objects import ManagedObject, cloud_id_of, plane_of, provider_id_of, terraform_id
from groundplan.domain.resources.parts import Predecessor
from groundplan.domain.state.contents import Contents

Document = dict[str, Json]

# A shorter secret, such as "1" or "on", would be found in almost any text.
_SHORTEST_SECRET = 4
_EDGES = 200


class Instance(NamedTuple):
    block: dict[str, Json]
    fields: dict[str, Json]

    @property
    def attributes(self) -> dict[str, Json]:
        return self.fields.get("attributes") or {}

    @property
    def block_address(self) -> str:
        return ".".join(filter(None, (self.block.get("module"), self.block["type"], self.block["name"])))

    @property
    def key(self) -> str:
        key = self.fields.get("index_key")
        text = "" if key is None else f"[{json.dumps(key, ensure_ascii=False)}]"
        return text.replace("${", "$${").replace("%{", "%%{")

    @property
    def address(self) -> str:
        return self.block_address + self.key


def instances(document: Document) -> Iterator[Instance]:
    for block in document.get("resources") or []:
        if block["mode"] == "managed":
            yield from (Instance(block, each) for each in block.get("instances") or [])


def identity(attributes: dict[str, Json]) -> Json:
    """What tofu reports an object by."""
    tags = attributes["tags"] if isinstance(attributes.get("tags"), dict) else {}
    return attributes.get("id") or attributes.get("name") or tags.get("name") or tags.get("Name")


def without_predecessors(state: Contents, predecessors: Mapping[str, Predecessor]) -> bytes | None:
    """Frees these addresses, since tofu imports only into a free one. None if they are free already.

    An object that may still exist gets another name, under which the next plan proposes to destroy it.
    """
    # Fractions pass through as text, since a float could round them.
    mark = secrets.token_hex(16)
    document = json.loads(state.data, parse_float=lambda text: mark + text)
    changed = False
    for each in list(instances(document)):
        old = predecessors.get(each.address)
        if old and old.identity == identity(each.attributes):
            each.block["instances"].remove(each.fields)
            changed = True
            if not old.gone:
                name = f"{each.block['name']}_replaced_{secrets.token_hex(4)}"
                document["resources"].append({**each.block, "name": name, "instances": [each.fields]})
    if not changed:
        return None
    document["serial"] += 1
    document["resources"] = [block for block in document["resources"] if block["instances"]]
    return re.sub(f'"{mark}([^"]+)"', r"\1", json.dumps(document, indent=2)).encode()


def texts(value: Json) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts(item)


def holds_secret(value: Json, known: Collection[str]) -> bool:
    whole = json.dumps(value, ensure_ascii=False)
    return any(
        secret in text
        for text in (whole, *texts(value))
        for secret in known
        if len(secret) >= _SHORTEST_SECRET
    )


def marked_secrets(document: Document) -> Iterator[str]:
    """The texts of each sensitive output, and of each attribute that has a sensitive part."""
    for output in (document.get("outputs") or {}).values():
        if output.get("sensitive"):
            yield from texts(output.get("value"))
    for block in document.get("resources") or []:
        for instance in block.get("instances") or []:
            for path in filter(None, instance.get("sensitive_attributes") or []):
                value = (instance.get("attributes") or {}).get(path[0]["value"])
                # An attribute of any type is stored together with its type.
                if isinstance(value, dict) and value.keys() == {"value", "type"}:
                    value = value["value"]
                yield from texts(value)


def managed_objects(document: Document, known_secrets: Collection[str]) -> list[ManagedObject]:
    """tofu records dependencies between blocks, so an object depends on every instance of such a block."""
    found = [
        (each, _managed(each, known_secrets)) for each in instances(document) if "deposed" not in each.fields
    ]
    by_block: dict[str, list[str]] = {}
    for each, one in found:
        by_block.setdefault(re.sub(r"\[.*?\]", "", each.block_address), []).append(one.id)
    for each, one in found:
        blocks = each.fields.get("dependencies") or []
        one.depends_on = sorted(id for name in blocks for id in by_block.get(name, [])[:_EDGES])[:_EDGES]
    return [one for _, one in found]


def _managed(each: Instance, known_secrets: Collection[str]) -> ManagedObject:
    type, name, module = each.block["type"], each.block["name"], each.block.get("module", "")
    named = re.search(r'provider\["([^"]+)"\]', each.block.get("provider") or each.fields.get("provider", ""))
    provider = named[1] if named else type.partition("_")[0]
    cloud_id, provider_id = (
        "" if holds_secret(id, known_secrets) else id
        for id in (
            cloud_id_of(plane_of(provider), each.attributes),
            provider_id_of(each.address, each.attributes),
        )
    )
    return ManagedObject(
        id=terraform_id(provider, type, name, module, each.key),
        address=each.address,
        module=module,
        plane=plane_of(provider),
        type=type,
        name=name + each.key,
        cloud_id=cloud_id,
        provider_id=provider_id,
        status="tainted" if each.fields.get("status") == "tainted" else "applied",
    )
