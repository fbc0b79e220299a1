"""The parts of a raw state file (format version 4) that the runner reads."""

import json
from typing import NotRequired, TypedDict

from groundplan.domain.base.model import Json
from groundplan_runner.tofu.plan_json import Output


class PathStep(TypedDict):
    type: str
    # An attribute's name, or an index as {"value": ..., "type": ...}.
    value: Json


class StoredInstance(TypedDict, total=False):
    index_key: str | int
    status: str
    deposed: str
    provider: str
    attributes: dict[str, Json]
    sensitive_attributes: list[list[PathStep]]
    dependencies: list[str]


class StoredBlock(TypedDict):
    mode: str
    type: str
    name: str
    instances: list[StoredInstance]
    module: NotRequired[str]
    # Absent when the block's provider has `for_each`: each instance then names its own.
    provider: NotRequired[str]


class StateJson(TypedDict, total=False):
    outputs: dict[str, Output]
    resources: list[StoredBlock]


def parse_state(content: bytes) -> StateJson:
    """`tofu state pull` prints nothing when there is no state yet."""
    state: StateJson = json.loads(content.strip() or b"{}")
    return state
