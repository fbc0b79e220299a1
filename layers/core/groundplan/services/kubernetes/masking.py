"""Hides known secrets in what a container prints."""

import base64
import re
from collections.abc import Callable, Iterator
from contextlib import suppress

from groundplan.adapters.kubernetes import ClusterRefusal
from groundplan.adapters.kubernetes.client import segment
from groundplan.domain.base.masking import Masker
from groundplan.domain.base.model import Json
from groundplan.services.kubernetes.cluster_access import Visit
from groundplan.services.platform import Platform

_MOST_SECRETS = 20
_NAMING = ("secretKeyRef", "secretRef", "secret", "secretName")


def mask_for(platform: Platform, visit: Visit, pod: dict[str, Json]) -> Callable[[str], str]:
    """Knows the resource's sensitive inputs and outputs, and the Secrets that the pod uses."""
    resource = visit.reach.lineage.resource
    inputs = [item.value for item in resource.used.inputs.values()] if resource.used else []
    values = [platform.keyring.open(one) for one in (*inputs, *resource.outputs.values()) if one.secret]
    path = visit.path(pod["metadata"]["namespace"], "secrets")
    for name in sorted(set(_secret_names(pod["spec"])))[:_MOST_SECRETS]:
        try:
            data = (visit.cluster.find(f"{path}/{segment(name)}") or {}).get("data") or {}
        except ClusterRefusal as refusal:
            # A role that only views may read no Secret, and must still get logs.
            if refusal.status != 403:
                raise
            continue
        for encoded in data.values():
            with suppress(ValueError):
                values.append(base64.b64decode(encoded or "").decode())
    return Masker(values)


def _secret_names(node: Json) -> Iterator[str]:
    if isinstance(node, list):
        for item in node:
            yield from _secret_names(item)
    elif isinstance(node, dict):
        for key, item in node.items():
            name = item.get("name") if isinstance(item, dict) else item
            if key in _NAMING and isinstance(name, str) and re.fullmatch(r"[a-z0-9][a-z0-9.-]*", name):
                yield name
            yield from _secret_names(item)
