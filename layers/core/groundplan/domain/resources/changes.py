"""The difference between two records of what a run applies.

It answers, in this one place: whether a resource is stale and why, whether a plan is void, who the authors of
a run are, and what its approver is shown. Values say what differs, and revisions say who changed it.
"""

from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from groundplan.domain.base.ids import canonical
from groundplan.domain.base.model import Json, Model
from groundplan.domain.resources import moves
from groundplan.domain.resources.authors import latest_last
from groundplan.domain.resources.inheritance import snapshot_of
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.resource import PARENTS_SETTING, Resource
from groundplan.domain.resources.settings import TAGS_VARIABLE, Input, Origin, Snapshot
from groundplan.domain.templates.template import version_id

DifferenceKind = Literal[
    "name",
    "labels",
    "tag",
    "version",
    "workspace",
    "integration",
    "provider",
    "variable",
    "secret_reference",
    "run_option",
    "config",
]

_VALUE_BYTES = 1000
_NOTHING = Snapshot(version="", labels=[])


class Difference(Model):
    kind: DifferenceKind
    name: str
    before: Json = Field(default=None, description="Of an edited integration, the number of its edits.")
    after: Json = None
    sensitive: bool = Field(default=False, description="Both values are withheld and read as null.")
    resource: str | None = Field(default=None, description="The id of the resource where it was changed.")
    output: str | None = Field(
        default=None, description="That resource's output, if the value comes from one."
    )
    moved: str | None = Field(
        default=None, description="The id of the resource, itself or an ancestor, whose move changed it."
    )
    problem: str | None = Field(default=None, description="Why it has no value now.")
    by: str | None = Field(default=None, description="Who changed it last, if that is known.")
    authors: list[str] = Field(default=[], description="Everyone who changed it since the last apply.")

    def credit(self, authors: list[str]) -> None:
        """Adds earlier authors, the latest last."""
        self.authors = latest_last([*authors, *self.authors])
        self.by = self.authors[-1] if self.authors else None

    @property
    def subject(self) -> str:
        """What changed, in words and without its values."""
        kind = self.kind.replace("_", " ")
        return f"the {kind}" if self.name == self.kind else f"the {kind} {self.name}"


def stale_reasons(lineage: Lineage) -> list[Difference]:
    """What has changed for a provisioned resource since its last apply. Its own draft does not count."""
    resource = lineage.resource
    last = resource.applied or resource.used
    if resource.abstract or resource.state != "provisioned" or last is None:
        return []
    found = [
        each
        for each in between(lineage, last, snapshot_of(lineage, resource.settings))
        if each.kind not in ("name", "run_option")
    ]
    if last.revisions is None:
        # An old record may be that of a draft whose apply failed.
        found = [each for each in found if each.resource != resource.id or each.moved]
    if not found and resource.applied is None and resource.applied_at:
        problem = "Its last apply of what it inherits did not succeed."
        if resource.used_is_guess:
            problem = "A state was restored, and what it was applied with is not known."
        return [Difference(kind="config", name="inherited values", problem=problem)]
    return found


def is_stale(lineage: Lineage) -> bool:
    return bool(stale_reasons(lineage))


def since_last_apply(lineage: Lineage, planned: Snapshot) -> list[Difference]:
    """All that a run of this record changes. After a failed apply, objects may stem from either record."""
    resource = lineage.resource
    found = between(lineage, resource.applied or resource.used, planned)
    if resource.used_in_part and resource.applied:
        known = {(each.kind, each.name) for each in found}
        found += [
            each for each in between(lineage, resource.used, planned) if (each.kind, each.name) not in known
        ]
    return [*found, *_passed_down(resource), *_tag_locks(resource)]


def authors_of_removals(lineage: Lineage, planned: Snapshot) -> set[str]:
    """For a resource that is new or destroyed. It has no record in which a removed value would still show."""
    resource = lineage.resource
    found = set(_own_authors(resource, *(each for each in resource.authors.changes if not _is_output(each))))
    unset = lineage.version(planned.version).variables.keys() - planned.inputs.keys()
    applied = moves.with_joined(lineage, resource.applied_revisions)
    for ancestor in lineage.ancestors:
        removed = [PARENTS_SETTING, *(f"dependency_configs.{name}" for name in unset)]
        for setting in ancestor.authors.changes:
            kind, _, name = setting.partition(".")
            if kind == "dependency_tags" and name not in planned.tags:
                removed.append(setting)
        found.update(ancestor.authors.since(applied.get(ancestor.id, 0), *removed))
    return found


def _is_output(setting: str) -> bool:
    return setting.startswith("outputs.")


def between(lineage: Lineage, old: Snapshot | None, new: Snapshot) -> list[Difference]:
    """With no `old`, all of `new`. What policies read comes first, so that a list cut short still has it."""
    old = old or _NOTHING
    return [
        *_own_fields(lineage, old, new),
        *_tags(lineage, old, new),
        *(
            each
            for each in edited_integrations(lineage, old)
            if lineage.integrations[each.name].kind == "variables"
        ),
        *_variables(lineage, old, new),
        *_secret_references(lineage, old, new),
        *_run_options(lineage, old, new),
    ]


def edited_integrations(lineage: Lineage, record: Snapshot) -> Iterator[Difference]:
    """Any edit voids a plan. Only the kind `variables` makes a resource stale: keys change no object."""
    for name, revision in lineage.integration_revisions(record.integration_names).items():
        fixed = record.integration_revisions.get(name, 0)
        if revision != fixed:
            difference = Difference(kind="integration", name=name, before=fixed, after=revision)
            difference.credit(lineage.integrations[name].authors.everyone_since(fixed))
            yield difference


def places(lineage: Lineage, source: Origin | None) -> list[Resource]:
    """The ancestors whose tag or config of a name decides a value that now comes from `source`.

    Those are the source itself, and all that are as near: one of them may have removed its own.
    """
    if source is None or source.kind in ("module_default", "version_default", "tags"):
        return lineage.ancestors
    if source.kind not in ("config", "inherited"):
        return []
    distances = lineage.resource.ancestors
    if source.resource not in distances:
        # The record was fixed before a move, which has left the source behind.
        return lineage.ancestors
    return [each for each in lineage.ancestors if distances[each.id] <= distances[source.resource]]


def _own_fields(lineage: Lineage, old: Snapshot, new: Snapshot) -> Iterator[Difference]:
    resource = lineage.resource
    old_labels = resource.settings.labels if old.labels is None else old.labels
    new_labels = resource.proposed.labels if new.labels is None else new.labels
    new_name = new.name or resource.name
    fields: list[tuple[DifferenceKind, str, Json, Json]] = [
        ("name", "name", old.name or new_name, new_name),
        ("labels", "labels", sorted(old_labels), sorted(new_labels)),
        ("version", "version", old.version or None, new.version),
        ("workspace", "workspace", old.workspace, new.workspace),
    ]
    for kind, name, before, after in fields:
        if before != after:
            difference = Difference(kind=kind, name=name, before=before, after=after, resource=resource.id)
            difference.credit(_own_authors(resource, name))
            yield difference
    for name in sorted({*old.integrations} ^ {*new.integrations}):
        before, after = (name if name in record.integrations else None for record in (old, new))
        difference = Difference(
            kind="integration", name=name, before=before, after=after, resource=resource.id
        )
        difference.credit(_own_authors(resource, "integrations"))
        yield difference
    for name in old.providers | new.providers:
        before, after = (
            record.model_dump(include={"providers"})["providers"].get(name) for record in (old, new)
        )
        if before != after:
            difference = Difference(
                kind="provider", name=name, before=before, after=after, resource=resource.id
            )
            difference.credit(_own_authors(resource, f"providers.{name}"))
            yield difference


def _tags(lineage: Lineage, old: Snapshot, new: Snapshot) -> Iterator[Difference]:
    disputed = [field.partition(".")[2] for field in new.unresolved if field.startswith("dependency_tags.")]
    for name in dict.fromkeys([*old.tags, *new.tags, *disputed]):
        setting = f"dependency_tags.{name}"
        if old.tags.get(name) == new.tags.get(name) and name not in disputed:
            continue
        difference = Difference(
            kind="tag",
            name=name,
            before=old.tags.get(name),
            after=new.tags.get(name),
            problem=new.unresolved.get(setting),
        )
        sources = old.tag_sources.get(name), new.tag_sources.get(name)
        _attribute(lineage, difference, [setting], setting, *sources, was_locked=name in old.locked_tags)
        yield difference


def _variables(lineage: Lineage, old: Snapshot, new: Snapshot) -> Iterator[Difference]:
    unresolved = [field.partition(".")[2] for field in new.unresolved if field.startswith("variables.")]
    for name in dict.fromkeys([*old.inputs, *new.inputs, *unresolved]):
        before, after = old.inputs.get(name), new.inputs.get(name)
        if name == TAGS_VARIABLE:
            before, after = _without_tags(before, after, old, new)
        if name not in unresolved and _is_same(before, after):
            continue
        difference = Difference(kind="variable", name=name, problem=new.unresolved.get(f"variables.{name}"))
        difference.sensitive = any(item.sensitive for item in (before, after) if item)
        if not difference.sensitive:
            difference.before = _shown(lineage, old, name, before)
            difference.after = None if difference.problem else _shown(lineage, new, name, after)
        own = [f"variables.{name}", f"references.{name}", f"secret_references.{name}"]
        is_chosen = after is not None and after.source.kind in ("own", "reference")
        if old.version != new.version and not is_chosen:
            own.append("version")
        old_source = before.source if before else None
        new_source = after.source if after else None
        was_locked = before is not None and before.locked
        _attribute(lineage, difference, own, f"dependency_configs.{name}", old_source, new_source, was_locked)
        if old is _NOTHING and new_source and new_source.resource:
            # Before the first apply nothing has changed yet, so the approver is shown where it comes from.
            difference.resource, difference.output = new_source.resource, new_source.output
        if old.version == new.version and not is_chosen:
            rule_authors = lineage.version(new.version).rule_authors
            difference.credit(rule_authors.since(old.rules_revision, f"variables.{name}"))
        yield difference


def _is_same(before: Input | None, after: Input | None) -> bool:
    """Values of secret references are compared only if plans have read both."""
    if before is None or after is None:
        return before is after
    if before.is_unread or after.is_unread:
        return before.source.secret_reference == after.source.secret_reference
    return before.value.fingerprint == after.value.fingerprint


def _secret_references(lineage: Lineage, old: Snapshot, new: Snapshot) -> Iterator[Difference]:
    """The variable's own difference withholds both values, but approvers must see which secret it is."""
    before, after = (
        {name: str(reference) for name, reference in record.secret_references.items()}
        for record in (old, new)
    )
    return _own_entries(lineage.resource, "secret_reference", before, after)


def _run_options(lineage: Lineage, old: Snapshot, new: Snapshot) -> Iterator[Difference]:
    return _own_entries(lineage.resource, "run_option", dict(old.run_options), dict(new.run_options))


def _own_entries(
    resource: Resource, kind: DifferenceKind, old: dict[str, Json], new: dict[str, Json]
) -> Iterator[Difference]:
    for name in old | new:
        if old.get(name) != new.get(name):
            difference = Difference(
                kind=kind, name=name, before=old.get(name), after=new.get(name), resource=resource.id
            )
            difference.credit(_own_authors(resource, f"{kind}s.{name}"))
            yield difference


def _without_tags(
    before: Input | None, after: Input | None, old: Snapshot, new: Snapshot
) -> tuple[Input | None, Input | None]:
    """The variable `tags` without the keys that only follow the tags, which have their own differences."""
    inputs = [item if item and item.source.kind != "tags" else None for item in (before, after)]
    if inputs[0] is None or inputs[1] is None:
        return inputs[0], inputs[1]
    was, now = inputs[0].value.plain or {}, inputs[1].value.plain or {}
    if (
        not (isinstance(was, dict) and isinstance(now, dict))
        or inputs[0].value.secret
        or inputs[1].value.secret
    ):
        return before, after
    for key in was | now:
        follows_tag = (was.get(key), now.get(key)) == (old.tags.get(key), new.tags.get(key))
        if was.get(key) != now.get(key) and not follows_tag:
            return before, after
    return None, None


def _shown(lineage: Lineage, record: Snapshot, name: str, item: Input | None) -> Json:
    if item:
        return _short(item.value.plain)
    version = lineage.versions.get(version_id(lineage.resource.template, record.version))
    variable = version.variables.get(name) if version else None
    return _short(variable.default) if variable else None


def _short(value: Json) -> Json:
    return value if len(canonical(value)) <= _VALUE_BYTES else "(too long to show)"


def _attribute(
    lineage: Lineage,
    difference: Difference,
    own_settings: list[str],
    passed_setting: str,
    old_source: Origin | None,
    new_source: Origin | None,
    was_locked: bool,
) -> None:
    """Finds where a tag or a variable was changed, and by whom."""
    resource = lineage.resource
    applied = moves.with_joined(lineage, resource.applied_revisions)
    source = new_source if new_source and new_source.resource else old_source
    deciding = places(lineage, new_source)
    if was_locked and old_source and old_source.resource in resource.ancestors:
        # Whoever lifted the lock let a nearer value through.
        deciding = [*deciding, lineage.resources[old_source.resource]]
    found = {
        ancestor.id: ancestor.authors.since(applied.get(ancestor.id, 0), passed_setting)
        for ancestor in reversed(deciding)
    }
    if source and source.resource and source.output and source.resource in lineage.resources:
        log = lineage.resources[source.resource].authors
        changed_output = log.since(applied.get(source.resource, 0), f"outputs.{source.output}")
        found[source.resource] = changed_output + found.get(source.resource, [])
    found[resource.id] = _own_authors(resource, *own_settings)
    changed_at = [id for id, authors in found.items() if authors]
    difference.credit([name for id in changed_at for name in found[id]])
    if changed_at:
        difference.resource = changed_at[-1]
    elif source and source.resource:
        difference.resource = source.resource
    if source and source.resource == difference.resource:
        difference.output = source.output
    is_chosen = new_source is not None and new_source.kind in ("own", "reference")
    if was_locked or not is_chosen:
        _credit_movers(lineage, difference, passed_setting, _giver(old_source), _giver(new_source))
    if (
        difference.by is None
        and resource.applied_revisions is None
        and difference.resource in resource.ancestors
    ):
        kind = "tag" if difference.kind == "tag" else "config"
        last = lineage.resources[difference.resource].settings.authors.get(f"{kind}:{difference.name}")
        difference.by = last.by if last else None


def _giver(source: Origin | None) -> str | None:
    """The resource that gives a value because it is an ancestor."""
    return source.resource if source and source.kind in ("config", "inherited", "version_reference") else None


def _credit_movers(
    lineage: Lineage, difference: Difference, passed_setting: str, old: str | None, new: str | None
) -> None:
    """`old` and `new` are the ancestors that gave the value at the last apply, and that give it now."""
    resource = lineage.resource
    has_left = old is not None and old not in resource.ancestors
    # With several parents, a move can make another ancestor the nearest.
    is_unexplained = old != new and not difference.authors
    for id, movers in moves.moved_since(lineage, resource.applied_revisions).items():
        move = (resource if id == resource.id else lineage.resources[id]).last_move
        assert move is not None
        has_joined = old != new and new in move.joined
        moved_along = new in resource.ancestors and id in (new, *lineage.resources[new].ancestors)
        # A former ancestor may have overridden the value since the last apply.
        has_escaped = passed_setting in move.escaped and not moved_along
        if has_left or has_joined or has_escaped or is_unexplained:
            difference.moved = difference.moved or id
            difference.credit(movers)


def _own_authors(resource: Resource, *settings: str) -> list[str]:
    applied = (resource.applied_revisions or {}).get(resource.id, 0)
    staged = resource.draft.authors if resource.draft else {}
    return resource.authors.since(applied, *settings) + [
        name for each in settings for name in staged.get(each, [])
    ]


def _passed_down(resource: Resource) -> Iterator[Difference]:
    """A draft's changes to its configs. They reach no object of its own, but they reach its descendants."""
    old, new = (
        {
            config.name: config.model_dump(exclude={"name"}, exclude_none=True)
            for config in each.dependency_configs
        }
        for each in (resource.settings, resource.proposed)
    )
    for name in old | new:
        if old.get(name) != new.get(name):
            before, after = _short(old.get(name)), _short(new.get(name))
            difference = Difference(
                kind="config", name=name, before=before, after=after, resource=resource.id
            )
            difference.credit(_own_authors(resource, f"dependency_configs.{name}"))
            yield difference


def _tag_locks(resource: Resource) -> Iterator[Difference]:
    """A draft's locking or unlocking of a tag whose value stays, which no plan shows."""
    before = {tag.name: tag for tag in resource.settings.dependency_tags}
    for tag in resource.proposed.dependency_tags:
        if (old := before.get(tag.name)) and old.value == tag.value and old.locked != tag.locked:
            shown = [f"{each.value} ({'locked' if each.locked else 'not locked'})" for each in (old, tag)]
            difference = Difference(
                kind="tag", name=tag.name, before=shown[0], after=shown[1], resource=resource.id
            )
            difference.credit(_own_authors(resource, f"dependency_tags.{tag.name}"))
            yield difference
