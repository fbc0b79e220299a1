"""A resource with its ancestors, and the roles and approval rules that flow down to it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import TypeVar

from groundplan.domain.base.errors import Forbidden, NotFound
from groundplan.domain.base.records import Record
from groundplan.domain.identity.principals import Caller, Organization
from groundplan.domain.identity.roles import Role, granted, includes, strongest
from groundplan.domain.integrations.integration import Integration
from groundplan.domain.resources.resource import Resource
from groundplan.domain.runs.approval_rules import ApprovalRules, strictest
from groundplan.domain.templates.template import Template, Version, version_id

T = TypeVar("T")


def no_such_resource(resource_id: str) -> NotFound:
    return NotFound(f"There is no resource {resource_id[:100]} that you may read.")


@dataclass
class Lineage:
    resource: Resource
    # At least the resource's ancestors and those that it refers to, and the versions that it names.
    resources: Mapping[str, Resource] = field(default_factory=dict)
    versions: dict[str, Version] = field(default_factory=dict)
    # The integrations that it names.
    integrations: dict[str, Integration] = field(default_factory=dict)
    templates: dict[str, Template] = field(default_factory=dict)

    @property
    def records(self) -> list[Record]:
        """All that was read for it."""
        groups = (self.resources, self.versions, self.integrations, self.templates)
        return [record for group in groups for record in group.values()]

    @property
    def missing_parents(self) -> list[str]:
        """The parent templates that its template has gained, and of which it has no parent yet."""
        template = self.templates.get(self.resource.template)
        has = {self.resources[id].template for id in self.resource.parents}
        return [name for name in template.parents if name not in has] if template else []

    @property
    def path(self) -> str:
        """Such as `/retail/prod/orders`, by the first parent at each level."""
        resource = self.resource
        names = [resource.name]
        while resource.parents:
            resource = self.resources[resource.parents[0]]
            names.append(resource.name)
        return "/" + "/".join(reversed(names))

    @property
    def title(self) -> str:
        """For a message. At the top, the path would only repeat the name."""
        return f"{self.resource.title} ({self.path})" if self.resource.parents else self.resource.title

    @property
    def revisions(self) -> dict[str, int]:
        return {each.id: each.authors.revision for each in (self.resource, *self.ancestors, *self.sources)}

    @property
    def sources(self) -> list[Resource]:
        """Those that it refers to. Their own ancestors are not loaded, so `of` cannot tell a role on them."""
        return [self.resources[id] for id in sorted(self.resource.referred_ids) if id in self.resources]

    def integration_revisions(self, names: list[str]) -> dict[str, int]:
        return {name: self.integrations[name].authors.revision for name in names if name in self.integrations}

    def version(self, label: str | None) -> Version:
        return self.versions[version_id(self.resource.template, label or "")]

    @property
    def ancestors(self) -> list[Resource]:
        """Nearest first."""
        distances = self.resource.ancestors
        return [self.resources[id] for id in sorted(distances, key=lambda id: (distances[id], id))]

    def generations(self) -> Iterator[list[Resource]]:
        """The ancestors in groups that are equally near, nearest first."""
        for _, group in groupby(self.ancestors, lambda ancestor: self.resource.ancestors[ancestor.id]):
            yield list(group)

    def _fold(self, step: Callable[[Resource, list[T]], T]) -> T:
        """Computes a value for the resource from those of its parents, each ancestor once."""
        known: dict[str, T] = {}

        def of(resource: Resource) -> T:
            if resource.id not in known:
                known[resource.id] = step(resource, [of(self.resources[id]) for id in resource.parents])
            return known[resource.id]

        return of(self.resource)

    def role(self, caller: Caller) -> Role | None:
        return caller.capped(self.role_of(caller.subjects, caller.organization), self.within)

    @property
    def within(self) -> list[str]:
        """The ids of the resources whose subtrees it is in."""
        return [self.resource.id, *self.resource.ancestors]

    def role_of(self, subjects: list[str], organization: Organization) -> Role | None:
        def step(resource: Resource, above: list[Role | None]) -> Role | None:
            inherited = strongest(above) if above else granted(organization.grants, subjects)
            # Otherwise the owner of any one parent could approve changes under all the others.
            if inherited == "owner" and any(role != "owner" for role in above):
                inherited = "admin"
            return strongest([inherited, granted(resource.grants, subjects)])

        return self._fold(step)

    def allows(self, caller: Caller, role: Role) -> bool:
        return includes(self.role(caller), role)

    def require(self, caller: Caller, role: Role, to: str = "do that") -> None:
        held = self.role(caller)
        if held is None:
            raise no_such_resource(self.resource.id).denying(self.resource.id)
        if not includes(held, role):
            raise Forbidden(
                f"You need the role {role} on {self.title} to {to}, and you have {held}. "
                + caller.advice(role, self.within)
            ).denying(self.resource.id)

    def approval(self, organization: Organization) -> ApprovalRules:
        def step(resource: Resource, above: list[ApprovalRules]) -> ApprovalRules:
            return resource.approval.over(strictest(above or [organization.approval]))

        return self._fold(step)

    def of(self, ancestor: Resource) -> "Lineage":
        return replace(self, resource=ancestor)
