"""Checks a file's entries by saving them in a rehearsal, so that the checks are those of the real thing."""

from dataclasses import dataclass, field

from groundplan.adapters.files.manifests import Row
from groundplan.domain.base.errors import Conflict, FieldError, Invalid, Refusal, Unavailable
from groundplan.domain.batches.batch import Batch
from groundplan.domain.events.event import FieldChange
from groundplan.domain.identity.principals import Caller
from groundplan.domain.manifests import EntryFacts
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.resource import Resource
from groundplan.services import access
from groundplan.services.batches.files import orders
from groundplan.services.batches.files.file import File
from groundplan.services.blueprints import instances
from groundplan.services.manifests import adopt, apply, rows
from groundplan.services.platform import Platform
from groundplan.services.rehearsal import Rehearsal
from groundplan.wire.manifests import Adoption, RowToApply


@dataclass
class Checked:
    row: Row
    facts: EntryFacts
    # It names the other entries by their keys.
    request: RowToApply
    # Its resource's id, or the one that is set aside for it.
    key: str
    existing: Resource | None = None
    # The resource as it would be saved. If the entry has a fault, as it is, if it exists.
    lineage: Lineage | None = None
    refusal: Refusal | None = None
    # Why it cannot be saved yet, although it has no fault of its own.
    obstacle: str | None = None
    # The entries that it needs.
    needs: list["Checked"] = field(default_factory=list)
    adoption: Adoption | None = None
    values: dict[str, FieldChange] = field(default_factory=dict)

    @property
    def faults(self) -> list[FieldError]:
        if self.refusal is None:
            return []
        errors = [
            FieldError(field=self.row.place_of(each.field), message=each.message)
            for each in self.refusal.errors
        ]
        return errors or [FieldError(field=self.row.place, message=self.refusal.detail)]


class FileCheck:
    """Give it rows in the file's order. It may start anywhere, so a long file can be checked in parts."""

    def __init__(self, platform: Platform, caller: Caller, batch: Batch, file: File) -> None:
        assert batch.file is not None
        self._rehearsal = Rehearsal(platform)
        self._platform = self._rehearsal.platform
        self._caller = caller
        self._batch = batch
        self._options = batch.file
        self._ids = file.ids
        self._rows = {row.title: row for row in file.rows}
        self._positions = {row.title: position for position, row in enumerate(file.rows)}
        self._checked: dict[str, Checked] = {}
        self._describing: dict[str, Row] = {}

    def check(self, row: Row) -> Checked:
        for earlier in self._unchecked_needs(row):
            # Only where it stands matters here. Its references would lead on through the whole file.
            placed = Row(**{**vars(earlier), "resource": earlier.resource.model_copy()})
            placed.resource.references = None
            self._checked[earlier.title] = self._check(placed, whole=False)
        self._checked[row.title] = self._check(row, whole=True)
        return self._checked[row.title]

    def _unchecked_needs(self, row: Row) -> list[Row]:
        found: dict[str, Row] = {}
        waiting = list(row.needs)
        while waiting:
            title = waiting.pop()
            if title in self._rows and title not in self._checked and title not in found:
                found[title] = self._rows[title]
                waiting += found[title].resource.parents
        return sorted(found.values(), key=lambda each: self._positions[each.title])

    def _check(self, row: Row, whole: bool) -> Checked:
        needs = {title: self._checked[title] for title in row.needs if self._means_entry(row, title)}
        request = row.request(lambda text: self._known_as(row, text, needs))
        request.run = False
        request.take_draft = self._options.take_draft
        request.upcoming = [title for title, each in needs.items() if each.lineage is None]
        request.preview = bool(request.upcoming)
        facts = EntryFacts(
            index=row.index, file=row.entry.file, line=row.line, title=row.title, result="created"
        )
        checked = Checked(row, facts, request, self._ids[row.index], needs=list(needs.values()))
        try:
            rows.despite_a_race(lambda: self._save(checked, whole))
        except Unavailable:
            raise
        except Refusal as refusal:
            checked.refusal = refusal
            facts.result = "refused"
        if checked.refusal is None:
            self._note_obstacle(checked)
        return checked

    def _means_entry(self, row: Row, title: str) -> bool:
        if title not in self._checked:
            return False
        lineage = self._checked[title].lineage
        return title not in row.unsure_paths or lineage is None or lineage.path == row.unsure_paths[title]

    def _known_as(self, row: Row, text: str, needs: dict[str, Checked]) -> str:
        if text not in needs:
            return row.unsure_paths.get(text, text)
        return needs[text].key if needs[text].lineage else text

    def _save(self, checked: Checked, whole: bool) -> None:
        platform, caller, request, facts = self._platform, self._caller, checked.request, checked.facts
        resolved = rows.resolve(platform, caller, request)
        if existing := resolved.existing:
            if (first := self._describing.setdefault(existing.id, checked.row)).index != checked.row.index:
                raise Conflict(f"{existing.title} is described twice, also on {first.place}.")
            checked.key, checked.existing = existing.id, existing
            checked.lineage = access.load(platform, existing.id)
        if self._options.instance and existing:
            instances.require_own(existing, self._options.instance_root)
            request.take_draft |= orders.has_left_draft(platform, self._options.earlier_order, existing)
        if checked.row.line in self._options.guarded_lines:
            instances.require_no_new_holder(existing, request.resource.sensitive_variables or [])
        saving = rows.Saving(id=checked.key, before_parents=True)
        if self._batch.action == "adopt":
            checked.adoption = adopt.save(platform, caller, request, resolved, saving)
            facts.objects = checked.adoption.objects
        else:
            applied = apply.save(platform, caller, request, resolved, saving)
            facts.changes, facts.revision, checked.values = applied.changes, applied.revision, applied.values
            facts.result, facts.draft_editors = applied.result, applied.draft_editors
            if applied.result == "refused":
                raise Conflict(applied.detail or "", code="open_draft")
        if not request.preview:
            self._settle(checked, whole)

    def _settle(self, checked: Checked, whole: bool) -> None:
        checked.lineage = access.load(self._platform, checked.key)
        resource = checked.lineage.resource
        if self._options.instance:
            instances.require_secrets_hidden(self._platform, self._options.instance, resource)
        if checked.adoption and checked.existing:
            is_same = resource.proposed.fingerprint == checked.existing.proposed.fingerprint
            checked.facts.result = "unchanged" if is_same else "changed"
            if is_same:
                checked.adoption = adopt.result_of(self._platform, checked.existing)
        if not self._options.run:
            return
        # Those below it are saved once it has been applied.
        self._rehearsal.store.imagine(
            resource.model_copy(update={"settings": resource.proposed, "draft": None})
        )
        outlook = rows.outlook(checked.request, checked.lineage, resource.proposed)
        checked.facts.passes_down = outlook.passes_down
        is_adopted = checked.adoption is not None and checked.adoption.status == "adopted"
        if outlook.obstacle and whole and not is_adopted:
            raise Invalid(outlook.obstacle)

    def _note_obstacle(self, checked: Checked) -> None:
        if behind := [each.row.title for each in checked.needs if each.refusal or each.obstacle]:
            checked.obstacle = f"It waits for {', '.join(behind)}."
        elif checked.lineage and not checked.existing:
            provisioned_first = {each.key for each in checked.needs if self._options.run}
            for id in checked.lineage.resource.parents:
                parent = checked.lineage.resources[id]
                if parent.state != "provisioned" and id not in provisioned_first:
                    checked.obstacle = (
                        f"The parent {parent.title} is not provisioned. A child needs it provisioned."
                    )
                    if self._batch.forecast:
                        # A forecast saves every entry before any is applied, so none can be left for later.
                        checked.refusal = Conflict(checked.obstacle, code="parent_not_provisioned")
        if checked.obstacle:
            checked.facts.result = "refused" if checked.refusal else "deferred"
