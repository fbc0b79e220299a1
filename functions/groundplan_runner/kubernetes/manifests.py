"""What is sent to a cluster, and the parts of what comes back that a plan is about."""

import base64
import hashlib
import json
from collections.abc import Collection

from groundplan.domain.base.model import Json
from groundplan.domain.specs.labels import OWNER, labels_and_annotations
from groundplan_runner.kubernetes.model import Entry
from groundplan_runner.kubernetes.objects import FIELD_MANAGER
from groundplan_runner.tofu.redaction import child

# Stands in a dry run for a value that only the apply will know. It is a name, a label and base64 at once.
UNKNOWN = "knownafterapply0"

_SET_BY_THE_SERVER = (
    "managedFields",
    "resourceVersion",
    "uid",
    "generation",
    "creationTimestamp",
    "selfLink",
)
# kubectl keeps a copy of the whole object there, secrets and all.
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


def manifest_of(
    entry: Entry, attributes: dict[str, Json], owner: str, tags: dict[str, str]
) -> dict[str, Json]:
    """`attributes` hold no references. The Spec's own labels win over tags."""
    manifest = content_of(_without_nulls(attributes))
    metadata = manifest["metadata"]
    if entry.namespace:
        metadata["namespace"] = entry.namespace
    else:
        metadata.pop("namespace", None)
    labels, annotations = labels_and_annotations(tags)
    if isinstance(own := metadata.get("labels", {}), dict):
        metadata["labels"] = labels | own | {OWNER: owner}
    if annotations and isinstance(own := metadata.get("annotations", {}), dict):
        metadata["annotations"] = annotations | own
    texts = manifest.get("stringData")
    data = manifest.get("data", {})
    # The server keeps no owner for what `stringData` wrote, so a key that is dropped from it would stay.
    if entry.is_a("Secret") and isinstance(texts, dict) and isinstance(data, dict):
        manifest["data"] = data | {name: _encoded(text) for name, text in manifest.pop("stringData").items()}
    return manifest


def content_of(found: dict[str, Json]) -> dict[str, Json]:
    metadata = {name: value for name, value in found["metadata"].items() if name not in _SET_BY_THE_SERVER}
    if isinstance(notes := metadata.get("annotations"), dict):
        metadata["annotations"] = {name: value for name, value in notes.items() if name != _LAST_APPLIED}
    return {name: value for name, value in found.items() if name != "status"} | {"metadata": metadata}


def owner_of(live: dict[str, Json]) -> str | None:
    owner: str | None = (live["metadata"].get("labels") or {}).get(OWNER)
    return owner


def is_owned(live: dict[str, Json], owners: Collection[str], *, listed: bool) -> bool:
    """An object of the inventory that has only lost its label has drifted, and is still this resource's."""
    if owner := owner_of(live):
        return owner in owners
    return listed and any(
        one.get("manager") == FIELD_MANAGER for one in live["metadata"].get("managedFields", [])
    )


def comes_with_its_namespace(entry: Entry) -> bool:
    return entry.is_a("ServiceAccount") and entry.name == "default"


def fingerprint(live: dict[str, Json], attributes: dict[str, Json]) -> str:
    """Of the owner and the fields that the Spec sets. Controllers move the rest all the time."""
    shape = content_of(attributes) if attributes else {}
    if "stringData" in attributes:
        shape["data"] = True
    return hashlib.sha256(
        json.dumps([owner_of(live), _part(live, shape)], sort_keys=True).encode()
    ).hexdigest()


def overlaid(live: Json, wanted: Json) -> Json:
    """A guess at what applying gives, for when the server cannot be asked."""
    if isinstance(live, dict) and isinstance(wanted, dict):
        return live | {name: overlaid(live.get(name), value) for name, value in wanted.items()}
    if isinstance(live, list) and isinstance(wanted, list):
        return [overlaid(child(live, at), item) for at, item in enumerate(wanted)]
    return wanted


def _part(value: Json, shape: Json) -> Json:
    if isinstance(value, dict) and isinstance(shape, dict):
        return {name: _part(value.get(name), inner) for name, inner in shape.items()}
    if isinstance(value, list) and isinstance(shape, list):
        return [_part(item, child(shape, at)) for at, item in enumerate(value)]
    return value


def _without_nulls(value: Json) -> Json:
    if isinstance(value, dict):
        return {name: _without_nulls(item) for name, item in value.items() if item is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value


def _encoded(value: Json) -> str:
    if value == UNKNOWN:
        return UNKNOWN
    return base64.b64encode((value if isinstance(value, str) else json.dumps(value)).encode()).decode()
