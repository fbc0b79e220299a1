"""Many resources, quickly: copies of a real one, encoded by the store and put straight into its table."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from datetime import timedelta
from typing import Any, TypeVar

from groundplan.adapters.artifacts import Artifacts
from groundplan.adapters.store import items
from groundplan.domain.base.ids import new_id, now
from groundplan.domain.base.records import Record
from groundplan.domain.events.event import Event
from groundplan.domain.identity.roles import principal_subject
from groundplan.domain.resources.parts import ActiveRun
from groundplan.domain.resources.resource import Resource
from groundplan.domain.runs.run import Run
from support.api import Api

R = TypeVar("R", bound=Record)

TEAM = 100
WAITING_RUNS = 100
MIXED = ("done", "stale", "drifted", "error", "waiting", "ready", "done", "done", "done", "done")
TAG = {"name": "owner", "value": "platform", "inherited_by_children": True}
# No key here holds a character that JSON escapes.
_POINTER = json.dumps(items.key("%s", "%s") | {"ref": {"S": "%s"}, "format": {"N": str(items.FORMAT)}})
# Not the first team, whose resources every list would reach at once.
_MEMBERS_TEAM = 4


class Estate:
    """An organization of accounts, each with 10 environments of 10 teams of 99 services."""

    def __init__(self, api: Api) -> None:
        self.api, self.size = api, 0
        self._table = api.platform.environment["GROUNDPLAN_TABLE"]
        self._artifacts = Artifacts(api.platform.environment["GROUNDPLAN_ARTIFACT_BUCKET"])
        self.chain = [api.create(api.template(None), dependency_tags=[TAG])]
        for _ in range(3):
            self.chain.append(api.create(api.template(None, [self.chain[-1]["template"]]), self.chain[-1]))
        self.template = api.template(parents=[self.chain[-1]["template"]])
        self.service = api.provisioned(self.template, self.chain[-1])
        # One may read a single team, however many there are. The other may read one service of every team.
        self.member, self.visitor = api.person(), api.person()
        self.teams: list[str] = []
        self.services: dict[str, list[str]] = {kind: [] for kind in MIXED}
        self.visited: list[str] = []
        self._latest = [self._read(Resource, each["id"]) for each in self.chain]
        # Those that have gained a child, and must be written again.
        self._parents: dict[str, Resource] = {}
        self._service = self._read(Resource, self.service["id"])
        self._run = self._read(Run, self.service["last_run"])
        history = api.all("audit", resource=self.service["id"], order="asc")
        self._events = [self._read(Event, event["id"]) for event in history]

    @property
    def members_team(self) -> str:
        return self.teams[_MEMBERS_TEAM]

    def grow(self, size: int, kinds: Sequence[str] = MIXED, history: bool = False) -> None:
        """With `history`, each service has a run and all its events. Without, it has its first event."""
        self._latest = [self._read(Resource, each.id) for each in self._latest]
        with closing(self._connect()) as database:
            while self.size < size:
                records: list[Record] = []
                end = min(size, self.size + 20 * TEAM)
                while self.size < end:
                    records += self._next_team(kinds, history)
                    self.size += TEAM
                rows = {row for record in (*records, *self._parents.values()) for row in self._rows(record)}
                self._parents = {}
                with database:
                    database.executemany("REPLACE INTO items VALUES (?, ?, ?, ?, NULL, ?)", sorted(rows))

    def _next_team(self, kinds: Sequence[str], history: bool) -> Iterator[Record]:
        number = len(self.teams)
        for level, teams_in_one in ((1, 100), (2, 10)):
            if number and number % teams_in_one == 0:
                yield self._branch(level, f"branch-{number}")
        team = self._branch(3, f"team-{number}")
        if number == _MEMBERS_TEAM:
            team.grants = team.grants | {principal_subject(self.member.name): "owner"}
        self.teams.append(team.id)
        yield team
        for place in range(1, TEAM):
            kind = kinds[place % len(kinds)]
            if kind == "waiting" and len(self.services[kind]) >= WAITING_RUNS:
                kind = "done"
            service = self._copy(team, self.size + place, kind)
            if place == 10 + number % 10:
                service.grants = service.grants | {principal_subject(self.visitor.name): "write"}
                self.visited.append(service.id)
            self.services[kind].append(service.id)
            if history or kind in ("waiting", "error"):
                yield self._run_of(service, kind)
            yield from (service, service.as_revision("created", service.creator))
            for event in self._events[: None if history else 1]:
                own = {"id": new_id("evt"), "time": now(), "resource": service.id}
                yield event.model_copy(update=own | {"ancestors": list(service.ancestors)})

    def _branch(self, level: int, name: str) -> Resource:
        own = {"name": name, "stack": name, "grants": self._latest[0].grants}
        own |= {"child_count": 0, "some_children": [], **self._below(self._latest[level - 1])}
        self._latest[level] = self._latest[level].model_copy(update=own)
        return self._latest[level]

    def _below(self, parent: Resource) -> dict[str, Any]:
        parent.add_child(id := new_id("res"))
        self._parents[parent.id] = parent
        ancestors = {parent.id: 1} | {each: distance + 1 for each, distance in parent.ancestors.items()}
        return {"id": id, "parents": [parent.id], "ancestors": ancestors}

    def _copy(self, team: Resource, number: int, kind: str) -> Resource:
        place, name, model = self._below(team), f"service-{number:06d}", self._service
        id = place["id"]
        fields: dict[str, Any] = {
            **place,
            "name": name,
            "stack": name,
            "settings": model.settings.model_copy(update={"labels": [f"tier-{number % 7}"]}),
            "storage_path": model.storage_path and model.storage_path.replace(model.id, id),
            "state_files": {name: file.replace(model.id, id) for name, file in model.state_files.items()},
        }
        differences: dict[str, dict[str, Any]] = {
            "stale": {"stale": True, "used": model.used.model_copy(update={"tags": {"Earlier": "value"}})},
            "drifted": {"drifted": True},
            "error": {"status": "error"},
            "ready": {"state": "provision", "status": "ready", "used": None, "has_objects": False},
        }
        return model.model_copy(update=fields | differences.get(kind, {}))

    def _run_of(self, service: Resource, kind: str) -> Run:
        run = self._run.model_copy(update={"id": new_id("run"), "resource": service.id, "cleaned": True})
        run.ancestors = list(service.ancestors)
        run.created_at = now()
        run.steps = [step.model_copy(update={"at": run.created_at}) for step in run.steps]
        service.last_run = run.id
        if kind == "waiting":
            run.status, run.votes, run.expires_at = "approval_pending", [], now() + timedelta(days=7)
            service.status, service.run = "approval_pending", ActiveRun(id=run.id, action=run.action)
        return run

    def _rows(self, record: Record) -> Iterator[tuple[str, str, str, int, str]]:
        item, stored = items.encode(record, self._artifacts)
        body = json.dumps(item)
        yield self._table, item["pk"]["S"], item["sk"]["S"], len(body), body
        for pk, sk in (*stored.entries, *((claim, "-") for claim in stored.claims)):
            body = _POINTER % (pk, sk, record.id)
            yield self._table, pk, sk, len(body), body

    def _read(self, cls: type[R], id: str) -> R:
        reply = self.api.platform.aws("dynamodb").get_item(
            TableName=self._table, Key=items.record_key(cls.KIND, id)
        )
        return items.decode(cls, reply["Item"], self._artifacts)

    def _connect(self) -> sqlite3.Connection:
        database = sqlite3.connect(self.api.platform.data / "platform.sqlite", timeout=120)
        database.executescript("PRAGMA synchronous = OFF; PRAGMA cache_size = -400000")
        return database
