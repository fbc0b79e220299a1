"""The part of `groundplan apply` that is not about resources."""

from groundplan.adapters.files.configuration.described import Described
from groundplan.client import Client, GroundplanError
from groundplan.client.models import Configuration, Configured, NewBatch
from groundplan.domain.base.errors import Invalid
from groundplan_cli import output

_ALREADY_THERE = "uploaded_earlier"


class Configuring:
    """A scope may be a resource of the same file, so entries that are deferred get further turns."""

    def __init__(self, client: Client, described: Described) -> None:
        self._client, self._described = client, described
        self._results: dict[int, Configured] = {}
        # The titles of the resources that were created ahead of the others.
        self.made_early: set[str] = set()

    @property
    def results(self) -> list[Configured]:
        return list(self._results.values())

    def has(self, *results: str) -> bool:
        return any(each.result in results for each in self.results)

    @property
    def withheld(self) -> set[str]:
        """After a preview: the titles of the resources that need a part of the file that is not in place."""
        return self._described.withheld(self.results)

    def begin(self, preview: bool) -> None:
        self._upload()
        self._send(preview, awaits_resources=bool(self._described.resources))
        if self.has("deferred") and not (preview or self.has("refused")) and self._make_structure():
            self._send(preview=False, awaits_resources=True)

    def finish(self, awaits_resources: bool) -> None:
        self._send(preview=False, awaits_resources=awaits_resources)

    def _upload(self) -> None:
        for entry in self._described.entries:
            if (version := entry.version) and (
                folder := self._described.folders.get((version.template, version.version))
            ):
                is_there = self._has_version(version.template, version.version)
                if not (is_there or folder.is_dir()):
                    raise Invalid.field(entry.place, f"There is no folder {folder}.")
                version.source.upload = _ALREADY_THERE if is_there else self._client.versions.upload(folder)

    def _has_version(self, template: str, label: str) -> bool:
        try:
            return self._client.versions.get(template, label).status != "failed"
        except GroundplanError as error:
            if error.status != 404:
                raise
            return False

    def _send(self, preview: bool, awaits_resources: bool) -> None:
        left = {
            index: entry
            for index, entry in enumerate(self._described.entries)
            if index not in self._results or self._results[index].result == "deferred"
        }
        asked = Configuration(entries=list(left.values()), preview=preview, awaits_resources=awaits_resources)
        if left:
            with output.busy("Checking the configuration" if preview else "Applying the configuration"):
                self._results |= zip(left, self._client.configuration.apply(asked), strict=True)
        for each in (self._results[index] for index in left if self._results[index].secret):
            output.note(f"The {each.name} is signed with this secret, which is shown only now: {each.secret}")

    def _make_structure(self) -> bool:
        """False if the file has no new abstract resource at its top."""
        rows = self._described.structure(
            {each.name for each in self._client.templates.list() if each.abstract}
        )
        if not rows:
            return False
        request = NewBatch(action="apply", resources=[row.entry for row in rows], run=False)
        new = {
            each.entry.title
            for each in self._client.batches.preview(request)
            if each.entry and not each.resource
        }
        if new:
            self._client.batches.wait(self._client.batches.start(request).id)
        self.made_early = new
        return bool(new)
