"""Three wired resources that live as one: built and changed by batches, moved, and destroyed by a cascade."""

import json
import random
import time
from datetime import UTC, datetime, timedelta

from drill.clouds import Files
from drill.forecast_life import BATCH_ENDED
from drill.life import ATTEMPTS, Life
from drill.storm import GaveUp, patiently
from support.git_hosts.clone import BRANCH
from support.platform import eventually

QUIET_POLICY = 'package groundplan\nwarn contains "never" if input.summary.add > 100\n'


class Estate:
    """What the environments share: two teams with a policy and a check, a blueprint and a git host."""

    def __init__(self, api, host, folder):
        self.host, self.folder = host, folder
        team = api.template(None)
        self.root = api.template(Files.module, [team])
        self.part = api.template(Files.module, [self.root])
        self.teams = [api.create(team)["id"] for _ in range(2)]
        api.post("policies", {"name": "quiet", "rego": QUIET_POLICY, "scope": self.teams[0]})
        api.post("checks", {"name": "harmless", "command": ["true"], "scope": self.teams[0]})
        eventually(lambda: api.get("policies/quiet")["status"] == "ready", "the policy")
        definition = {
            "variables": {"generation": {"type": "number"}},
            "resources": self.entries("${name}", "${var.generation}"),
        }
        api.post("blueprints", {"name": "environment", "version": "1", "definition": json.dumps(definition)})
        api.person("admin", name="git", kind="service")
        api.person("admin", name="developer", git_accounts=[f"{host.url}/developer"])
        api.post(
            "git-hosts", {"name": "host", "kind": host.kind, "url": host.url, "credentials": host.credentials}
        )

    def entries(self, name, generation):
        """The application reads the database, and both lie below the root."""

        def entry(own, template, **fields):
            variables = {"name": own, "folder": str(self.folder), "generation": generation, "attempt": "any"}
            return {"name": own, "template": template, "variables": variables, **fields}

        reads = {"upstream": {"resource": f"{name}-db", "output": "id"}}
        return [
            entry(name, self.root),
            entry(f"{name}-db", self.part, parents=[name]),
            entry(f"{name}-app", self.part, parents=[name], references=reads),
        ]


class OrderedEnvironment:
    """An instance of the blueprint."""

    def __init__(self, storm, evidence, cloud, estate, name, seed, on_run):
        self._storm, self._evidence, self._estate, self._name = storm, evidence, estate, name
        self._chance = random.Random(f"{seed} {name}")
        self._new_life = lambda own: Life(storm, evidence, cloud, None, own, estate.folder, seed, on_run)
        self._lives, self._followed, self._requests = {}, set(), 0
        self._root = None

    def live(self, updates):
        for generation in range(updates + 1):
            self._achieve(self._apply(generation))
        self._let_go()
        self._insist("POST", f"resources/{self._root}/move", {"parents": self._estate.teams[1:]})
        cascade = {"action": "destroy", "root": self._root, "forecast": self._chance.random() < 0.5}
        self._achieve(self._insist("POST", "batches", cascade)["id"])

    def _apply(self, generation):
        """Gives the id of the batch."""
        order = {"name": "environment", "instance": self._name, "parents": self._estate.teams[:1]}
        order["variables"] = {"generation": generation}
        return self._insist("POST", "batches", {"action": "apply", "blueprint": order, "forecast": True})[
            "id"
        ]

    def _let_go(self):
        """Ends what would stand in the way of the move and the destroy."""

    def _insist(self, method, path, body=None):
        """A conflict may pass, as when a move has not reached every descendant yet."""
        replies = []

        def attempt():
            self._requests += 1
            replies.append(self._storm.send(method, path, body, key=f"{self._name}-{self._requests}"))
            return replies[-1].status_code != 409 or len(replies) == 60

        patiently(attempt, f"{method} {path}", 1)
        if not replies[-1].is_success:
            raise GaveUp(f"{method} {path} for {self._name} gave {replies[-1].text}")
        return replies[-1].json() if replies[-1].content else None

    def _achieve(self, batch):
        self._evidence.batches[batch] = None
        for attempt in range(ATTEMPTS):
            if (status := self._follow(batch, attempt)) == "done":
                return
            self._storm.send("POST", f"batches/{batch}/resume", {})
            self._storm.struck["batch resumed"] += 1
        raise GaveUp(f"{batch} of {self._name} was {status} {ATTEMPTS} times")

    def _follow(self, id, attempt):
        """Approves whatever asks, and gives each new run its fate, until the batch has ended."""
        approved = []

        def look():
            batch = self._storm.get(f"batches/{id}")
            members = self._storm.get(f"batches/{id}/members")["items"]
            if batch["status"] == "approval_pending" and batch["forecast"] and not approved:
                approved.append(self._approve(batch, members))
            for member in members:
                if member["run"] and member["run"] not in self._followed:
                    self._follow_member(member, attempt)
            return batch["status"] in BATCH_ENDED and batch["status"]

        return patiently(look, f"{id} of {self._name} to end", 0.3)

    def _approve(self, batch, members):
        digest = batch["forecast"]["digest"]
        if self._storm.send("POST", f"batches/{batch['id']}/approve", {"forecast_digest": digest}).is_success:
            self._evidence.acknowledged.append(("forecast approved", batch["id"], digest))
            if self._chance.random() < 0.3:
                self._freeze_briefly(next(each for each in members if each["name"] == self._name)["resource"])

    def _freeze_briefly(self, scope):
        ends_at = (datetime.now(UTC) + timedelta(hours=1)).isoformat()
        self._insist("POST", "freezes", {"scope": scope, "reason": "Drill", "ends_at": ends_at})
        time.sleep(3)
        # A request that was cut off, and sent again, may have made two.
        for freeze in self._storm.get("freezes")["items"]:
            self._storm.send("DELETE", f"freezes/{freeze['id']}")
        self._storm.struck["batch frozen"] += 1

    def _follow_member(self, member, attempt):
        self._followed.add(member["run"])
        if member["name"] == self._name:
            self._root = member["resource"]
        if (life := self._lives.get(member["name"])) is None:
            life = self._lives[member["name"]] = self._new_life(member["name"])
            life.attach(member["resource"])
        life.follow(self._storm.get(f"runs/{member['run']}"), *life.fate(attempt))
        life.look_and_tidy()


class EnvironmentInGit(OrderedEnvironment):
    """A file in a connected repository, changed by merged pull requests."""

    _repository = None

    def _apply(self, generation):
        estate, path = self._estate, f"repositories/{self._name}"
        if self._repository is None:
            self._repository = estate.host.repository(estate.folder / self._name, {"README.md": "Drill"})
            connection = {
                "name": self._name,
                "url": self._repository.url,
                "principal": "git",
                "path": "estate",
            }
            self._insist("POST", "repositories", connection)
        entries = estate.entries(self._name, generation)
        entries[0]["parents"] = estate.teams[:1]
        branch = f"generation-{generation}"
        self._repository.commit(branch, {"estate/all.yaml": json.dumps({"resources": entries})})
        commit = self._repository.merge(self._repository.open(branch), "developer")

        def batch():
            self._storm.send("POST", f"{path}/sync")
            merges = self._storm.get(f"{path}/merges")["items"]
            found = next((each["batch"] for each in merges if each["commit"] == commit), None)
            return found and self._storm.send("GET", f"batches/{found}").is_success and found

        self._storm.struck["pull request merged"] += 1
        return patiently(batch, f"the batch of {commit} on {BRANCH} of {self._name}", 2)

    def _let_go(self):
        self._storm.send("DELETE", f"repositories/{self._name}")
