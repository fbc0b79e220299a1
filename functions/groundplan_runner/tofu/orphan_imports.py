"""Decides whether an orphan's id has led to the very object that an apply made.

tofu reports an object by its `id`, which a provider need not accept as an import id, or may take to mean
something else. So what an import found is compared with what the module would create at that address.
"""

from groundplan.domain.base.model import Json
from groundplan_runner.tofu.plan_json import ResourceChange, ValueChange
from groundplan_runner.tofu.redaction import child, has_mark

# Their objects exist only in the state. An import looks nothing up, but builds an object from the id.
STATE_ONLY_PROVIDERS = {"null", "random", "terraform", "time", "tls"}
# What providers give as the id of every object of a type.
PLACEHOLDER_IDS = {"none", "-"}
# An import looks where the provider is configured to, and a block may place its object elsewhere.
_PLACES = {"region", "location", "zone", "project", "namespace", "resource_group_name", "catalog_id"}


def mismatch(id: str, imported: ResourceChange, creation: ValueChange) -> str | None:
    """Why the imported object is not the orphan. `creation` is the plan for its address without the import.

    The reason names attributes and never their values, which may be secret.
    """
    change = imported["change"]
    found = change.get("before") or {}
    if id in PLACEHOLDER_IDS:
        return "every object of its type has that id"
    if not _is_known_as(found, id):
        return "the import found an object with another id"
    for name, value in found.items():
        if value == id and child(change.get("before_sensitive"), name) is True:
            return f"the import would make the id its secret `{name}`"
    if imported["provider_name"].rpartition("/")[2] in STATE_ONLY_PROVIDERS:
        lost = _not_restored(change, creation)
        return f"the import cannot restore its {_listed(lost)}" if lost else None
    other = _contradicted(id, change, creation)
    return f"the import found an object with another {_listed(other)}" if other else None


def _is_known_as(found: dict[str, Json], id: str) -> bool:
    """Azure returns one id in varying letter case. An object without an `id` is reported by its name."""
    tags = found.get("tags")
    names = [found.get("id") or found.get("name"), child(tags, "name"), child(tags, "Name")]
    return id.lower() == str(next(filter(None, names), "")).lower()


def _not_restored(change: ValueChange, creation: ValueChange) -> list[str]:
    """The attributes that the import got wrong and the plan leaves so, as `ignore_changes` makes it do."""
    if "create" in change["actions"]:
        return []
    lost = []
    for name, value in (change.get("after") or {}).items():
        if has_mark(child(change.get("after_unknown"), name)):
            continue
        if has_mark(child(creation.get("after_unknown"), name)):
            is_lost = value is None
        else:
            is_lost = value != child(creation.get("after"), name)
        if is_lost:
            lost.append(name)
    return lost


def _contradicted(id: str, change: ValueChange, creation: ValueChange) -> list[str]:
    """The attributes that show the object to be another. An import leaves empty what it cannot read."""
    wanted = creation.get("after") or {}
    fixed = set(_PLACES)
    # An id that the cloud chose is unique. A name that the module chose may be another object's too.
    if id in wanted.values():
        fixed |= {str(path[0]) for path in change.get("replace_paths", [])}
    return [
        name
        for name, value in change["before"].items()
        if name in fixed
        and value
        and wanted.get(name)
        and not has_mark(child(creation.get("after_unknown"), name))
        and _plain(value) != _plain(wanted[name])
    ]


def _plain(value: Json) -> Json:
    """Azure takes "West Europe" and returns "westeurope"."""
    return value.lower().replace(" ", "") if isinstance(value, str) else value


def _listed(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in sorted(names))
