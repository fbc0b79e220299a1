"""A resource: one instance of a template."""

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta

from pydantic import Field

from groundplan.domain.base import limits
from groundplan.domain.base.errors import Conflict, FieldError, StaleRevision
from groundplan.domain.base.ids import digest, now, sortable
from groundplan.domain.base.records import Claim, Entry, Listing, Record
from groundplan.domain.base.values import Sealed, Value
from groundplan.domain.blueprints.instance import INSTANCES, INSTANCES_NAMED, PARTS, Instance
from groundplan.domain.costs.cost import MonthlyCost
from groundplan.domain.graph.objects import Orphan
from groundplan.domain.identity.roles import SYSTEM, Grants
from groundplan.domain.resources import search
from groundplan.domain.resources.authors import AuthorLog, latest_last
from groundplan.domain.resources.listings import (
    BY_INTEGRATION,
    BY_LABEL,
    BY_NAME,
    BY_OBJECT_TYPE,
    BY_STATE,
    BY_STATUS,
    BY_STORAGE,
    BY_TEMPLATE,
    BY_VERSION,
    BY_WORD,
    CHILDREN,
    DESCENDANTS,
    DRAFTED_BY,
    DRIFT_ROTA,
    DRIFTED,
    EXPIRING,
    GRANTED,
    GRANTED_BY_PLACE,
    GRANTED_PARENTS,
    GRANTED_ROOTS,
    HOLDING,
    HOLDING_REFERRERS,
    MOVING,
    MOVING_AT,
    REFERRERS,
    RESOURCES,
    ROOTS,
    STALE,
    TAGGED,
    TAGGED_PARENTS,
)
from groundplan.domain.resources.parts import (
    ActiveRun,
    BeforeApply,
    Draft,
    Expiry,
    Failure,
    LeftLock,
    Move,
    Predecessor,
    Standing,
)
from groundplan.domain.resources.revision import Revision, RevisionCause, revision_id
from groundplan.domain.resources.settings import DEFAULT_WORKSPACE, Origin, Settings, Snapshot
from groundplan.domain.resources.states import READ_ONLY, STATE_TRANSITIONS, State, Status
from groundplan.domain.runs.approval_rules import SubtreeApproval
from groundplan.domain.state.contents import Contents
from groundplan.domain.templates.template import Names

EXPIRY_WARNING = timedelta(hours=24)
# Under this name, `authors` has those who moved a resource.
PARENTS_SETTING = "parents"
# Every read below a parent pays for the ids that it keeps.
_KEPT_CHILDREN = 20


def state_claim(location: str) -> Claim:
    message = f"Another resource keeps its state in {location}. Choose another path or workspace."
    return Claim(f"state:{location}", _taken("state_path_taken", "storage_path", message))


def unique_claim(template: str, variable: str, value: str) -> str:
    return f"unique:{template}:{variable}:{value}"


def stack_claim(template: str, stack: str) -> str:
    return f"stack:{template}:{stack}"


class Resource(Record):
    KIND = "resource"

    name: str
    # How it claims its name: by its template's setting at the time when it was named.
    names: Names = "per_version"
    # The name in its objects' URNs: `name`, unless that could repeat another resource's URN.
    stack: str
    # The part of `stack` before its first colon, which it claims too. Older records have none.
    stack_root: str | None = None
    description: str = ""
    template: str
    abstract: bool = False
    parents: list[str] = []
    # The length of the shortest way up to each ancestor. It lags after a move above it: see `ancestry.py`.
    ancestors: dict[str, int] = {}
    concrete_ancestors: list[str] = []
    last_move: Move | None = None
    child_count: int = 0
    # Where these are all of them, a read need not ask the list of children.
    some_children: list[str] = []
    # If not, it is older than `REFERRERS`, and descendants may refer to it that are not in that list.
    lists_all_referrers: bool = False
    storage: str | None = None
    storage_path: str | None = None
    # The physical state file of each workspace that it has named. None is given up before the delete.
    state_files: dict[str, str] = {}
    # The workspace whose state file is the true one: that of the last apply, even a failed one.
    workspace: str = DEFAULT_WORKSPACE
    # The `lineage` of its state. None until it has one, or if it has not run since this field exists.
    state_lineage: str | None = None
    adopted: bool = False
    # By variable, the fingerprints of the secrets that came from its adoption's row, and not from an edit.
    secrets_from_row: dict[str, str] = {}
    # Of the root of a blueprint's instance, and for each other part the id of that root.
    blueprint: Instance | None = None
    part_of: str | None = None

    settings: Settings
    draft: Draft | None = None
    # Who changed `settings` since the last successful apply.
    editors: list[str] = []
    # Who changed its name, its settings and its outputs.
    authors: AuthorLog = Field(default_factory=AuthorLog)
    grants: Grants = {}
    approval: SubtreeApproval = Field(default_factory=SubtreeApproval)
    protected: bool = False
    expires_at: datetime | None = None
    # When the sweep next has something to do about the expiry.
    expiry_due_at: datetime | None = None
    expiry: Expiry = Field(default_factory=Expiry)

    state: State = "provision"
    status: Status = "ready"
    run: ActiveRun | None = None
    last_run: str | None = None
    # The last change that did not succeed. One that only planned a draft is kept apart, and goes with it.
    failure: Failure | None = None
    draft_failure: Failure | None = None
    # What the last apply was given, even a failed one: the state may hold objects made from it.
    used: Snapshot | None = None
    # Whether that apply failed, had targets or is under way. `last_success` then has the one before it.
    used_in_part: bool = False
    last_success: Snapshot | None = None
    # A state was restored that no known apply wrote, so `used` may not be what made its objects.
    used_is_guess: bool = False
    # The revisions that the last whole apply included, or those at its creation. Whoever changed something
    # after these is an author of its next run. None if the resource is older than this field.
    applied_revisions: dict[str, int] | None = None
    # For a `used` without revisions: `Snapshot.inherited` of the last whole and successful apply.
    settled: str | None = None
    applied_at: datetime | None = None
    has_objects: bool = False
    # The estimate of its last successful apply.
    cost: MonthlyCost | None = None
    # The task of the last apply that may have touched something; see `holdings.Apply`.
    objects_task: str | None = None
    # At least the types of the objects that it holds, in lower case. None if it is older than this field.
    object_types: list[str] | None = None
    orphans: list[Orphan] = []
    predecessors: dict[str, Predecessor] = {}
    # The task whose `errored.tfstate` is newer than the state file.
    rescued_task: str | None = None
    # Kept while its storage cannot be reached.
    left_lock: LeftLock | None = None
    outputs: dict[str, Value] = {}
    # By name, the fingerprints of the outputs of destroyed objects. The state keeps them until a whole apply.
    withdrawn_outputs: dict[str, str] = {}
    # By variable, the last value that it had in clear before it became a secret. Reads mask these.
    once_in_clear: dict[str, Sealed] = {}
    # The outputs that repeated such a value. Their earlier values may repeat the variable's earlier ones.
    outputs_once_in_clear: list[str] = []
    # By address, the ids of orphans that are secrets. Such an orphan's own `id` is a placeholder.
    secret_orphan_ids: dict[str, Sealed] = {}
    # For lists and events only, and a moment behind. A read computes it.
    stale: bool = False
    drifted: bool = False
    drift_checked_at: datetime | None = None

    revision: int = 1
    sequence: int = 0
    creator: str
    created_at: datetime = Field(default_factory=now)
    updated_at: datetime = Field(default_factory=now)
    # A deleted resource stays as a tombstone, so that its history keeps its readers.
    deleted: bool = False

    @property
    def title(self) -> str:
        return f"{self.template}/{self.name}"

    @property
    def kind(self) -> str:
        """Its template and version."""
        return f"{self.template} {self.settings.version or ''}".strip()

    @property
    def named_versions(self) -> set[str]:
        """Its version and its draft's. That of an abstract resource is empty."""
        return {self.settings.version or "", self.proposed.version or ""}

    @property
    def proposed(self) -> Settings:
        return self.draft.settings if self.draft else self.settings

    @property
    def applied(self) -> Snapshot | None:
        """The record of the last apply that was whole and succeeded, if there is one and it is known."""
        if self.used_in_part:
            return self.last_success
        if self.used and self.used.inherited and self.used.inherited != self.settled:
            return None
        return self.used

    @property
    def stages_edits(self) -> bool:
        return not self.abstract and (self.state == "provisioned" or self.draft is not None)

    @property
    def holds_infrastructure(self) -> bool:
        return not self.abstract and (self.has_objects or self.state in ("provisioned", "destroy"))

    @property
    def is_adopted_unapplied(self) -> bool:
        """Its state holds objects that no apply has told the platform of yet."""
        return self.adopted and self.applied_at is None and self.state != "destroyed"

    @property
    def state_place(self) -> tuple[str, str]:
        """Its storage, and its path in that."""
        assert self.storage and self.storage_path, "Only an abstract resource has no storage."
        return self.storage, self.storage_path

    @property
    def moving(self) -> bool:
        return self.last_move is not None and self.last_move.following

    @property
    def is_changing(self) -> bool:
        return self.run is not None and self.run.action not in READ_ONLY

    @property
    def is_going_away(self) -> bool:
        return self.run is not None and self.run.action in ("destroy", "recreate")

    @property
    def is_expiring(self) -> bool:
        return self.run is not None and self.run.action == "destroy" and SYSTEM in self.run.requesters

    @property
    def failed_run(self) -> str | None:
        """The run that gave it the status `error` or `rejected`, whatever dry runs and checks came after."""
        if self.status not in ("error", "rejected"):
            return None
        failure = self.draft_failure or self.failure
        return failure.run if failure else self.last_run

    def note_run(self, run: str) -> None:
        """A resource that was stored without its failure knows that run only as its last one."""
        if self.failed_run and not (self.failure or self.draft_failure):
            self.failure = Failure(run=self.failed_run, status=self.status)
        self.last_run = run

    def note_outcome(self, run: str, only_planned_draft: bool) -> None:
        """Call this once the run has given the resource its final status."""
        failure = None if self.status == "done" else Failure(run=run, status=self.status)
        if failure and only_planned_draft:
            self.draft_failure = failure
        else:
            self.failure = failure
            self.draft_failure = None

    def forget_draft_failure(self) -> None:
        """Once a draft is gone, the status is again what it was before that draft was planned."""
        if self.draft is None and self.draft_failure and not self.is_changing:
            self.draft_failure = None
            self.status = self.failure.status if self.failure else "done"

    def move_to(self, state: State) -> None:
        self.state = STATE_TRANSITIONS.check(self.state, state)

    def owns_state(self, state: Contents) -> bool:
        """Without a recorded lineage, any state may be its own, unless it never had one."""
        if self.state_lineage:
            return state.lineage == self.state_lineage or state.is_blank
        return bool(self.adopted or self.has_objects or self.objects_task) or state.is_blank

    def has_lost_state(self, state: Contents | None) -> bool:
        """Its file was deleted, or replaced by an empty one, while it held objects."""
        is_gone = self.state_lineage is not None and (state is None or state.lineage != self.state_lineage)
        return is_gone and (self.has_objects or self.is_adopted_unapplied)

    def note_state(self, state: Contents | None) -> None:
        """Records the lineage of a state that it owns. tofu may give an empty state a new one."""
        if state is None:
            self.state_lineage = None
        elif state.lineage != self.state_lineage:
            self.state_lineage = None if state.is_blank else state.lineage

    def standing(self) -> Standing:
        return Standing(**{name: getattr(self, name) for name in Standing.model_fields})

    def return_to(self, standing: Standing, state: Contents, author: str) -> None:
        """Follows a restore of its state. Its settings stay, so its next run applies them again."""
        sources = self.referred_ids
        self.note_state(state)
        self.rescued_task = None
        self.has_objects = standing.has_objects or any(orphan.awaits_import for orphan in self.orphans)
        self.set_outputs(standing.outputs, [author])
        self.withdrawn_outputs = standing.withdrawn_outputs
        self.cost = standing.cost
        self.used = standing.used
        self.used_in_part = standing.used_in_part
        self.used_is_guess = standing.used_is_guess
        self.last_success = standing.last_success
        self.settled = standing.settled
        # A reference that has ended since stays ended: its source may be gone, or refer to this one by now.
        for source in self.referred_ids - sources:
            self._keep_applied_values_of(source)
        if self.applied_revisions is not None:
            self.applied_revisions = standing.applied_revisions
        reached = standing.state
        if reached in ("provision", "destroy"):
            # The version is from an apply that stopped half-way, which a run must finish either way.
            reached = "provision" if self.state == "destroyed" else self.state
        if reached != self.state:
            self.move_to(reached)
            self.status = "ready" if reached == "provision" else "done"
            self.failure = None
            self.draft_failure = None
            self.drifted = False

    def next_sequence(self) -> int:
        """Numbers an event. The resource must then be stored with it, so that no number is used twice."""
        self.sequence += 1
        return self.sequence

    def begin_apply(self, snapshot: Snapshot) -> BeforeApply:
        """From here on objects may exist, whatever becomes of the runner."""
        before = BeforeApply(
            state=self.state,
            has_objects=self.has_objects,
            used=self.used,
            used_in_part=self.used_in_part,
            workspace=self.workspace,
        )
        self.last_success = self.applied
        self.used = snapshot
        self.used_in_part = True
        self.workspace = snapshot.workspace
        self.has_objects = True
        return before

    def undo_apply(self, before: BeforeApply) -> None:
        """For an apply that turned out to have touched nothing. Its run puts the state back as it ends."""
        self.has_objects = before.has_objects
        self.used = before.used
        self.workspace = before.workspace
        self.used_in_part = before.used_in_part
        if not self.used_in_part:
            self.last_success = None

    def take_as_applied(self, snapshot: Snapshot | None) -> None:
        """Notes that the state holds exactly what this record gives, or with None that it holds nothing."""
        self.used = snapshot
        self.used_in_part = False
        self.used_is_guess = False
        self.last_success = None
        self.settled = snapshot.inherited if snapshot else None

    def finish_create(self, snapshot: Snapshot) -> None:
        """Call this after the draft is merged. What an ancestor changed during the apply stays unapplied."""
        self.take_as_applied(snapshot)
        if snapshot.revisions is not None:
            self.applied_revisions = snapshot.revisions | {self.id: self.authors.revision}
        self.applied_at = now()
        self.editors = []

    def finish_destroy(self) -> None:
        self.take_as_applied(None)
        self.has_objects = False
        self.cost = None
        self.withdrawn_outputs = {}

    def change_settings(
        self, settings: Settings, changed: Iterable[str], author: str, *co_authors: str
    ) -> None:
        """Stages the settings if the resource is provisioned. `changed` names those that differ.

        Co-authors are requesters of the run that applies the change, but the draft is not theirs.
        """
        authors = [author, *co_authors]
        if not self.stages_edits:
            self.settings = settings
            self.editors = sorted({*authors, *self.editors})
            self.authors.record(dict.fromkeys(changed, authors))
        elif settings.fingerprint == self.settings.fingerprint:
            self.draft = None
        else:
            draft = self.draft or Draft(settings=settings)
            staged = {name: latest_last([*draft.authors.get(name, []), *authors]) for name in changed}
            self.draft = Draft(
                settings=settings, editors=sorted({author, *draft.editors}), authors=draft.authors | staged
            )

    def set_outputs(self, outputs: dict[str, Value], authors: list[str]) -> None:
        """`authors` are those whose change led to these outputs, and so to the runs that read them."""
        before = {name: value.fingerprint for name, value in self.outputs.items()}
        after = {name: value.fingerprint for name, value in outputs.items()}
        if changed := [name for name in before | after if before.get(name) != after.get(name)]:
            self.authors.record({f"outputs.{name}": authors for name in changed})
        self.outputs = outputs
        self.withdrawn_outputs = {
            name: fingerprint for name, fingerprint in self.withdrawn_outputs.items() if name not in outputs
        }

    def withdraw_outputs(self, names: Iterable[str]) -> None:
        """Call this before `set_outputs` drops them."""
        self.withdrawn_outputs |= {name: self.outputs[name].fingerprint for name in names}

    def without_withdrawn(self, outputs: dict[str, Value]) -> dict[str, Value]:
        """An apply that failed or had targets reports the old values of the outputs that it did not reach."""
        withdrawn = self.withdrawn_outputs
        return {name: value for name, value in outputs.items() if withdrawn.get(name) != value.fingerprint}

    def require_revision(self, revision: int | None) -> None:
        if revision not in (None, self.revision):
            raise StaleRevision(
                f"{self.title} is at revision {self.revision}, and you read {revision}. "
                "Read it again, then repeat your change."
            )

    def require_no_draft_of_others(self, name: str) -> None:
        others = [editor for editor in self.draft.editors if editor != name] if self.draft else []
        if others:
            raise Conflict(
                f"{self.title} has a draft by {', '.join(others)}, which this would apply. "
                "Have it applied or discarded first, or take it over with `take_draft` (--take-draft).",
                code="open_draft",
            )

    def merge_draft(self, author: str) -> Revision:
        assert self.draft is not None
        self.settings = self.draft.settings
        self.authors.record(self.draft.authors)
        self.draft = None
        return self.revise("merged", author)

    def delete(self) -> None:
        """Leaves a tombstone, without the values that were applied."""
        self.deleted = True
        self.outputs = {}
        self.take_as_applied(None)
        self.draft = None
        self.blueprint = None

    def secrets(self) -> list[Sealed]:
        values = [
            *self.settings.variables.values(),
            *self.proposed.variables.values(),
            *self.outputs.values(),
            *(self.blueprint.variables.values() if self.blueprint else ()),
        ]
        if self.used:
            values += [item.value for item in self.used.inputs.values()]
        sealed = [value.sealed for value in values if value.sealed]
        return [*sealed, *self.once_in_clear.values(), *self.secret_orphan_ids.values()]

    def note_move(self, move: Move, author: str) -> None:
        """Call this once it has its new parents. A move may overtake one that is still being followed."""
        if self.last_move and self.moving:
            move.left = sorted({*move.left, *self.last_move.left})
        move.following = self.child_count > 0
        self.last_move = move
        self.authors.record({PARENTS_SETTING: [author]})

    def add_child(self, id: str) -> None:
        self.child_count += 1
        self.some_children = sorted([*self.some_children, id])[:_KEPT_CHILDREN]

    def remove_child(self, id: str) -> None:
        self.child_count -= 1
        self.some_children = [each for each in self.some_children if each != id]

    def name_orphans(self, orphans: list[Orphan]) -> None:
        """Adds to the known orphans. The surest come first, since a read shows only the start of the list."""
        known = {(each.address, each.id): each for each in self.orphans}
        for orphan in orphans:
            known.setdefault((orphan.address, orphan.id), orphan).begun |= orphan.begun
        ordered = sorted(known.values(), key=lambda each: (each.id is None, not each.begun))
        self.orphans = ordered[: limits.OBJECTS]

    def expire_at(self, moment: datetime | None, author: str | None = None, *co_authors: str) -> None:
        self.expiry = Expiry(author=author, co_authors=list(co_authors))
        self.expires_at = moment
        self.expiry_due_at = moment - EXPIRY_WARNING if moment else None

    def revise(self, cause: RevisionCause, author: str) -> Revision:
        self.revision += 1
        self.updated_at = now()
        return self.as_revision(cause, author)

    def as_revision(self, cause: RevisionCause, author: str) -> Revision:
        return Revision(
            id=revision_id(self.id, self.revision),
            resource=self.id,
            number=self.revision,
            cause=cause,
            name=self.name,
            description=self.description,
            settings=self.proposed if cause == "staged" else self.settings,
            author=author,
        )

    @property
    def integration_names(self) -> set[str]:
        return {name for source in self._in_use() for name in source.integration_names}

    @property
    def referred_ids(self) -> set[str]:
        """The resources whose outputs its settings, its draft or its last apply refer to."""
        return {id for source in self._in_use() for id in source.referred_ids}

    def sever(self, source: str, author: str) -> list[str]:
        """Ends its references to that resource, and returns their variables. The applied values stay."""
        severed: set[str] = set()
        for settings in (self.settings, self.proposed):
            names = {name for name, each in settings.live_references.items() if each.resource == source}
            settings.severed_references = sorted({*settings.severed_references, *names})
            severed |= names
        severed |= self._keep_applied_values_of(source)
        self.authors.record({f"references.{name}": [author] for name in severed})
        return sorted(severed)

    def _keep_applied_values_of(self, source: str) -> set[str]:
        """The values that were applied from that resource's outputs become its own. Returns their names."""
        names = set()
        for record in filter(None, (self.used, self.last_success)):
            for name, item in record.inputs.items():
                if item.source.kind == "reference" and item.source.resource == source:
                    item.source = Origin(kind="own", resource=self.id)
                    names.add(name)
        return names

    def _in_use(self) -> list[Settings | Snapshot]:
        return [self.settings, self.proposed, *([self.used] if self.used else [])]

    @property
    def words(self) -> set[str]:
        return search.words_of([self.name, *self.settings.labels])

    def note_object_types(self, types: Iterable[str]) -> None:
        self.object_types = sorted({each.lower()[:200] for each in types})

    def entries(self) -> Iterator[Entry]:
        from_the_top = sorted(self.ancestors, key=lambda id: (-self.ancestors[id], id))
        place = "".join(f"{id}/" for id in (*from_the_top, self.id))
        yield from (Entry(GRANTED_BY_PLACE.of(subject), place) for subject in self.grants)
        if self.deleted:
            return
        yield Entry(BY_NAME, self.name.lower())
        yield from (Entry(BY_WORD, word[: search.WORD_CHARACTERS]) for word in self.words)
        if self.state == "provisioned" and not self.abstract:
            yield Entry(DRIFT_ROTA, digest(self.id)[:8])
        if self.expiry_due_at:
            yield Entry(EXPIRING, sortable(self.expiry_due_at))
        if self.blueprint:
            yield Entry(INSTANCES.of(self.blueprint.name), self.blueprint.version)
            yield Entry(INSTANCES_NAMED.of(self.blueprint.name, self.blueprint.instance))
        if self.part_of:
            yield Entry(PARTS.of(self.part_of))
        yield from map(Entry, self._listings())

    def _listings(self) -> Iterator[Listing]:
        yield from (RESOURCES, BY_TEMPLATE.of(self.template))
        yield from (BY_STATE.of(self.state), BY_STATUS.of(self.status))
        yield from map(BY_LABEL.of, self.settings.labels)
        yield from map(CHILDREN.of, self.parents) if self.parents else [ROOTS]
        yield from map(DESCENDANTS.of, self.ancestors)
        yield from map(GRANTED.of, self.grants)
        yield from map(BY_OBJECT_TYPE.of, self.object_types or ())
        yield from map(DRAFTED_BY.of, self.draft.editors if self.draft else ())
        for tag in (*self.settings.dependency_tags, *self.proposed.dependency_tags):
            key = search.tag_key(f"{tag.name}:{tag.value}")
            yield from [TAGGED.of(key), TAGGED_PARENTS.of(key)] if self.child_count else [TAGGED.of(key)]
        for source in self._in_use():
            yield from map(BY_INTEGRATION.of, source.integration_names)
            if source.version:
                yield BY_VERSION.of(self.template, source.version)
        if self.child_count:
            yield from map(GRANTED_PARENTS.of, self.grants)
        if not self.parents:
            yield from map(GRANTED_ROOTS.of, self.grants)
        if self.holds_infrastructure or self.is_changing or self.is_adopted_unapplied:
            yield from map(HOLDING.of, self.concrete_ancestors)
            yield from map(HOLDING_REFERRERS.of, self.referred_ids - self.ancestors.keys())
        yield from map(REFERRERS.of, self.referred_ids)
        if self.last_move and self.moving:
            yield MOVING
            yield from map(MOVING_AT.of, {*self.ancestors, *self.last_move.left})
        if self.storage:
            yield BY_STORAGE.of(self.storage)
        if self.stale:
            yield STALE
        if self.drifted:
            yield DRIFTED

    def name_taken_in_version(self, version: str) -> Conflict:
        where = f"{self.template} {version}".strip()
        message = f'A resource of {where} is already named "{self.name}". Choose another name.'
        return _taken("name_taken", "name", message)

    def name_taken_under_parent(self) -> Conflict:
        where = " under the same parent" if self.parents else ""
        message = f'A resource of {self.template}{where} is already named "{self.name}". Choose another name.'
        return _taken("name_taken", "name", message)

    def claims(self) -> Iterator[Claim]:
        if self.deleted:
            return
        if self.names == "per_parent":
            for parent in self.parents or [""]:
                yield Claim(f"child:{self.template}:{parent}:{self.name}", self.name_taken_under_parent())
        else:
            for version in self.named_versions:
                yield Claim(
                    f"name:{self.template}:{version}:{self.name}", self.name_taken_in_version(version)
                )
        yield from map(state_claim, self.state_files.values())
        for source in self._in_use():
            for name, value in source.unique.items():
                message = f"{name} must be unique, and another resource of {self.template} has this value."
                refusal = _taken("value_taken", f"variables.{name}", message)
                yield Claim(unique_claim(self.template, name, value), refusal)
        yield Claim(stack_claim(self.template, self.stack))
        if self.stack_root is not None:
            yield Claim(stack_claim(self.template, self.stack_root))


def _taken(code: str, field: str, message: str) -> Conflict:
    return Conflict(message, code=code, errors=[FieldError(field=field, message=message)])
