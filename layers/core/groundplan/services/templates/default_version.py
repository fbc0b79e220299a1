"""Which version a resource gets when nobody names one."""

from groundplan.adapters.store import NEWEST_FIRST
from groundplan.domain.templates.labels import by_preference
from groundplan.domain.templates.template import VERSIONS, Template, Version, version_id
from groundplan.services.platform import Platform

_MOST_LABELS = 10_000
_LARGEST_READ = 64


def labels(platform: Platform, template: str) -> list[str]:
    """Newest first, without reading a version."""
    ids = platform.store.ids(VERSIONS.of(template), _MOST_LABELS, NEWEST_FIRST)
    return [id.partition("/")[2] for id in ids]


def of(platform: Platform, template: Template) -> Version | None:
    """The one that the template names, else the highest semantic version, else the newest.

    Versions are large, so the order is worked out from the labels, and usually only one version is read.
    """
    if template.default_version and (named := _first_usable(platform, template, [template.default_version])):
        return named
    return _first_usable(platform, template, by_preference(labels(platform, template.id)))


def _first_usable(platform: Platform, template: Template, candidates: list[str]) -> Version | None:
    ids, size = [version_id(template.id, label) for label in candidates], 1
    while ids:
        found = platform.store.many(Version, ids[:size])
        for id in ids[:size]:
            if id in found and found[id].may_be_default:
                return found[id]
        ids, size = ids[size:], min(size * 4, _LARGEST_READ)
    return None
