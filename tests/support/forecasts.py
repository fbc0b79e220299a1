"""Files of resources and their forecasts, in the words that tests use."""

from support import toy
from support.api import Api, id_of
from support.platform import eventually


def entry(name, template, *parents, reads=None, **fields):
    """`reads` names the entry whose `address` becomes its `upstream`."""
    references = {"references": {"upstream": {"resource": reads, "output": "address"}}} if reads else {}
    return {
        "name": name,
        "template": template,
        "parents": [id_of(each) for each in parents],
        **references,
        **fields,
    }


class Change:
    """A batch that has been started, and has come to rest."""

    def __init__(self, api, action="apply", **body):
        self.api = api
        self.id = api.post("batches", {"action": action, **body}, 202)["id"]
        self.rest()

    @classmethod
    def at(cls, api, address):
        """One that was started in another way. `address` ends with its id."""
        change = cls.__new__(cls)
        change.api, change.id = api, address.rpartition("/")[2]
        change.rest()
        return change

    @property
    def path(self):
        return f"batches/{self.id}"

    def read(self, api=None):
        return (api or self.api).get(self.path)

    def rest(self, expect=None):
        def look():
            batch = self.read()
            if batch["status"] != "approval_pending":
                return batch["status"] in ("done", "stopped", "cancelled") and batch
            under_way = self.api.all(f"{self.path}/members", under_way=True)
            return (
                all(each["status"] == "approval_pending" for each in under_way)
                and self.read() == batch
                and batch
            )

        batch = eventually(look, "the batch", 900)
        assert expect in (None, batch["status"]), (batch, self.members())
        return batch

    def members(self, api=None):
        return {each["name"]: each for each in (api or self.api).all(f"{self.path}/members")}

    def statuses(self):
        return {name: each["status"] for name, each in self.members().items()}

    def forecast(self, name, api=None):
        """By address."""
        key = self.members()[name]["key"]
        return {
            each["address"]: each for each in (api or self.api).all(f"{self.path}/members/{key}/forecast")
        }

    def approve(self, api, status=200, **body):
        digest = self.read()["forecast"]["digest"]
        return api.post(f"{self.path}/approve", {"forecast_digest": digest, **body}, status)

    def reject(self, api, status=200, **body):
        digest = self.read()["forecast"]["digest"]
        return api.post(f"{self.path}/reject", {"forecast_digest": digest, **body}, status)

    def run(self, name):
        return self.api.get(f"runs/{self.members()[name]['run']}")

    def beyond(self, name):
        """Why this member's plan waits."""
        run = self.run(name)
        assert run["status"] == "approval_pending", run
        return " ".join(run["beyond_forecast"])


class Shop:
    """On a platform in memory: a team with a developer and an owner, who may not approve their own changes.

    An `environment` is abstract, a `network` goes under one, and a `service` under that.
    """

    def __init__(self, memory):
        self.memory = memory
        self.admin = admin = Api(memory)
        admin.patch("settings", {"approval": {"allow_self": False}})
        for name, parents in (("team", []), ("environment", ["team"])):
            admin.post("templates", {"name": name, "parents": parents, "abstract": True})
        for name, parent in (("network", "environment"), ("service", "network")):
            admin.post("templates", {"name": name, "parents": [parent]})
            admin.version(name, toy.source("1"), "1")
        self.team = admin.create("team", name="retail")
        self.developer = admin.person("create", self.team, name="developer")
        self.owner = admin.person("owner", self.team, name="owner", email="owner@example.com")

    def entries(self, stage="dev", **network):
        """`app` reads `db`, and both read the network."""
        net = f"{stage}-net"
        return [
            entry(f"{stage}-app", "service", net, reads=f"{stage}-db"),
            entry(
                f"{stage}-db", "service", net, references={"region": {"resource": net, "output": "address"}}
            ),
            entry(net, "network", stage, variables=network),
            entry(stage, "environment", self.team),
        ]

    def forecast(self, entries=None, **body):
        return Change(self.developer, resources=entries or self.entries(), forecast=True, **body)

    def built(self, stage="dev", **network):
        """The ids of its resources, by name."""
        change = self.forecast(self.entries(stage, **network))
        change.approve(self.owner)
        change.rest("done")
        return {name: each["resource"] for name, each in change.members().items()}

    def require(self, resource, **approval):
        self.admin.patch(f"resources/{id_of(resource)}/settings", {"approval": approval})
