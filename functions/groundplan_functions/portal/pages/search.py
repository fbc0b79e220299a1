"""One search for resources, templates, objects, runs and pages."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from groundplan.domain.blueprints.blueprint import BLUEPRINTS
from groundplan.domain.identity.principals import Caller
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.search import has_words, typed_words, words_of
from groundplan.domain.templates.template import TEMPLATES
from groundplan.services import access
from groundplan.services.platform import platform
from groundplan.services.resources import inventory, lists
from groundplan.services.runs import lists as run_lists
from groundplan.services.runs import queries as runs
from groundplan.wire.graph import ObjectFilter
from groundplan.wire.resources import ResourceFilter
from groundplan.wire.runs import RunFilter
from groundplan_functions.portal import lookups, navigation, wording
from groundplan_functions.portal.rendering import render
from groundplan_functions.portal.routing import Pages
from groundplan_functions.portal.web import Reply, Request, address

pages = Pages()

_SHOWN = 5
_RESOURCES_SHOWN = 7
_READ = 50
_TEMPLATES = 1000


class Result(NamedTuple):
    title: str
    href: str
    note: str = ""


@pages.get("/search")
def search(request: Request) -> Reply:
    caller, text = request.caller, request.query["q"].strip()[:2048]
    access.require_member(platform(), caller)
    groups: dict[str, list[Result]] = {}
    if text:
        resources, first = _resources(caller, text)
        groups = {
            "Resources": resources,
            "Templates": list(islice(_templates(text), _SHOWN)),
            "Pages": list(islice(_pages(request, text), _SHOWN)),
            "Objects": list(_objects(caller, text)),
            "Runs": list(_runs(caller, text, first)),
        }
    return render(
        request, "search.html", text=text, groups={name: found for name, found in groups.items() if found}
    )


def _resources(caller: Caller, text: str) -> tuple[list[Result], str | None]:
    """Also the id of the best match. One with that very name or path comes first."""
    wanted = (
        ResourceFilter(tag=text) if re.fullmatch(r"[^:=]+[:=][^:]+", text) else ResourceFilter(search=text)
    )
    page = lists.select(platform(), caller, wanted, _READ, None)
    matches = page.items or _by_words_of_the_path(caller, text)
    # A shorter name has less that was not asked for.
    ranked = sorted(matches, key=lambda each: (len(each.resource.name), each.path))
    found = list(
        {each.resource.id: each for each in (*lookups.typed_resource(caller, text), *ranked)}.values()
    )
    results = [
        Result(
            each.resource.name, f"/resources/{each.resource.id}", f"{each.resource.template} · {each.path}"
        )
        for each in found[:_RESOURCES_SHOWN]
    ]
    if page.next or len(page.items) > _RESOURCES_SHOWN:
        results.append(Result("All resources that match", address("/resources", wanted.model_dump())))
    return results, found[0].resource.id if found else None


def _by_words_of_the_path(caller: Caller, text: str) -> list[Lineage]:
    """For `billing prod`: one word is of the name, and the others may be an ancestor's."""
    words = typed_words(text)
    candidates = (
        each
        for word in (words if 1 < len(words) <= 4 else ())
        for each in lists.select(platform(), caller, ResourceFilter(search=word), _READ, None).items
    )
    return [each for each in candidates if has_words(each.resource.words | words_of([each.path]), text)]


def _templates(text: str) -> Iterator[Result]:
    for name in platform().store.ids(TEMPLATES, _TEMPLATES):
        if has_words(words_of([name]), text):
            yield Result(name, f"/catalogue/{name}")
    for name in platform().store.ids(BLUEPRINTS, _TEMPLATES):
        if has_words(words_of([name]), text):
            yield Result(name, f"/blueprints/{name}", "blueprint")


def _pages(request: Request, text: str) -> Iterator[Result]:
    links = chain(
        navigation.MAIN_MENU, navigation.FURTHER_PAGES, *navigation.admin_sections(request).values()
    )
    return (Result(each.label, each.href) for each in links if has_words(words_of([each.label]), text))


def _objects(caller: Caller, text: str) -> Iterator[Result]:
    for one in inventory.page(platform(), caller, ObjectFilter(id=text), _SHOWN, None).items:
        yield Result(one.address, address("/objects", q=text), one.resource_path)
    types = inventory.types(platform(), caller, text)[:3]
    if (
        not types
        and "_" in text
        and inventory.page(platform(), caller, ObjectFilter(type=text), 1, None).items
    ):
        types = [text]
    yield from (Result(type, address("/objects", q=type), "all objects of this type") for type in types)


def _runs(caller: Caller, text: str, resource: str | None) -> Iterator[Result]:
    """The one with this id, or else the latest of the best match."""
    found = list(runs.read_many(platform(), caller, [text]).values()) if text.startswith("run_") else []
    if resource:
        found += run_lists.page(
            platform(), caller, RunFilter(ancestor=resource, read_only=False), 3, None
        ).items
    for run in found:
        title = f"{wording.words(run.action)} {run.resource_path}"
        yield Result(title, f"/runs/{run.id}", f"{wording.words(run.status)} · by {run.requester}")
