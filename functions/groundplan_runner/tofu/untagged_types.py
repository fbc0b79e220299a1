"""Keeps a resource's tags off the types of object that its version names in `untagged_types`.

The AWS provider puts its default tags on everything, and almost no type can opt out. So a version that
exempts an AWS type gets no default tags: override files add the tags to each of its other blocks instead.
"""

import json

from groundplan.adapters.files.modules.blocks import read_blocks
from groundplan.domain.base.model import Json
from groundplan.domain.hcl.literals import write_literal
from groundplan.wire.jobs import PlanTask
from groundplan_runner.context import TaskFailed
from groundplan_runner.tofu.commands import Tofu
from groundplan_runner.tofu.module_files import module_folders, override_path, write_override
from groundplan_runner.tofu.tags import uses_default_tags


def leave_untagged(tofu: Tofu, task: PlanTask) -> None:
    """Call it after `init`. A block's own tag wins over the resource's, as it does over a default tag."""
    if not task.tags or not task.untagged_types:
        return
    taggable = set() if uses_default_tags(task) else _types_with_default_tags(tofu)
    for folder in module_folders(tofu.module):
        own_tags: dict[tuple[str, str], str | None] = {}
        for block in read_blocks(folder):
            if block.kind == "resource":
                kind, name = block.labels
                own_tags[kind, name] = block.arguments.get("tags", own_tags.get((kind, name)))
        resources: dict[str, dict[str, Json]] = {}
        for (kind, name), own in own_tags.items():
            if kind in task.untagged_types:
                expression = _without(task.tags, own) if own else None
            else:
                expression = _with(task.tags, own or "{}") if kind in taggable else None
            if expression:
                resources.setdefault(kind, {})[name] = {"tags": "${" + expression + "}"}
        if resources:
            write_override(override_path(folder), {"resource": resources})


def _with(tags: dict[str, str], own: str) -> str:
    return f"merge({write_literal(tags)}, {own}\n)"


def _without(tags: dict[str, str], own: str) -> str:
    """The tags also reach a block through the module's variable `tags`."""
    keys = write_literal(list(tags))
    return f"{{ for key, value in merge({{}}, {own}\n) : key => value if !contains({keys}, key) }}"


def _types_with_default_tags(tofu: Tofu) -> set[str]:
    output = tofu.job.folder / "schemas.json"
    done = tofu.quietly("providers schema", "-json", into=output)
    if done.code:
        raise TaskFailed(f"The providers' schemas could not be read.\n{done.tail}")
    providers = json.loads(output.read_bytes()).get("provider_schemas", {})
    return {
        kind
        for provider in providers.values()
        for kind, schema in provider.get("resource_schemas", {}).items()
        if kind.startswith("aws_") and "tags_all" in schema["block"].get("attributes", {})
    }
