"""Previewing a file of resources, and starting its batch."""

from dataclasses import dataclass

from pydantic import TypeAdapter

from groundplan.adapters.files.manifests import read_manifest
from groundplan.domain.base import limits
from groundplan.domain.base.errors import Invalid, Refusal
from groundplan.domain.base.ids import digest
from groundplan.domain.batches.batch import BatchAction
from groundplan.services.batches import start
from groundplan.services.platform import platform
from groundplan.wire.batches import NewBatch, Prospect
from groundplan_functions.portal.forms.plain import lines_of
from groundplan_functions.portal.web import Reply, Request, redirect

_BYTES = limits.MB
# By an entry's index, the revision at which the preview found its resource, or 0 if there was none.
_REVISIONS = TypeAdapter(dict[int, int])


@dataclass
class Preview:
    # Of the text. A text that has not been previewed is previewed, whatever was asked.
    digest: str
    prospects: list[Prospect]
    entries: int

    @property
    def revisions(self) -> str:
        found = {each.entry.index: each.entry.revision or 0 for each in self.prospects if each.entry}
        return _REVISIONS.dump_json(found).decode()


def preview_or_start(request: Request, action: BatchAction, **options: bool) -> Preview | Reply:
    """`options` are fields of the batch."""
    form = request.form
    text = form["manifest"].replace("\r\n", "\n")
    if not text.strip():
        raise Invalid.field("manifest", "Choose a file, or paste its content.")
    if len(text.encode()) > _BYTES:
        raise Invalid.field("manifest", "The portal takes up to 1 MB. Use the CLI for a larger file.")
    try:
        entries = [row.entry for row in sorted(read_manifest(text), key=lambda row: row.index)]
        new = NewBatch.model_validate({"action": action, "resources": entries, **options})
        if (form["digest"], form["intent"]) != (digest(text), "go"):
            page = start.preview(platform(), request.caller, new, limits.FORECAST_MEMBERS, None)
            return Preview(digest(text), page.items, len(entries))
        if action == "apply":
            _bind_to_preview(new, _REVISIONS.validate_json(form["previewed"] or "{}"))
        return redirect(f"/batches/{start.start(platform(), request.caller, new).id}")
    except Refusal as refusal:
        if not (isinstance(refusal, Invalid) or refusal.errors):
            raise
        request.audit_refusal(refusal)
        raise Invalid.field("manifest", lines_of(refusal)) from None


def _bind_to_preview(new: NewBatch, revisions: dict[int, int]) -> None:
    """A resource is applied only as the preview showed it, and a draft is taken only if it was shown."""
    entries = new.resources or []
    for index, entry in enumerate(entries):
        entry.revision = revisions.get(index)
    if new.take_draft and len(revisions) < len(entries):
        raise Invalid("The preview did not reach every entry, so it cannot take drafts over. Use the CLI.")
