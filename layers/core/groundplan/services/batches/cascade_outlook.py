"""For a cascade's preview: which resources the updates above them will, or may, make stale."""

from collections import ChainMap
from dataclasses import replace

from groundplan.domain.batches.batch import Batch
from groundplan.domain.identity.principals import Caller
from groundplan.domain.resources.changes import is_stale
from groundplan.domain.resources.inheritance import resolve
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.resource import Resource
from groundplan.services import access
from groundplan.services.batches import start_member
from groundplan.services.platform import Platform


class CascadeOutlook:
    def __init__(self, platform: Platform, caller: Caller, batch: Batch) -> None:
        self._platform = platform
        self._caller = caller
        self._batch = batch
        self._root = batch.root or ""
        self._may_run = {self._root: True}

    def will_be_stale(self, lineage: Lineage) -> bool:
        """Whether it is stale once the root's draft has been merged, whatever becomes of any output."""
        if self._root not in (lineage.resource.id, *lineage.resource.ancestors):
            return is_stale(lineage)
        root = lineage.resources[self._root]
        merged = {root.id: root.model_copy(update={"settings": root.proposed})}
        return is_stale(replace(lineage, resources=ChainMap(merged, dict(lineage.resources))))

    def changing_source(self, lineage: Lineage) -> Resource | None:
        """A resource that the cascade may update, and whose outputs this one reads."""
        resolution = resolve(lineage, lineage.resource.settings)
        read = {item.source.resource for item in resolution.inputs.values() if item.source.output}
        sources = (each for each in (*lineage.ancestors, *lineage.sources) if each.id in read)
        return next(filter(self._may_be_updated, sources), None)

    def _may_be_updated(self, resource: Resource) -> bool:
        if resource.id not in self._may_run:
            self._may_run[resource.id] = False
            if resource.state == "provisioned":
                lineage = access.lineages(self._platform, [resource])[resource.id]
                if not start_member.is_left_to_owners(self._batch, lineage, self._caller):
                    is_due = self._root in resource.ancestors and self.will_be_stale(lineage)
                    self._may_run[resource.id] = is_due or bool(self.changing_source(lineage))
        return self._may_run[resource.id]
