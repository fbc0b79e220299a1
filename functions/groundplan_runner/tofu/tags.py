"""Puts a resource's tags on its objects without a change to the module, and finds those that miss them."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from groundplan.domain.base.model import Json
from groundplan.domain.graph.objects import plane_of
from groundplan.domain.resources.locks import tag_key
from groundplan.wire.jobs import RunTask
from groundplan_runner.context import TaskFailed
from groundplan_runner.tofu.plan_json import PlanJson, ResourceChange

_NAMED = 10


def uses_default_tags(task: RunTask) -> bool:
    """See untagged_types.py for how AWS objects get their tags otherwise."""
    return not any(kind.startswith("aws_") for kind in task.untagged_types)


def aws_environment(task: RunTask) -> dict[str, str]:
    tags = task.tags if uses_default_tags(task) else {}
    usable = {key: value for key, value in tags.items() if "=" not in key and "\0" not in key + value}
    return {f"TF_AWS_DEFAULT_TAGS_{key}": value for key, value in usable.items()}


def google_labels(tags: dict[str, str]) -> dict[str, str]:
    """Google takes 63 lower-case letters, digits, `_` and `-`, and a key that starts with a letter."""

    def label(text: str) -> str:
        return re.sub(r"[^\w-]", "_", text.lower())[:63]

    return {
        label(key if key[:1].isalpha() else f"tag_{key}"): label(value) for key, value in sorted(tags.items())
    }


def google_providers(tags: dict[str, str], locked: list[str], module: Path) -> dict[str, Json]:
    """Provider blocks for the override file. It would replace a module's own default labels, so those win."""
    names = [name for name in ("google", "google-beta") if f"hashicorp/{name}" in locked]
    if not tags or not names:
        return {}
    files = [
        path for path in module.iterdir() if re.search(r"\.(tf|tofu)(\.json)?$", path.name) and path.is_file()
    ]
    if any(
        re.search(rb'^[^#\n]*\bdefault_labels"?\s*[=:]', path.read_bytes(), re.MULTILINE) for path in files
    ):
        return {}
    return {name: {"default_labels": google_labels(tags)} for name in names}


def untagged(plan: PlanJson, tags: dict[str, str], exempt: Collection[str] = ()) -> list[str]:
    """The addresses of the objects that can have tags, would miss one, and are not of an exempt type."""
    changes = plan.get("resource_changes", []) if tags else []
    managed = (one for one in changes if one["mode"] == "managed" and one["type"] not in exempt)
    return [one["address"] for one in managed if _misses(one, tags)]


def require_locked_tags(plan: PlanJson, task: RunTask) -> None:
    """A module can put a variable's value into any object's tags, where it beats the provider's defaults."""
    locked = {name: task.tags[name] for name in task.locked_tags}
    faults = []
    for resource in plan.get("resource_changes", []) if locked else []:
        if resource["mode"] == "managed" and (found := _tags_of(resource, locked)):
            wanted = {tag_key(name): value for name, value in found.wanted.items()}
            differing = (
                name for name, value in found.known.items() if wanted.get(tag_key(name), value) != value
            )
            faults += [f"{name} on {resource['address']}" for name in differing]
    if faults:
        raise TaskFailed(
            f"The plan would give a locked tag another value: {', '.join(faults[:_NAMED])}. "
            "Take that tag out of the variable that sets it, or ask the template's publisher."
        )


class _Tags(NamedTuple):
    # The resource's tags, as the object's cloud spells them.
    wanted: dict[str, str]
    known: dict[str, Json]
    # Those whose value only the apply will tell.
    pending: Collection[str]


def _tags_of(resource: ResourceChange, tags: dict[str, str]) -> _Tags | None:
    """None if the object has no tags, or if nothing is known of them yet."""
    after = resource["change"].get("after") or {}
    unknown = resource["change"].get("after_unknown") or {}
    plane = plane_of(resource["provider_name"])
    if plane in ("custom", "kubernetes"):
        return None
    if plane == "google":
        names = ["terraform_labels"]
        tags = google_labels(tags)
    else:
        names = ["tags_all", "tags", *(["tag"] if plane == "aws" else [])]
    name = next((name for name in names if name in after or name in unknown), None)
    if name is None or unknown.get(name) is True:
        return None
    found = after.get(name) or {}
    if isinstance(found, list):
        found = {one["key"]: one.get("value") for one in found if isinstance(one, dict) and one.get("key")}
    return _Tags(tags, found, unknown.get(name) or {})


def _misses(resource: ResourceChange, tags: dict[str, str]) -> bool:
    found = _tags_of(resource, tags)
    return found is not None and any(
        found.known.get(key) != value and key not in found.pending for key, value in found.wanted.items()
    )
