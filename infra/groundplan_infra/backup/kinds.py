"""Records of any kind, also of one that is added later."""

from collections.abc import Iterator
from functools import cache
from importlib import import_module
from pkgutil import walk_packages

from pydantic import BaseModel, ValidationError

from groundplan.domain.base.errors import Conflict
from groundplan.domain.base.formats import ITEM, Document
from groundplan.domain.base.records import Record
from groundplan.domain.base.values import Sealed
from groundplan_infra.backup.archive import Carried


@cache
def kinds() -> dict[str, type[Record]]:
    for package in map(import_module, ("groundplan.domain", "groundplan.services")):
        for module in walk_packages(package.__path__, f"{package.__name__}."):
            import_module(module.name)
    found, waiting = {}, Record.__subclasses__()
    for cls in waiting:
        waiting += cls.__subclasses__()
        if "KIND" in vars(cls) and cls.__module__.startswith("groundplan"):
            found[cls.KIND] = cls
    return found


def record_of(carried: Carried) -> Record:
    """Upgrades `carried` in place."""
    ITEM.upgrade(Document(carried.kind, carried.fields), carried.format)
    carried.format = ITEM.current
    try:
        return kinds()[carried.kind].model_validate(carried.fields)
    except (KeyError, ValidationError):
        raise Conflict(
            f"This release cannot read the {carried.kind} {carried.fields.get('id')}. "
            "Use the release that the data comes from, or a later one.",
            code="newer_format",
        ) from None


def sealed_in(value: object) -> Iterator[Sealed]:
    """Goes by type, since a user's own value may look like one."""
    if isinstance(value, Sealed):
        yield value
    elif isinstance(value, BaseModel):
        yield from sealed_in(vars(value))
    elif isinstance(value, dict | list | tuple):
        for each in value.values() if isinstance(value, dict) else value:
            yield from sealed_in(each)
