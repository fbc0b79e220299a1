"""One walk: several people act on a small estate, and the promises are checked after each step."""

from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from promises import checks
from promises.history import History
from promises.model import INTEGRATION, ORGANIZATION, Model, Output, Resource, StoredSecret, section
from support import toy
from support.api import Api

# The roles that they start with on the environment. `admin` owns the organization.
PEOPLE = {
    "owner-1": "owner",
    "owner-2": "owner",
    "owner-3": "owner",
    "operator": "admin",
    "developer": "write",
    "newcomer": "create",
}
# Each has the one before it as its parent template.
TEMPLATES = ("environment", "network", "service")


class NotNow(Exception):
    """The operation has nothing to act on. It must not have changed anything."""


class Refused(Exception):
    def __init__(self, problem):
        self.code = problem["code"]


class Expected(NamedTuple):
    """An event that the audit log must come to hold. An actor of None is anybody."""

    type: str
    actor: str | None


class Walk:
    def __init__(self, world, approvers=1):
        self.world, self.model = world, Model()
        self.admin = Api(world.platform)
        self.people = {"admin": self.admin}
        self.history = History(self)
        self.expected_events: list[Expected] = []
        # The ids of the resources that have had a reason to write a state since the last check.
        self.state_writers: set[str] = set()
        # How often each operation was accepted, and each situation met.
        self.reached = Counter()
        self.story: list[str] = []
        self.random = None
        self._build_estate(approvers)

    def take(self, operation, random):
        """False if the operation had nothing to act on."""
        self.random = random
        try:
            operation(self)
        except NotNow:
            return False
        except Refused as refusal:
            self.reached[f"refusal {refusal.code}"] += 1
        else:
            self.reached[operation.__name__] += 1
        self._drop_lapsed_votes()
        for id in filter(self._awaits_the_sweep, self.model.batches if self.world.holds_jobs else ()):
            # As the sweep does, once a batch is no longer new.
            self.world.platform.services.workflow.revive(id)
            self.world.platform.settle()
        if self.world.holds_jobs and not operation.moves_jobs and random.random() < 0.6:
            self.finish_jobs()
        self.check()
        return True

    def _awaits_the_sweep(self, id):
        """A member that waited for votes on its forecast has been edited, and is freed within a minute."""
        batch = None if id in self.history.ended_batches else self.admin.get(f"batches/{id}")
        is_held = batch and batch["status"] == "approval_pending" and batch["forecast"]
        return is_held and not checks.awaits_votes(batch) and batch["counts"].get("waiting")

    def finish_jobs(self):
        if not self.world.is_idle():
            self.story.append("  the jobs run to their end")
            self.world.platform.finish_jobs()

    def check(self):
        for run in self.model.runs.values():
            run.was_current = self.model.is_current(run)
        self.world.once_at_rest(self.model, self._check_now)

    def _check_now(self):
        self.history.catch_up()
        checks.check_all(self)

    def finish(self):
        """Whatever has happened, everything can be brought to an end."""
        if self.world.holds_jobs:
            self.finish_jobs()
        for id in self.model.batches:
            self.admin.send("POST", f"batches/{id}/cancel")
        self.check()
        for id in self.model.runs:
            self.admin.post(f"runs/{id}/cancel")
        if self.world.holds_jobs:
            self.world.platform.finish_jobs()
        self.check()
        checks.check_the_end(self)

    def pick(self, choices):
        if not (choices := list(choices)):
            raise NotNow
        return self.random.choice(choices)

    def pick_resource(self, suits=lambda resource: True):
        return self.pick(filter(suits, self.model.resources.values()))

    def pick_person(self, role, resource=None):
        """Mostly somebody who has the role."""
        entitled = [name for name in self.people if self.model.has_role(name, role, resource)]
        return self.pick(entitled if self.random.random() < 0.92 else self.people)

    def request(self, person, method, path, body=None, *, may, event=None, may_forbid=()):
        """Gives the reply, or raises `Refused`.

        `may` is whether the model gives the person the role for it. `event` is the type of event that a
        success must have. `may_forbid` names the codes of a 403 that the operation judges by itself.
        """
        reply = self.people[person].send(method, path, body)
        answer = reply.json() if reply.content else None
        outcome = reply.status_code if reply.is_success else f"{reply.status_code} {answer['code']}"
        self.story.append(f"{person}: {method} {self._with_names(f'{path} {body or str()}')} -> {outcome}")
        assert reply.status_code < 500, (answer, self.world.errors())
        is_denied = reply.status_code in (401, 403, 404)
        # A resource that the body names, and that the person may not read, is refused as a bad field.
        is_hidden = reply.status_code == 422 and "that you may read" in answer["detail"]
        assert is_denied or is_hidden or may, f"{person} lacks the role for this."
        if is_denied:
            assert not may or answer["code"] in may_forbid, f"{person} has the role for this: {answer}"
            if reply.status_code == 403:
                self.expected_events.append(Expected("access.refused", person))
        if not reply.is_success:
            raise Refused(answer)
        if event:
            self.expected_events.append(Expected(event, person))
        return answer

    def _with_names(self, text):
        for run in self.model.runs.values():
            text = text.replace(run.id, f"({run.action} of {run.resource.name})")
            text = text.replace(run.digest, "(digest)") if run.digest else text
        for resource in self.model.resources.values():
            text = text.replace(resource.id, resource.name)
        return text

    def note_created(self, shown, parent, settings, creator):
        resource = Resource(
            shown["id"], shown["name"], shown["template"], parent, settings, shown["storage_path"]
        )
        resource.shown = shown
        if resource.state_path:
            resource.state_key = resource.key_in(settings["workspace"])
            self.claim(resource)
        self.model.add(resource, creator)
        return resource

    def claim(self, resource):
        key = resource.key_in(resource.proposed["workspace"])
        for other in self.model.resources.values():
            assert other is resource or key not in other.claimed_keys, f"{other.name} has that state file."
        resource.claimed_keys.add(key)

    def _drop_lapsed_votes(self):
        for run in self.model.runs.values():
            if run.status == "approval_pending":
                for voter in [each for each in run.votes if not self.model.may_vote(each, run)]:
                    run.votes.remove(voter)
                    self.expected_events.append(Expected("approval.withdrawn", None))
                    self.reached["a vote lapsed"] += 1

    def _build_estate(self, approvers):
        """An environment, a network below it and a service below that, all provisioned."""
        admin, model = self.admin, self.model
        admin.post("templates", {"name": TEMPLATES[0], "abstract": True})
        for parent, name in pairwise(TEMPLATES):
            admin.post("templates", {"name": name, "parents": [parent]})
            for edition in "12":
                admin.version(name, toy.source(edition, self.world.fail_file), edition)
        admin.post("integrations", {"name": INTEGRATION, "kind": "variables", "config": {"FLAVOUR": "0"}})
        own = {"version": "1", "workspace": "default", "labels": ("production",)}
        estate = (
            {"config.region": "north", "config.size": "medium", "tag.Team": "red"},
            own | {"variable.password": f"{checks.SECRET}first", "tag.Stage": "blue"},
            own | {"variable.upstream": Output("address"), "integrations": (INTEGRATION,)},
        )
        admin.patch("settings", {"approval": {"required": False}})
        model.approval[ORGANIZATION]["required"] = False
        parent = None
        for template, settings in zip(TEMPLATES, estate, strict=True):
            new = new_resource(template, f"first-{template}", parent, settings)
            parent = self.note_created(admin.post("resources", new), parent, settings, "admin")
            if parent.state_path:
                admin.start(parent.id)
            else:
                for name, role in PEOPLE.items():
                    self.people[name] = admin.person(role, parent.id, name=name, email=f"{name}@example.com")
                model.grants[parent.id] |= PEOPLE
            self.check()
        model.approval[ORGANIZATION] |= {"required": True, "approvers": approvers}
        admin.patch("settings", {"approval": model.approval[ORGANIZATION]})
        self.check()
        self.world.platform.hold_jobs = self.world.holds_jobs
        self.reached.clear()


def new_resource(template, name, parent, settings):
    body = settings_body(settings, parent)
    return {"template": template, "name": name, "parents": [parent.id] if parent else [], **body}


def settings_body(settings, parent):
    """Flat settings in the form that the API takes."""
    variables, passed_down = section(settings, "variable"), {"inherited_by_children": True}
    return {
        "version": settings.get("version"),
        "workspace": settings.get("workspace"),
        "labels": list(settings.get("labels", ())),
        "integrations": list(settings.get("integrations", ())),
        "variables": {
            name: value for name, value in variables.items() if not isinstance(value, Output | StoredSecret)
        },
        "secret_references": {
            name: {"arn": value.arn} for name, value in variables.items() if isinstance(value, StoredSecret)
        },
        "references": {
            name: {"resource": value.source or parent.id, "output": value.name}
            for name, value in variables.items()
            if isinstance(value, Output)
        },
        "dependency_tags": [
            {"name": name, "value": value, "locked": f"lock.tag.{name}" in settings, **passed_down}
            for name, value in sorted(section(settings, "tag").items())
        ],
        "dependency_configs": [
            {
                "name": name,
                "locked": f"lock.config.{name}" in settings,
                **passed_down,
                **({"from_output": value.name} if isinstance(value, Output) else {"value": value}),
            }
            for name, value in sorted(section(settings, "config").items())
        ],
    }
