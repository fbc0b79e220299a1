"""What requests cost the table, as it grows."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from bench.estate import Estate
from bench.figures import Figure
from support.api import Api, unique
from support.platform import LocalPlatform

PAGE = 10
SMALL, LARGE, HUGE = 1_000, 10_000, 100_000
FLAT = 1.2
CALLERS = {
    "admin": "an admin",
    "member": "a reader of one team of 100",
    "visitor": "a reader of 1% at each size",
}


class Cost(NamedTuple):
    round_trips: int
    items: int
    shown: int
    next: str | None


def cost(api: Api, method: str, path: str, body: Any = None, **query: Any) -> Cost:
    reply = api.send(method, path, body, **query)
    assert reply.is_success, reply.text
    counts = (int(reply.headers[f"x-groundplan-{name}"]) for name in ("round-trips", "items-read"))
    page = reply.json()
    return Cost(*counts, len(page.get("items", [None])), page.get("next"))


def _pages(estate: Estate, own: str) -> Iterator[tuple[str, str, dict[str, str]]]:
    filters = {
        "template": {"template": estate.template},
        "version": {"template": estate.template, "version": "1"},
        "state": {"state": "provision"},
        "status": {"status": "error"},
        "stale": {"stale": "true"},
        "not stale": {"stale": "false"},
        "drifted": {"drifted": "true"},
        "label": {"label": "tier-3"},
        "label and status": {"label": "tier-3", "status": "done"},
        "parent": {"parent": estate.members_team},
        "no parent": {"parent": "none"},
        "ancestor": {"ancestor": estate.chain[0]["id"]},
        "name": {"q": "service"},
        "words": {"search": "TIER serv"},
        "tag": {"tag": "owner:platform"},
        "object type": {"object_type": "terraform_data"},
    }
    yield "resources", "resources", {}
    yield from ((f"resources by {name}", "resources", query) for name, query in filters.items())
    yield "waiting runs", "runs", {}
    yield "runs", "runs", {"status": "any"}
    yield "runs by status", "runs", {"status": "done"}
    yield "runs by ancestor", "runs", {"ancestor": estate.members_team}
    yield "runs by requester", "runs", {"requester": "admin"}
    yield "objects by type", "objects", {"type": "terraform_data"}
    yield "a resource's runs", f"resources/{own}/runs", {}
    yield "a resource's revisions", f"resources/{own}/revisions", {}
    yield "audit", "audit", {"order": "desc"}
    yield "audit by actor", "audit", {"order": "desc", "actor": "admin"}
    yield "audit by type", "audit", {"order": "desc", "type": "resource.created"}
    yield "audit by resource", "audit", {"resource": own}


def survey(estate: Estate) -> dict[str, dict[str, Cost]]:
    """By caller and request."""
    own, found = estate.visited[estate.teams.index(estate.members_team)], {}
    for name, api in zip(CALLERS, (estate.api, estate.member, estate.visitor), strict=True):
        found[name] = {"get": cost(api, "GET", f"resources/{own}")} | {
            what: cost(api, "GET", path, limit=PAGE, **query) for what, path, query in _pages(estate, own)
        }
    for name, api in (("admin", estate.api), ("member", estate.member)):
        new = {"name": unique("r"), "template": estate.template, "parents": [estate.members_team]}
        found[name]["create"] = cost(api, "POST", "resources", new)
    return found


def _worst(size: int, caller: str, small: dict[str, Cost], large: dict[str, Cost]) -> Figure:
    what = max(small, key=lambda what: large[what].items / small[what].items)
    before, after = small[what].shown, large[what].shown
    note = f"The worst of {len(small)} requests: {what}"
    note += f", which shows {after} results instead of {before}." if after != before else "."
    note += f" None reads more than {max(each.items for each in large.values())}"
    cut_short = sum(bool(each.next) and each.shown < PAGE for each in large.values())
    return Figure(
        measure=f"Items read at {size:,} resources by {CALLERS[caller]}",
        unit="items",
        measured=large[what].items,
        target=FLAT,
        against="the same at 1,000",
        baseline=small[what].items,
        note=note + (f", and {cut_short} end with a short or empty page." if cut_short else "."),
    )


def _to_newest_events(api: Api) -> int:
    """Through as many short pages as it takes."""
    pages = [cost(api, "GET", "audit", order="desc", limit=PAGE)]
    while pages[-1].next and sum(each.shown for each in pages) < PAGE:
        pages.append(cost(api, "GET", "audit", order="desc", limit=PAGE, cursor=pages[-1].next))
    return sum(each.items for each in pages)


def _growth(estate: Estate, size: int) -> Iterator[Figure]:
    estate.grow(SMALL)
    near, small = _to_newest_events(estate.member), survey(estate)
    estate.grow(size)
    far = _to_newest_events(estate.member) if size == LARGE else None
    large = survey(estate)
    yield from (_worst(size, caller, small[caller], large[caller]) for caller in CALLERS)
    if far:
        yield Figure(
            measure="Items read for one team's ten newest events",
            unit="items",
            measured=far,
            target=FLAT,
            against="the same at 1,000",
            baseline=near,
            note="At 10,000 resources, with the other teams' events all newer.",
        )


def reads(folder: Path) -> Iterator[Figure]:
    with LocalPlatform(folder / "data") as platform:
        estate = Estate(Api(platform))
        reader = estate.api.person("read", estate.chain[0])
        trips = cost(reader, "GET", f"resources/{estate.service['id']}").round_trips
        measure = "Round trips to read a resource five levels deep, with authorization"
        yield Figure(measure=measure, unit="trips", measured=trips, target=4)
        yield from _growth(estate, LARGE)


def long_reads(folder: Path) -> Iterator[Figure]:
    with LocalPlatform(folder / "data") as platform:
        yield from _growth(Estate(Api(platform)), HUGE)
