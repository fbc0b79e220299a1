"""What the platform should know, kept the simplest way. It shares no code with the platform.

A resource's settings are one flat dict, with keys such as `labels`, `variable.size`, `tag.Team` and
`config.region`, and `lock.tag.Team` for a lock. Every tag and config is passed down.
A resource has at most one parent.
"""

from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from support import toy

ORGANIZATION = "organization"
ROLES = ("read", "create", "write", "admin", "owner")
VARIABLES = ("size", "region", "upstream", "password")
TAGS = ("Team", "Stage")
# The name of the one integration, which is of the kind `variables`.
INTEGRATION = "environment"
UNRESOLVED = "(no such output)"


class Output(NamedTuple):
    """As a variable's value, an output of `source` or else the parent. As a config's, the resource's own."""

    name: str
    source: str | None = None
    is_severed: bool = False


class StoredSecret(str):
    """As a variable's value, a text that is in Secrets Manager. It is never rotated."""

    arn: str


class Edit(NamedTuple):
    tick: int
    authors: frozenset[str]


class Decided(NamedTuple):
    value: object
    # The last edit of each setting that has a say in the value, removals included.
    edits: list[Edit]


@dataclass(eq=False)
class Resource:
    id: str
    name: str
    template: str
    parent: "Resource | None"
    settings: dict
    # None for an abstract resource.
    state_path: str | None
    draft: dict | None = None
    edits: dict[str, Edit] = field(default_factory=dict)
    draft_edits: dict[str, Edit] = field(default_factory=dict)
    revisions: dict[int, dict] = field(default_factory=dict)
    # The values of its last successful apply, or before that of its creation, and when they were fixed.
    baseline: dict = field(default_factory=dict)
    baseline_tick: int = 0
    # Its own edits that this apply took in. A merged draft's are news to its descendants only.
    applied_edits: dict[str, Edit] = field(default_factory=dict)
    # The edits that a new ancestor had before a move brought it. The mover answers for those.
    edits_before_move: set[Edit] = field(default_factory=set)
    # The inherited values that a move took away from the baseline, each with what it became.
    moved_values: dict[str, Decided] = field(default_factory=dict)
    # The baseline is what exists. That is so from a successful apply until a destroy or a restore.
    is_applied: bool = False
    outputs: dict = field(default_factory=dict)
    # The key of its true state file, and those of all the workspaces that it has named.
    state_key: str | None = None
    claimed_keys: set[str] = field(default_factory=set)
    # The values of the objects that its state must hold. None after a failed apply.
    objects: dict | None = None
    # The lineage and the highest serial that its state has had.
    history: tuple[str, int] | None = None
    # The API's last answer.
    shown: dict = field(default_factory=dict)

    @property
    def proposed(self):
        return self.settings if self.draft is None else self.draft

    @property
    def ancestors(self):
        return [self.parent, *self.parent.ancestors] if self.parent else []

    @property
    def scopes(self):
        """From the organization down to itself."""
        return [ORGANIZATION, *(each.id for each in reversed(self.ancestors)), self.id]

    @property
    def source_ids(self):
        """What its settings or its draft refer to, besides its parent."""
        values = (*self.settings.values(), *self.proposed.values())
        return {
            each.source for each in values if isinstance(each, Output) and each.source and not each.is_severed
        }

    def key_in(self, workspace):
        return self.state_path if workspace == "default" else f"env:/{workspace}/{self.state_path}"


@dataclass(eq=False)
class Run:
    id: str
    resource: Resource
    action: str
    status: str = "queued"
    destroys: bool = False
    adopting: bool = False
    # What its plan is made from: the values, the resource's own settings, and when they were fixed.
    values: dict = field(default_factory=dict)
    settings: dict = field(default_factory=dict)
    tick: int = 0
    # Who must not approve it, and whom the platform names as requesters. It may name more.
    authors: set[str] = field(default_factory=set)
    requesters: set[str] = field(default_factory=set)
    policies: list[str] = field(default_factory=list)
    digest: str | None = None
    votes: list[str] = field(default_factory=list)
    # Its plan has been current at some moment since the last thing that a person did.
    was_current: bool = False
    has_begun_apply: bool = False
    is_held: bool = False

    @property
    def read_only(self):
        return self.action in ("dry_run", "check_drift")


class Model:
    def __init__(self):
        self.resources: dict[str, Resource] = {}
        # Those that have not ended.
        self.runs: dict[str, Run] = {}
        # The requester of each batch.
        self.batches: dict[str, str] = {}
        # The version that each of them aims at, if it is an upgrade.
        self.upgrades: dict[str, str] = {}
        # By batch, resource and voter, the changes that an owner was shown when they approved a forecast.
        self.forecast_votes: dict[tuple[str, str, str], list[dict]] = {}
        # Both by scope.
        self.grants: dict[str, dict[str, str]] = {ORGANIZATION: {"admin": "owner"}}
        self.approval = {
            ORGANIZATION: {"required": True, "approvers": 1, "allow_self": False, "by_forecast": True}
        }
        # The scope and the Rego, by name.
        self.policies: dict[str, tuple[str, str]] = {}
        self.integration_edits: list[Edit] = []
        # By template and version, the publisher's default for `upstream`.
        self.defaults: dict[tuple[str, str], Decided] = {}
        # The bytes of every state file, by key, and the keys of those that are no resource's.
        self.files: dict[str, bytes] = {}
        self.foreign_keys: set[str] = set()
        # Objects that an admin chose to stop managing, by a release or a restore.
        self.abandoned_objects: set[str] = set()
        self._clock = count(1)

    def tick(self):
        return next(self._clock)

    def has_role(self, person, role, resource=None):
        scopes = resource.scopes if resource else [ORGANIZATION]
        held = (self.grants.get(scope, {}).get(person) for scope in scopes)
        return any(each and ROLES.index(each) >= ROLES.index(role) for each in held)

    def rules(self, resource):
        return {
            name: value for scope in resource.scopes for name, value in self.approval.get(scope, {}).items()
        }

    def policies_over(self, resource):
        return [rego for scope, rego in self.policies.values() if scope in resource.scopes]

    def add(self, resource, creator):
        self.resources[resource.id] = resource
        self.grants[resource.id] = {creator: "admin"}
        resource.baseline_tick = self.tick()
        resource.edits = dict.fromkeys(resource.settings, Edit(self.tick(), frozenset([creator])))
        resource.baseline = self.values(resource)
        resource.revisions[1] = resource.settings

    def edit(self, resource, settings, *authors):
        edit = Edit(self.tick(), frozenset(authors))
        edits = dict.fromkeys(differing(resource.proposed, settings), edit)
        if resource.state_path and (resource.draft is not None or resource.shown["state"] == "provisioned"):
            staged = differing(resource.settings, settings)
            resource.draft = settings if staged else None
            resource.draft_edits = {key: (resource.draft_edits | edits)[key] for key in staged}
        else:
            resource.settings = settings
            resource.edits |= edits

    def move(self, resource, parent, mover):
        edit = Edit(self.tick(), frozenset([mover]))
        gained = [each for each in (parent, *parent.ancestors) if each not in resource.ancestors]
        before = {
            each: self.values(each) for each in self.resources.values() if resource in (each, *each.ancestors)
        }
        resource.parent = parent
        for each, old in before.items():
            each.edits_before_move.update(*(ancestor.edits.values() for ancestor in gained))
            new = self.values(each)
            for key in differing(old, new):
                each.moved_values.pop(key, None)
                if old.get(key) == each.baseline.get(key) and key not in each.proposed:
                    each.moved_values[key] = Decided(new.get(key), [edit])

    def discard_draft(self, resource):
        resource.draft, resource.draft_edits = None, {}

    def merge_draft(self, resource):
        """Only now do the draft's tags and configs reach the descendants."""
        tick = self.tick()
        resource.settings = resource.proposed
        resource.edits |= {key: Edit(tick, edit.authors) for key, edit in resource.draft_edits.items()}
        self.discard_draft(resource)

    def set_outputs(self, resource, outputs, authors_of):
        for name in differing(resource.outputs, outputs):
            resource.edits[f"output.{name}"] = Edit(self.tick(), frozenset(authors_of(name)))
        resource.outputs = outputs

    def values(self, resource, draft=True):
        """All that a run would be made from. What is left to the module's default is absent."""
        decided = self._decided(resource, draft)
        return {key: each.value for key, each in decided.items() if each.value is not None}

    def authors(self, resource, keys=None):
        """Who has a hand in a value that differs from the baseline, or in what the draft passes down."""
        found = set()
        for key, decided in self._decided(resource, draft=True).items():
            if decided.value != resource.baseline.get(key) and (keys is None or key in keys):
                edits = set(decided.edits) - resource.edits_before_move
                moved = resource.moved_values.get(key)
                if moved and moved.value == decided.value and key not in resource.proposed:
                    edits.update(moved.edits)
                found.update(*(edit.authors for edit in edits if edit.tick > resource.baseline_tick))
        for key, edit in resource.draft_edits.items():
            if key.startswith("config.") and keys is None:
                found |= edit.authors
        return found

    def _decided(self, resource, draft):
        settings = resource.proposed if draft else resource.settings
        edits = resource.edits | (resource.draft_edits if draft else {})

        def own(key):
            is_new = edits.get(key) != resource.applied_edits.get(key)
            return Decided(settings.get(key), [edits[key]] if is_new else [])

        def inherited(own_key, passed_key):
            for ancestor in reversed(resource.ancestors):
                if ancestor.settings.get(f"lock.{passed_key}") and passed_key in ancestor.settings:
                    edited = [ancestor.edits[key] for key in (passed_key, f"lock.{passed_key}")]
                    return Decided(ancestor.settings[passed_key], edited)
            value, seen = own(own_key)
            source = resource.parent
            for ancestor in resource.ancestors:
                if value is None:
                    value, source = ancestor.settings.get(passed_key), ancestor
                    seen += [ancestor.edits[passed_key]] if passed_key in ancestor.edits else []
            if isinstance(value, Output) and value.source:
                return self._referred(value, seen, edits[own_key])
            if isinstance(value, Output):
                key = f"output.{value.name}"
                seen += [source.edits[key]] if key in source.edits else []
                value = source.outputs.get(value.name, UNRESOLVED)
            return Decided(value, seen)

        found = {key: own(key) for key in ("version", "workspace", "labels", "integrations")}
        found |= {f"variable.{name}": inherited(f"variable.{name}", f"config.{name}") for name in VARIABLES}
        found |= {f"tag.{name}": inherited(f"tag.{name}", f"tag.{name}") for name in TAGS}
        default = self.defaults.get((resource.template, settings.get("version")))
        if default and found["variable.upstream"].value is None:
            is_same_version = resource.is_applied and resource.baseline["version"] == settings["version"]
            found["variable.upstream"] = Decided(
                default.value, found["variable.upstream"].edits + default.edits * is_same_version
            )
        if INTEGRATION in settings.get("integrations", ()):
            was_used = resource.is_applied and "integration" in resource.baseline
            found["integration"] = Decided(len(self.integration_edits), self.integration_edits * was_used)
        return found

    def _referred(self, output, seen, own_edit):
        """Who made the output before it was referred to is no author."""
        if output.is_severed:
            return Decided(UNRESOLVED, seen)
        source = self.resources[output.source]
        made = source.edits.get(f"output.{output.name}")
        is_news = made and made.tick > own_edit.tick
        return Decided(source.outputs.get(output.name, UNRESOLVED), seen + [made] * bool(is_news))

    def dependencies(self, resource):
        """All that it depends on, by any chain of parents and references."""
        found, waiting = set(), [resource]
        while waiting:
            each = waiting.pop()
            new = {*(self.resources[id] for id in each.source_ids), *each.ancestors} - found
            found |= new
            waiting += new
        return found

    def fix_plan(self, run):
        """At the start of a run, and again between the two halves of a recreate."""
        resource = run.resource
        run.values, run.settings, run.tick = self.values(resource), resource.proposed, self.tick()
        if run.action != "destroy":
            run.authors |= self.authors(resource)

    def is_current(self, run):
        """A destroy works from what was applied, so only an edit of its own resource outdates it."""
        resource = run.resource
        return run.settings == resource.proposed and (run.destroys or run.values == self.values(resource))

    def may_vote(self, person, run):
        is_own = person in run.authors | run.requesters and not self.rules(run.resource)["allow_self"]
        return self.has_role(person, "owner", run.resource) and not is_own


def differing(old, new):
    return [key for key in old | new if old.get(key) != new.get(key)]


def module_inputs(values):
    """The variables that the toy module gets from these values."""
    return {**section(values, "variable"), "tags": section(values, "tag")}


def objects_from(values):
    return toy.objects_for(values["version"], module_inputs(values))


def section(settings, kind):
    """`{"size": 1}` for the kind `variable` of `{"variable.size": 1}`."""
    return {key.partition(".")[2]: value for key, value in settings.items() if key.startswith(f"{kind}.")}
