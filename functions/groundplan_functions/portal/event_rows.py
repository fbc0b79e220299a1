"""Events as rows of a page: each a sentence, with the names and links that its ids stand for."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from urllib.parse import quote

from markupsafe import Markup, escape

from groundplan.domain.base.model import Json
from groundplan.domain.batches.batch import Batch
from groundplan.domain.events.event import PREFIX, Event
from groundplan.domain.identity.principals import Caller
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.resource import Resource
from groundplan.services import access
from groundplan.services.events import audit
from groundplan.services.platform import platform
from groundplan.wire.identity import AuditItem
from groundplan_functions.portal import wording
from groundplan_functions.portal.event_sentences import link, sentence, starts_run
from groundplan_functions.portal.web import address

_RESOURCE_ID = re.compile(r"\bres_[0-9a-z]{20}\b")
_MOST_NAMED = 200
# Of a tag or a config.
_MARKS = {"inherited_by_children": "inherited", "locked": "locked"}

# By the first segment of an event's subject: how its name is introduced, and its page.
_NAMED = {
    "blueprints": ("the blueprint ", "/blueprints/{}"),
    "checks": ("the check ", "/admin/checks/{}"),
    "git-hosts": ("the git host ", "/admin/git-hosts/{}"),
    "integrations": ("the integration ", "/admin/integrations/{}"),
    "policies": ("the policy ", "/admin/policies/{}"),
    "principals": ("", "/admin/people/{}"),
    "repositories": ("the repository ", "/repositories/{}"),
    "storages": ("the storage ", "/admin/storages/{}"),
    "templates": ("the template ", "/admin/templates/{}"),
}
# The sentence has these already, or the row shows them by themselves.
_SAID = {"name", "state", "status", "run", "batch", "action", "run_status", "summary", "comment", "error"}
_CHANGES_SAID = (
    "grant.",
    "run.status_changed",
    "resource.status_changed",
    "resource.stale_changed",
    "merge.",
)


@dataclass(frozen=True)
class ChangeLine:
    field: str
    # Both are None for a secret.
    before: str | None
    after: str | None
    sensitive: bool


@dataclass(frozen=True)
class Row:
    item: AuditItem
    sentence: Markup
    # Of its resource, unless that is at the top.
    path: str | None
    # What somebody wrote, and why it failed.
    remarks: list[str]
    changes: list[ChangeLine]
    facts: dict[str, str]

    @property
    def is_routine(self) -> bool:
        """A step of a run that another row tells better, or that follows by itself."""
        type, changes = self.item.type.removeprefix(PREFIX), self.item.changes
        if type == "resource.status_changed":
            return "state" not in changes
        return type == "run.status_changed" and not starts_run(self.item) and self.item.outcome == "success"


def rows(caller: Caller, items: list[AuditItem]) -> list[Row]:
    names = _Names(caller, items)
    return [
        Row(
            item,
            sentence(item, names.subject_of(item)),
            names.path_of(item),
            _remarks(item),
            _changes(item, names),
            _facts(item),
        )
        for item in items
    ]


def sentences(caller: Caller, event_ids: Iterable[str]) -> dict[str, Markup]:
    """By id, for those of the events that the caller may read."""
    events = audit.visible(platform(), caller, list(platform().store.many(Event, event_ids).values()))
    items = [audit.view(each) for each in events]
    names = _Names(caller, items)
    return {item.id: sentence(item, names.subject_of(item)) for item in items}


class _Names:
    """Reads at once what a page of events refers to, as far as the caller may read it."""

    def __init__(self, caller: Caller, items: list[AuditItem]) -> None:
        store = platform().store
        mentioned = {id for item in items for id in _RESOURCE_ID.findall(str(item.changes))}
        ids = {item.resource for item in items if item.resource} | set(sorted(mentioned)[:_MOST_NAMED])
        resources = store.many(Resource, access.readable(platform(), caller, ids))
        self._lineages: Mapping[str, Lineage] = access.lineages(
            platform(), resources.values(), versions=False
        )
        batches = store.many(Batch, {item.details.batch for item in items if item.details.batch})
        self._batches = {
            id: each for id, each in batches.items() if caller.role or each.requester == caller.name
        }

    def path_of(self, item: AuditItem) -> str | None:
        lineage = self._lineages.get(item.resource or "")
        return lineage.path if lineage and lineage.resource.parents else None

    def in_text(self, text: str) -> str:
        def name(found: re.Match[str]) -> str:
            lineage = self._lineages.get(found[0])
            return lineage.resource.title if lineage else found[0]

        return _RESOURCE_ID.sub(name, text)

    def subject_of(self, item: AuditItem) -> Markup:
        if item.resource:
            return self._resource(item, item.resource)
        is_gone = item.type.endswith((".deleted", ".disconnected")) and not item.type.startswith(
            (PREFIX + "grant.", PREFIX + "blueprint.")
        )

        def page(text: str, href: str) -> Markup:
            return link(text, None if is_gone else href)

        match item.subject.split("/"):
            case ["templates", template, "versions", *label]:
                version = "/".join(label)
                return page(
                    f"{template} {version}", f"/admin/templates/{template}/versions/{quote(version, '')}"
                )
            case ["repositories", name, "pull-requests", number]:
                return page(f"pull request {number} of {name}", f"/{item.subject}")
            case ["repositories", name, "merges", _]:
                return "a " + page(f"merge into {name}", f"/{item.subject}")
            case ["batches", id]:
                return self._batch(id)
            case ["subscriptions", id]:
                return "a " + page("subscription", f"/admin/subscriptions/{id}")
            case ["freezes", _]:
                return "a " + link("change freeze", "/admin/freezes")
            case [kind, name] if kind in _NAMED:
                lead, href = _NAMED[kind]
                return lead + page(name, href.format(quote(name, "")))
            case ["organization" | "settings"]:
                return Markup("the organization")
        return escape(item.subject)

    def _resource(self, item: AuditItem, id: str) -> Markup:
        if (lineage := self._lineages.get(id)) is None:
            return link(f"{item.details.template}/{item.details.name}", None)
        if lineage.resource.deleted:
            return link(
                lineage.resource.title, address("/admin/audit", resource=id), "Deleted. See its events."
            )
        return link(lineage.resource.title, f"/resources/{id}")

    def _batch(self, id: str) -> Markup:
        if (batch := self._batches.get(id)) is None:
            return "a " + link("batch", f"/batches/{id}")
        what = "batch for" if batch.file else f"{batch.kind} of"
        return "the " + link(f"{what} {batch.title}", f"/batches/{id}")


def _remarks(item: AuditItem) -> list[str]:
    facts = item.details
    # Every event of a run or a batch repeats its reason, and those at its end its error.
    is_repeated = bool(facts.run or facts.batch)
    begins = item.type.endswith("batch.started") or starts_run(item)
    reason = facts.reason if (begins or not is_repeated) and item.outcome != "refused" else None
    error = None if item.type.endswith("resource.status_changed") else facts.error
    return [text for text in (reason, facts.comment, error) if text]


def _changes(item: AuditItem, names: _Names) -> list[ChangeLine]:
    if item.type.endswith("grant.created"):
        replaced = (each for each in item.changes.values() if each.before)
        return [ChangeLine("role", str(each.before), str(each.after), False) for each in replaced]
    if item.type.removeprefix(PREFIX).startswith(_CHANGES_SAID):
        return []

    def shown(field: str, value: Json) -> str | None:
        if field.startswith("dependency_") and isinstance(value, dict) and "value" in value:
            marks = [word for name, word in _MARKS.items() if value.get(name)]
            return _text(value["value"]) + (f" ({', '.join(marks)})" if marks else "")
        return None if value is None else names.in_text(_text(value))

    return [
        ChangeLine(names.in_text(field), shown(field, each.before), shown(field, each.after), each.sensitive)
        for field, each in item.changes.items()
        # A new record lists its empty fields too.
        if each.before is not None or each.after not in ("", [], {})
    ]


def _facts(item: AuditItem) -> dict[str, str]:
    facts = item.details.model_dump(mode="json", exclude_defaults=True, exclude=_SAID)
    if policies := item.details.policies:
        facts["policies"] = [f"{each.policy}: {wording.words(each.outcome).lower()}" for each in policies]
    return {wording.words(name): _text(value) for name, value in facts.items()}


def _text(value: Json) -> str:
    if isinstance(value, list) and value and all(isinstance(each, str) for each in value):
        return ", ".join(value)
    return wording.plain(value)
