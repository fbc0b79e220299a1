"""Tags and configs that an ancestor has locked, so that nothing below it can override them."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from groundplan.domain.base.errors import FieldError
from groundplan.domain.base.model import Json
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.resource import Resource
from groundplan.domain.resources.settings import (
    TAGS_VARIABLE,
    DependencyConfig,
    DependencyTag,
    Settings,
    Snapshot,
)

T = TypeVar("T", DependencyTag, DependencyConfig)
Locks = dict[str, list[tuple[Resource, T]]]


def tag_key(name: str) -> str:
    """Azure and IAM ignore the case of a tag's name, and Google's labels are lower case."""
    return name.lower()


def locked_tags(lineage: Lineage) -> Locks[DependencyTag]:
    """By `tag_key`."""
    return _highest(lineage, lambda settings: settings.dependency_tags, tag_key)


def locked_configs(lineage: Lineage) -> Locks[DependencyConfig]:
    return _highest(lineage, lambda settings: settings.dependency_configs, str)


def _highest(
    lineage: Lineage, items_of: Callable[[Settings], Iterable[T]], key: Callable[[str], str]
) -> Locks[T]:
    """A lock that stands below another of the same name does not count."""
    found: Locks[T] = {}
    for ancestor in lineage.ancestors:
        for item in items_of(ancestor.settings):
            if item.locked:
                found.setdefault(key(item.name), []).append((ancestor, item))
    return {
        name: [
            (holder, item)
            for holder, item in locks
            if not any(other.id in holder.ancestors for other, _ in locks)
        ]
        for name, locks in found.items()
    }


def overlaid(tags: dict[str, Json], locked: dict[str, Json]) -> dict[str, Json]:
    """The locked tags take the place of their namesakes, in any letter case."""
    taken = set(map(tag_key, locked))
    return {name: value for name, value in tags.items() if tag_key(name) not in taken} | locked


def without_overrides(tags: dict[str, Json], snapshot: Snapshot) -> dict[str, Json]:
    """For a secret variable `tags`, whose keys are known only once it is decrypted for a task."""
    given = set(map(tag_key, tags))
    return overlaid(
        tags, {name: snapshot.tags[name] for name in snapshot.locked_tags if tag_key(name) in given}
    )


def overriding(lineage: Lineage, settings: Settings) -> Iterator[tuple[FieldError, Json]]:
    """Each setting that a lock makes void, and what it holds. One that agrees with its lock is not void."""
    yield from _overriding_tags(lineage, settings)
    version = lineage.version(settings.version) if settings.version else None
    for name, ((holder, lock), *_) in locked_configs(lineage).items():
        for config in settings.dependency_configs:
            if config.name == name and (lock.from_output or config.value != lock.value):
                yield _refusal(f"dependency_configs.{name}", holder, f"config {name}"), config.model_dump()
        if version is None or name not in version.variables or not version.variables[name].is_settable:
            continue
        locked = holder.outputs.get(lock.from_output) if lock.from_output else None
        value = settings.variables.get(name)
        if value and not value.secret and value.plain == (locked.plain if locked else lock.value):
            continue
        if own := settings.own_setting(name):
            field, held = own
            yield _refusal(field, holder, f"config {name}"), held


def _overriding_tags(lineage: Lineage, settings: Settings) -> Iterator[tuple[FieldError, Json]]:
    locks = locked_tags(lineage)
    given = [(f"dependency_tags.{tag.name}", tag.name, tag.value) for tag in settings.dependency_tags]
    variable = settings.variables.get(TAGS_VARIABLE)
    if variable and isinstance(variable.plain, dict):
        given += [(f"variables.{TAGS_VARIABLE}", name, value) for name, value in variable.plain.items()]
    for field, name, value in given:
        if tag_key(name) in locks:
            (holder, lock), *_ = locks[tag_key(name)]
            if (name, value) != (lock.name, lock.value):
                yield _refusal(field, holder, f"tag {lock.name}"), [name, value]


def _refusal(field: str, holder: Resource, what: str) -> FieldError:
    return FieldError(
        field=field,
        message=f"{holder.title} has locked the {what}, so nothing below it can set another value.",
    )
