"""Sets a resource's references, and decides who may refer to what."""

from dataclasses import dataclass, field

from groundplan.adapters.store import Transaction
from groundplan.domain.base import limits
from groundplan.domain.base.errors import Conflict, Faults, Invalid
from groundplan.domain.base.records import Record
from groundplan.domain.identity.principals import Caller
from groundplan.domain.identity.roles import Role
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.resource import Resource
from groundplan.domain.resources.settings import Reference, Settings
from groundplan.services import access
from groundplan.services.platform import Platform
from groundplan.services.resources import cycles


def role_needed(referrer: Resource, source: Resource, sensitive: bool) -> Role | None:
    """On the source. Whoever made the referrer a descendant of it had `create` on it already."""
    if sensitive:
        return "admin"
    return None if source.id in referrer.ancestors else "create"


def outputs_of(source: Lineage) -> dict[str, bool]:
    """Whether each is sensitive. Until a version has been applied, those that it declares count too."""
    resource = source.resource
    present = {name: value.secret for name, value in resource.outputs.items()}
    is_provisioned = resource.state == "provisioned"
    if is_provisioned and (resource.used is None or resource.used.version == resource.proposed.version):
        return present
    declared = source.version(resource.proposed.version).module.outputs
    return {name: output.sensitive for name, output in declared.items()} | (present if is_provisioned else {})


@dataclass
class ReferenceEditor:
    platform: Platform
    caller: Caller
    lineage: Lineage
    faults: Faults
    _new_sources: dict[str, Resource] = field(default_factory=dict)
    _turn: Record | None = None

    def replace(self, settings: Settings, references: dict[str, Reference]) -> None:
        """A reference that stays as it is needs no right, so anyone who may edit can send it again."""
        resource, earlier = self.lineage.resource, settings.references
        ids = {reference.resource for reference in references.values()}
        outside = ids - resource.ancestors.keys()
        # A move can take a resource over the limit, which then only keeps it from gaining another source.
        if len(outside) > limits.SOURCES and outside - {each.resource for each in earlier.values()}:
            self.faults.add(
                "references", f"Refer to at most {limits.SOURCES} resources besides its ancestors."
            )
            return
        sources = self._load(ids)
        settings.references = {}
        for name, reference in references.items():
            source = sources.get(reference.resource)
            if earlier.get(name) == reference:
                self._renew(settings, name, reference, source)
            elif not self._admit(settings, name, reference, source):
                continue
            settings.remove_own_value(name)
            settings.references[name] = reference

    def guard(self, transaction: Transaction) -> None:
        """The change fails if a new source is destroyed or deleted at the same moment, or makes that fail."""
        transaction.rely_on(*self._new_sources.values())
        if self._turn:
            transaction.rely_on(self._turn)
            transaction.exclude_reliers(self._turn)

    def _load(self, ids: set[str]) -> dict[str, Lineage]:
        ancestors = ids & self.lineage.resource.ancestors.keys()
        others = self.platform.store.many(Resource, ids - ancestors).values()
        stored = [*(self.lineage.resources[id] for id in ancestors), *others]
        return access.lineages(self.platform, (each for each in stored if not each.deleted))

    def _admit(self, settings: Settings, name: str, reference: Reference, source: Lineage | None) -> bool:
        field, resource = f"references.{name}", self.lineage.resource
        if source is None or not (reference.resource in resource.ancestors or source.role(self.caller)):
            message = f"There is no resource {reference.resource[:100]} that you may read."
            self.faults.add(field, message, denying=source.resource.id if source else None)
            return False
        outputs = outputs_of(source)
        sensitive = outputs.get(reference.output, False)
        if role := role_needed(resource, source.resource, sensitive):
            source.require(self.caller, role, f"refer to its {'sensitive ' * sensitive}output")
        if not self._depend_on(source.resource, field):
            return False
        if reference.output not in outputs:
            message = f'{source.resource.title} has no output "{reference.output[:100]}".'
            self.faults.add(field, message + self.faults.hint(reference.output, outputs))
        elif (value := source.resource.outputs.get(reference.output)) is not None:
            try:
                self.platform.keyring.open(value.part(reference.path))
            except Invalid as no_such_part:
                self.faults.add(f"{field}.path", no_such_part.detail)
        _mark(settings.severed_references, name, False)
        _mark(settings.trusted_references, name, self._is_trusted(source, sensitive))
        return True

    def _renew(self, settings: Settings, name: str, reference: Reference, source: Lineage | None) -> None:
        """Someone who could set it anew mends it, if it was severed or its output has turned sensitive."""
        if source is None:
            return
        sensitive = outputs_of(source).get(reference.output, False)
        role = role_needed(self.lineage.resource, source.resource, sensitive)
        if name in settings.severed_references and (role is None or source.allows(self.caller, role)):
            self._admit(settings, name, reference, source)
        elif self._is_trusted(source, sensitive):
            _mark(settings.trusted_references, name, True)

    def _is_trusted(self, source: Lineage, sensitive: bool) -> bool:
        """Outside the hierarchy, an admin consents only to a secret that they could see was one."""
        is_ancestor = source.resource.id in self.lineage.resource.ancestors
        return (sensitive or is_ancestor) and source.allows(self.caller, "admin")

    def _depend_on(self, source: Resource, field: str) -> bool:
        resource = self.lineage.resource
        if source.id in resource.ancestors or source.id in self._new_sources:
            return True
        if source.is_going_away:
            raise Conflict(f"{source.title} is about to be destroyed.", code="source_not_provisioned")
        # Nothing depends on a resource that is only being created.
        if resource.is_stored:
            try:
                turn = cycles.require_none(self.platform, self.caller, resource, [source.id], field)
            except Invalid as cycle:
                self.faults.errors += cycle.errors
                return False
            self._turn = self._turn or turn
        self._new_sources[source.id] = source
        self.lineage.resources = {**self.lineage.resources, source.id: source}
        if resource.applied_revisions is not None:
            # Those who made the output before it was referred to are no authors of this resource's runs.
            resource.applied_revisions.setdefault(source.id, source.authors.revision)
        return True


def _mark(names: list[str], name: str, on: bool) -> None:
    names[:] = sorted({*names, name} if on else set(names) - {name})
