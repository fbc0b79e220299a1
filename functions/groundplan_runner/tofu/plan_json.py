"""The parts of OpenTofu's JSON plan (`tofu show -json`) that the runner reads.

OpenTofu leaves out what is empty, so most keys are optional. Nothing is validated: a plan can be very large.
"""

from collections.abc import Iterator
from typing import NotRequired, TypedDict

from groundplan.domain.base.model import Json

# Says which parts of a value are sensitive or unknown: true for all of it, or a structure of the same shape.
Marks = Json


class Importing(TypedDict, total=False):
    id: str


class ValueChange(TypedDict):
    """What becomes of one object or output."""

    actions: list[str]
    before: NotRequired[Json]
    after: NotRequired[Json]
    after_unknown: NotRequired[Marks]
    before_sensitive: NotRequired[Marks]
    after_sensitive: NotRequired[Marks]
    replace_paths: NotRequired[list[list[str | int]]]
    importing: NotRequired[Importing]


class Instance(TypedDict):
    """Names one instance of a `resource` or `data` block."""

    address: str
    mode: str
    type: str
    name: str
    provider_name: str
    index: NotRequired[str | int | None]
    module_address: NotRequired[str]
    # The key of an object that create_before_destroy has replaced but not destroyed. Changes use the first
    # name, and values the second.
    deposed: NotRequired[str | None]
    deposed_key: NotRequired[str]


class ResourceChange(Instance):
    change: ValueChange
    previous_address: NotRequired[str]
    action_reason: NotRequired[str]


class ResourceValues(Instance, total=False):
    values: Json
    sensitive_values: Marks
    depends_on: list[str]
    tainted: bool


class ModuleValues(TypedDict, total=False):
    address: str
    resources: list[ResourceValues]
    child_modules: list["ModuleValues"]


class Output(TypedDict, total=False):
    value: Json
    sensitive: bool


class Values(TypedDict, total=False):
    outputs: dict[str, Output]
    root_module: ModuleValues


class PriorState(TypedDict, total=False):
    values: Values


class DeclaredVariable(TypedDict, total=False):
    default: Json
    sensitive: bool


class DeclaredResource(TypedDict):
    address: str
    mode: str
    type: str
    expressions: NotRequired[dict[str, Json]]


class ModuleCall(TypedDict, total=False):
    expressions: dict[str, Json]
    module: "DeclaredModule"


class DeclaredModule(TypedDict, total=False):
    variables: dict[str, DeclaredVariable]
    resources: list[DeclaredResource]
    outputs: dict[str, Json]
    module_calls: dict[str, ModuleCall]


class Configuration(TypedDict, total=False):
    root_module: DeclaredModule
    provider_config: dict[str, Json]


class Variable(TypedDict, total=False):
    value: Json


class PlanJson(TypedDict, total=False):
    format_version: str
    terraform_version: str
    timestamp: str
    errored: bool
    applyable: bool
    complete: bool
    variables: dict[str, Variable]
    resource_changes: list[ResourceChange]
    resource_drift: list[ResourceChange]
    output_changes: dict[str, ValueChange]
    planned_values: Values
    prior_state: PriorState
    configuration: Configuration


def prior_resources(plan: PlanJson) -> list[ResourceValues]:
    """The objects and data sources of every module, as the plan read them."""
    return list(_resources_in(plan.get("prior_state", {}).get("values", {}).get("root_module", {})))


def sensitive_variables(plan: PlanJson) -> set[str]:
    """The root module's variables that are declared `sensitive`."""
    declared = plan.get("configuration", {}).get("root_module", {}).get("variables", {})
    return {name for name, variable in declared.items() if variable.get("sensitive")}


def _resources_in(module: ModuleValues) -> Iterator[ResourceValues]:
    yield from module.get("resources", [])
    for inner in module.get("child_modules", []):
        yield from _resources_in(inner)
