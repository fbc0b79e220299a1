"""A move that somebody has asked for. The move and its preview both start from it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from groundplan.domain.base import limits
from groundplan.domain.base.errors import Faults, Forbidden
from groundplan.domain.identity.principals import Caller
from groundplan.domain.policies import POLICIES_ON, Policy
from groundplan.domain.resources import moves
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.listings import DESCENDANTS
from groundplan.domain.resources.resource import Resource
from groundplan.domain.templates.template import Template
from groundplan.services import access, paths
from groundplan.services.platform import Platform
from groundplan.services.resources import parents
from groundplan.wire.moves import NewParents


@dataclass
class Proposal:
    platform: Platform
    caller: Caller
    template: Template
    before: Lineage
    parents: list[Lineage]

    @property
    def parent_ids(self) -> list[str]:
        return [each.resource.id for each in self.parents]

    @cached_property
    def after(self) -> Lineage:
        return self.foresee(self.before)

    @cached_property
    def left(self) -> list[Resource]:
        return moves.left(self.before, self.after)

    @cached_property
    def gained(self) -> list[Resource]:
        return moves.gained(self.before, self.after)

    @cached_property
    def lost_policies(self) -> list[Policy]:
        return self._policies_on(self.left)

    @cached_property
    def gained_policies(self) -> list[Policy]:
        return self._policies_on(self.gained)

    def _policies_on(self, scopes: list[Resource]) -> list[Policy]:
        store = self.platform.store
        return [policy for scope in scopes for policy in store.each(Policy, POLICIES_ON.of(scope.id))]

    def foresee(self, lineage: Lineage) -> Lineage:
        """The resource or one of its descendants, as it would be afterwards."""
        return moves.foresee(lineage, self.before.resource.id, self.parent_ids, self.parents)

    def lineage_of(self, ancestor: str) -> Lineage:
        """Of a former or a new ancestor."""
        return self.after.of(self.after.resources[ancestor])

    def may_read(self, ancestor: str) -> bool:
        return self.lineage_of(ancestor).role(self.caller) is not None

    def subtree(self) -> Iterator[Lineage]:
        """The resource and all below it, read as they are consumed."""
        yield self.before
        if self.before.resource.child_count:
            yield from self.below(self.platform.store.each(Resource, DESCENDANTS.of(self.before.resource.id)))

    def below(self, resources: Iterable[Resource]) -> Iterator[Lineage]:
        """Those of them that would move along."""
        top = self.before.resource.id
        likely = (each for each in resources if top in each.ancestors)
        while page := list(islice(likely, limits.PAGE)):
            yield from access.lineages(self.platform, page).values()


def propose(platform: Platform, caller: Caller, resource_id: str, places: list[str]) -> Proposal:
    """Refuses a caller who does not own the old and the new parents, and parents that do not fit.

    `places` are the ids or paths of the new parents.
    """
    before = access.load(platform, resource_id)
    require_role(before, caller)
    ids = paths.with_ids(platform, caller, NewParents(parents=places), "parents").parents
    chosen = parents.find_parents(platform, caller, ids, "owner", "move a resource under it")
    template = platform.store.must(Template, before.resource.template)
    faults = Faults()
    # Templates form no cycle, so neither can parents that fit them.
    parents.check_fit(template, [each.resource for each in chosen], faults)
    faults.raise_any()
    return Proposal(platform, caller, template, before, chosen)


def require_role(lineage: Lineage, caller: Caller) -> None:
    lineage.require(caller, "read")
    if not moves.owns_parents(lineage, caller):
        where = "each of its parents" if lineage.resource.parents else "the organization"
        raise Forbidden(
            f"You need the role owner on {where} to move {lineage.resource.title}. Ask one of their owners."
        ).denying(lineage.resource.id)
