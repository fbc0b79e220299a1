"""Finds out what the cluster holds of the Spec and of the inventory, before anything is planned."""

from dataclasses import dataclass, field

from groundplan.domain.base.model import Json
from groundplan.domain.specs import SpecResource
from groundplan.domain.specs.model import Place
from groundplan_runner.context import JobContext, TaskFailed
from groundplan_runner.kubernetes.manifests import is_owned
from groundplan_runner.kubernetes.model import Entry, Holdings
from groundplan_runner.kubernetes.objects import Objects


@dataclass
class Survey:
    """Both lists are in the order of creation."""

    wanted: list[tuple[SpecResource, Entry]] = field(default_factory=list)
    # This resource's objects that the Spec no longer has.
    unwanted: list[Entry] = field(default_factory=list)
    live: dict[Place, dict[str, Json]] = field(default_factory=dict)
    owned: set[Place] = field(default_factory=set)


def survey_cluster(
    job: JobContext, objects: Objects, resources: list[SpecResource], held: Holdings
) -> Survey:
    found = Survey()
    scopes = {one.defines: one.attributes["spec"].get("scope") for one in resources if one.defines}
    entries: dict[Place, Entry] = {}
    for resource in resources:
        entry = _entry(objects, resource, scopes.get(resource.place[:2]))
        if entries.setdefault(entry.place, entry) is not entry:
            raise TaskFailed(f"{entry.id} and {entries[entry.place].id} are the same object. Keep one.")
        found.wanted.append((resource, entry))
    listed = {entry.place: entry for entry in held.entries}
    for place, entry in (listed | entries).items():
        job.check_cancelled()
        if live := objects.read(entry):
            found.live[place] = live
            if is_owned(live, held.owners, listed=place in listed):
                found.owned.add(place)
    found.unwanted = [one for one in held.entries if one.place in found.owned and one.place not in entries]
    if held.entries and held.server != objects.server and not found.owned & listed.keys():
        raise TaskFailed(
            f"The resource's objects were made in the cluster at {held.server}, and none of them is in "
            f"the one at {objects.server}. Go back to the first and destroy them; or, if it is gone, forget "
            f"them in a repair: {', '.join(one.id for one in held.entries[:100])}"
        )
    return found


def _entry(objects: Objects, resource: SpecResource, scope: Json) -> Entry:
    place = resource.place
    api_version = resource.attributes["apiVersion"]
    kind = objects.any_version_of(api_version, place.kind)
    namespaced = kind.namespaced if kind else scope != "Cluster"
    return Entry(
        id=resource.id,
        api_version=api_version,
        kind=place.kind,
        namespace=(place.namespace or "default") if namespaced else "",
        name=place.name,
        needs=resource.needs,
        timeout=resource.ready_timeout,
    )
