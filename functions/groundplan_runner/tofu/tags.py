"""Puts a resource's tags on its objects without a change to the module, and finds those that miss them."""

import re
from collections.abc import Collection
from pathlib import Path

from groundplan.domain.base.model import Json
from groundplan.domain.graph.objects import plane_of
from groundplan.wire.jobs import RunTask
from groundplan_runner.tofu.plan_json import PlanJson, ResourceChange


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


def _misses(resource: ResourceChange, tags: dict[str, str]) -> bool:
    after = resource["change"].get("after") or {}
    unknown = resource["change"].get("after_unknown") or {}
    plane = plane_of(resource["provider_name"])
    if plane in ("custom", "kubernetes"):
        return False
    if plane == "google":
        names = ["terraform_labels"]
        tags = google_labels(tags)
    else:
        names = ["tags_all", "tags", *(["tag"] if plane == "aws" else [])]
    name = next((name for name in names if name in after or name in unknown), None)
    if name is None or unknown.get(name) is True:
        return False
    found = after.get(name) or {}
    if isinstance(found, list):
        found = {one.get("key"): one.get("value") for one in found if isinstance(one, dict)}
    pending = unknown.get(name) or {}
    return any(found.get(key) != value and key not in pending for key, value in tags.items())
