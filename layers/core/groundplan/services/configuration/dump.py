"""The platform's configuration and resources as entries of a file, a page at a time, without secrets."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

from pydantic import BaseModel

from groundplan.domain.base.errors import Invalid
from groundplan.domain.base.ids import now
from groundplan.domain.base.model import Json
from groundplan.domain.base.paging import Items
from groundplan.domain.base.records import Listing, Record
from groundplan.domain.blueprints.blueprint import BLUEPRINTS, Blueprint, BlueprintVersion
from groundplan.domain.checks.check import CHECKS, PlanCheck
from groundplan.domain.freezes import FREEZES, Freeze
from groundplan.domain.identity.principals import PRINCIPALS, Caller, Principal
from groundplan.domain.identity.roles import ORGANIZATION, SYSTEM, Grants, includes
from groundplan.domain.integrations.integration import INTEGRATIONS, Integration
from groundplan.domain.notifications.subscriptions import SUBSCRIBED_BY, Subscription
from groundplan.domain.policies import POLICIES_ON, Policy
from groundplan.domain.repositories.repository import REPOSITORIES, Repository
from groundplan.domain.resources import listings
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.resource import Resource
from groundplan.domain.storages import DEFAULT, STORAGES, Storage
from groundplan.domain.templates.template import TEMPLATES, VERSIONS, Template, Version, version_id
from groundplan.services import access, git_access, known_secrets, paths
from groundplan.services.platform import Platform
from groundplan.services.resources import views
from groundplan.services.templates import variable_rules
from groundplan.wire.checks import NewCheck
from groundplan.wire.configuration import DumpedEntry, PrincipalFields, TemplateFields, VersionFields
from groundplan.wire.integrations import NewIntegration
from groundplan.wire.policies import NewPolicy
from groundplan.wire.resources import NewResource
from groundplan.wire.storages import NewStorage

_RECORDS = 25


class _Part(NamedTuple):
    records: type[Record]
    listing: Listing
    entries: Callable[[Any], Iterable[DumpedEntry]]


def page(platform: Platform, caller: Caller, root: str | None, cursor: str | None) -> Items[DumpedEntry]:
    """With a `root`, only the resources of its subtree and what is attached to them."""
    dump, top = _Dump(platform, caller), None
    if root is None:
        caller.require("admin", "dump all of it")
        parts = dump.whole
    else:
        top = access.lineage(platform, caller, paths.id_of(platform, caller, "root", root)).resource
        parts = [_Part(Resource, listings.DESCENDANTS.of(top.id), dump.resource)]
    number, _, inside = (cursor or "0.").partition(".")
    if number not in map(str, range(len(parts))):
        raise Invalid.field("cursor", "Send the `next` of the last page.")
    part, following = parts[int(number)], int(number) + 1
    found = platform.store.page(part.records, part.listing, _RECORDS, inside or None)
    items = [] if cursor else list(dump.resource(top) if top else dump.organization())
    items += (entry for record in found.items for entry in part.entries(record))
    if found.next:
        return Items(items=items, next=f"{number}.{found.next}")
    return Items(items=items, next=f"{following}." if following < len(parts) else None)


def _fields(model: type[BaseModel], values: dict[str, Json]) -> dict[str, Json]:
    """In the model's order, without those that are as by default."""
    known = {name: values[name] for name in model.model_fields if name in values}
    return model.model_validate(known).model_dump(mode="json", exclude_defaults=True)


class _Dump:
    def __init__(self, platform: Platform, caller: Caller) -> None:
        self._platform, self._caller = platform, caller

    @cached_property
    def whole(self) -> list[_Part]:
        return [
            _Part(Principal, PRINCIPALS, self._principal),
            _Part(Template, TEMPLATES, self._template),
            _Part(Integration, INTEGRATIONS, self._integration),
            _Part(Storage, STORAGES, self._storage),
            _Part(Blueprint, BLUEPRINTS, self._blueprint),
            _Part(Subscription, SUBSCRIBED_BY.of(self._caller.name), self._subscription),
            _Part(Repository, REPOSITORIES, _repository),
            _Part(Freeze, FREEZES, _freeze),
            _Part(Resource, listings.RESOURCES, self.resource),
        ]

    @cached_property
    def _checks(self) -> list[PlanCheck]:
        return list(self._platform.store.each(PlanCheck, CHECKS))

    def _path(self, scope: str) -> str:
        """An id stays an id if the caller may not read its resource."""
        resource = self._platform.store.get(Resource, scope) if scope.startswith("res_") else None
        if resource is None or resource.deleted:
            return scope
        lineage = access.lineages(self._platform, [resource], versions=False)[scope]
        return lineage.path if lineage.role(self._caller) else scope

    def organization(self) -> Iterator[DumpedEntry]:
        organization = self._caller.organization
        fields = {
            "scope": ORGANIZATION,
            **organization.model_dump(mode="json", include={"approval", "drift"}),
        }
        yield DumpedEntry(section="settings", order=[""], fields=fields)
        yield from _grants(ORGANIZATION, organization.grants)
        yield from self._policies_and_checks(ORGANIZATION, ORGANIZATION)

    def _policies_and_checks(self, id: str, scope: str) -> Iterator[DumpedEntry]:
        for check in (each for each in self._checks if each.scope == id):
            fields = _fields(NewCheck, dict(check) | {"name": check.id, "scope": scope})
            yield DumpedEntry(section="checks", order=[check.id], fields=fields)
        for policy in self._platform.store.each(Policy, POLICIES_ON.of(id)):
            fields = _fields(NewPolicy, dict(policy) | {"name": policy.id, "scope": scope})
            if policy.status == "broken":
                left_out = [f"the policy {policy.id}, which does not compile"]
                yield DumpedEntry(section="policies", order=[], fields={}, left_out=left_out)
            else:
                yield DumpedEntry(section="policies", order=[policy.id], fields=fields)

    def _principal(self, principal: Principal) -> Iterator[DumpedEntry]:
        fields = _fields(PrincipalFields, dict(principal) | {"name": principal.id})
        yield DumpedEntry(section="principals", order=[principal.id], fields=fields)

    def _template(self, template: Template) -> Iterator[DumpedEntry]:
        values = dict(template) | {"name": template.id}
        if template.watch and git_access.repository_of(self._platform, template.id, template.watch):
            # It is its connection's, and would have no credentials without that.
            del values["watch"]
        fields = _fields(TemplateFields, values)
        yield DumpedEntry(section="templates", order=[template.id], fields=fields)
        yield from _grants(f"template:{template.id}", template.grants)
        # Oldest first, since the newest is the default where no label is a semantic version.
        for number, version in enumerate(self._platform.store.each(Version, VERSIONS.of(template.id))):
            if version.status == "ready" and version.lifecycle != "trial":
                yield _version(version, number)

    def _integration(self, integration: Integration) -> Iterator[DumpedEntry]:
        if integration.creator != SYSTEM or integration.revision > 1:
            values = dict(integration) | {
                "name": integration.id,
                "scope": self._path(integration.scope),
                "secrets": {},
            }
            left_out = [f"{name} of the integration {integration.id}" for name in integration.secret_names]
            yield DumpedEntry(
                section="integrations",
                order=[integration.id],
                fields=_fields(NewIntegration, values),
                left_out=left_out,
            )

    def _storage(self, storage: Storage) -> Iterator[DumpedEntry]:
        if storage.integration:
            fields = _fields(
                NewStorage, dict(storage) | {"name": storage.id, "scope": self._path(storage.scope)}
            )
            yield DumpedEntry(section="storages", order=[storage.id], fields=fields)

    def _blueprint(self, blueprint: Blueprint) -> Iterator[DumpedEntry]:
        for number, label in enumerate(reversed(blueprint.versions)):
            text = self._platform.store.must(BlueprintVersion, version_id(blueprint.id, label)).text
            fields = {"name": blueprint.id, "version": label, "definition": text}
            yield DumpedEntry(section="blueprints", order=[blueprint.id, f"{number:06d}"], fields=fields)

    def _subscription(self, subscription: Subscription) -> Iterator[DumpedEntry]:
        if subscription.ended or subscription.limit != self._caller.limit:
            return
        scope = self._path(subscription.scope)
        entry = DumpedEntry(section="subscriptions", order=[scope, subscription.channel], fields={})
        if subscription.channel == "webhook":
            entry.left_out = [f"the webhook {subscription.id}, whose address may be a secret"]
        else:
            entry.fields = subscription.model_dump(include={"channel", "target", "types"}) | {"scope": scope}
            entry.order += [subscription.target, *subscription.types]
        yield entry

    def resource(self, resource: Resource) -> Iterator[DumpedEntry]:
        """Without its draft. A destroyed one is left out, since applying its entry would build it again."""
        if resource.deleted or resource.state == "destroyed":
            return
        lineage = access.lineages(self._platform, [resource])[resource.id]
        path, own = lineage.path, resource.approval.set.merged(resource.approval.tightened)
        yield self._entry(lineage)
        yield from self._policies_and_checks(resource.id, path)
        yield from _grants(path, self._needed_grants(lineage))
        if approval := own.model_dump(exclude_none=True):
            yield DumpedEntry(section="settings", order=[path], fields={"scope": path, "approval": approval})

    def _needed_grants(self, lineage: Lineage) -> Grants:
        """Without those that add nothing, such as the one that an admin gets for creating a resource."""
        bare, organization = (
            lineage.of(lineage.resource.model_copy(update={"grants": {}})),
            self._caller.organization,
        )
        return {
            subject: role
            for subject, role in lineage.resource.grants.items()
            if not includes(bare.role_of([subject], organization), role)
        }

    def _entry(self, lineage: Lineage) -> DumpedEntry:
        resource = lineage.resource
        settings, known = (
            views.settings_view(resource.settings),
            known_secrets.around(self._platform, lineage),
        )
        variables = lineage.version(settings.version).variables if settings.version else {}
        fixed = {name for name, each in variables.items() if not each.is_settable}
        secret = known_secrets.marked_sensitive(lineage) | {
            name for name, each in resource.settings.variables.items() if each.secret
        }
        values = dict(settings) | resource.model_dump(
            include={"name", "template", "description", "protected"}
        )
        values |= {
            "parents": sorted(map(self._path, resource.parents)),
            "variables": {
                name: each for name, each in sorted(settings.variables.items()) if name not in fixed | secret
            },
            "references": {
                name: each.model_copy(update={"resource": self._path(each.resource)})
                for name, each in sorted(settings.references.items())
                if name not in fixed
            },
            "storage": None if resource.storage == DEFAULT else resource.storage,
            "expires_at": resource.expires_at
            if resource.expires_at and resource.expires_at > now()
            else None,
        }
        fields = {name: each for name, each in _fields(NewResource, values).items() if each not in ([], {})}
        if not resource.abstract:
            # Even if it has none, since it would otherwise get its parent's or the default ones.
            fields["integrations"] = settings.integrations
        if known.found_in(fields):
            # Applying a masked value would store the mask, and leaving the value out would remove it.
            left_out = [f"{lineage.path}, since one of its values repeats a secret"]
            return DumpedEntry(section="resources", order=[], fields={}, left_out=left_out)
        return DumpedEntry(
            section="resources",
            order=[lineage.path, resource.template, settings.version or ""],
            fields={"name": resource.name, "template": resource.template} | fields,
            left_out=[f"{name} of {lineage.path}" for name in sorted(secret & settings.variables.keys())],
        )


def _grants(scope: str, grants: Grants) -> Iterator[DumpedEntry]:
    for subject, role in grants.items():
        kind, _, name = subject.partition(":")
        yield DumpedEntry(
            section="grants", order=[scope, subject], fields={kind: name, "role": role, "scope": scope}
        )


def _freeze(freeze: Freeze) -> Iterator[DumpedEntry]:
    if not freeze.is_over:
        yield DumpedEntry(section="resources", order=[], fields={}, left_out=[f"the freeze {freeze.id}"])


def _repository(repository: Repository) -> Iterator[DumpedEntry]:
    left_out = [f"the connection of the repository {repository.id}, which only an owner makes"]
    yield DumpedEntry(section="resources", order=[], fields={}, left_out=left_out)


def _version(version: Version, number: int) -> DumpedEntry:
    values = dict(version) | {
        "version": version.label,
        "engine": version.requested_engine,
        "rules_from": None,
    }
    values.pop("variables", None)
    fields = _fields(VersionFields, values)
    if fields["source"].pop("upload", None):
        fields["source"] = {"folder": f"sources/{version.template}/{version.label}"} | fields["source"]
    # Even if there are none, since another version's rules would otherwise carry over.
    rules = sorted(variable_rules.shown(version).items())
    fields["variables"] = {name: each.model_dump(mode="json", exclude_defaults=True) for name, each in rules}
    secret = [name for name, each in version.rules.items() if each.default and each.default.secret]
    left_out = [f"the default of {name} in {version.template} {version.label}" for name in secret]
    return DumpedEntry(
        section="versions", order=[version.template, f"{number:06d}"], fields=fields, left_out=left_out
    )
