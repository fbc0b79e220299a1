"""A shop whose resources are kept in a connected repository."""

import base64

import yaml

from groundplan_functions.portal import handler as portal
from support import toy
from support.forecasts import Change, entry
from support.git_hosts.clone import BRANCH

FILE = "estate/resources.yaml"
READ_ONLY_ROLE = "arn:aws:iam::123456789012:role/plan"
MODULE = "modules/network/main.tf"


def resources(*more, **network):
    """An environment with a network, and a service that reads it."""
    entries = [
        entry("dev", "environment", "/retail"),
        entry("dev-net", "network", "dev", variables=network),
        entry("dev-app", "service", "dev-net", reads="dev-net"),
        *more,
    ]
    return {FILE: yaml.safe_dump({"resources": entries})}


def configuration(**sections):
    return {"estate/platform.yaml": yaml.safe_dump(sections)}


def post_to_portal(path, headers, body):
    """On a platform in memory. Gives the status."""
    event = {
        "rawPath": path,
        "headers": headers,
        "requestContext": {"http": {"method": "POST"}},
        "body": base64.b64encode(body).decode(),
        "isBase64Encoded": True,
    }
    return portal.handler(event, None)["statusCode"]


class Connected:
    """The host's `developer`, `publisher` and `merger` are those principals, and its `stranger` is none.

    The connection `infra` acts as `git`, which is an admin of the team and may publish `network`.
    """

    def __init__(self, shop, host, folder):
        self.shop, self.memory, self.host = shop, shop.memory, host
        self.admin = admin = shop.admin
        self.owner, self.developer = shop.owner, shop.developer
        self.publisher = admin.person("write", "template:network", name="publisher")
        self.merger = admin.person("owner", shop.team, name="merger")
        for name in ("developer", "publisher", "merger"):
            admin.patch(f"principals/{name}", {"git_accounts": [f"{host.url}/{name}"]})
        admin.person("admin", shop.team, name="git", kind="service")
        admin.post("grants", {"principal": "git", "role": "write", "scope": "template:network"})
        admin.patch("integrations/sandbox", {"config": {"read_only_role_arn": READ_ONLY_ROLE}})
        self.repository = host.repository(folder, {"README.md": "Infrastructure", MODULE: toy.source("1")})
        new = {"name": "host", "kind": host.kind, "url": host.url, "credentials": host.credentials}
        self.webhook_secret = admin.post("git-hosts", new, 201)["webhook_secret"]
        modules = [{"template": "network", "path": "modules/network"}]
        connection = {"name": "infra", "url": self.repository.url, "principal": "git", "path": "estate"}
        admin.post("repositories", connection | {"modules": modules}, 201)

    def poll(self, error=None):
        """Does the sweep and all that follows from it. A direct push needs a second look."""
        for _ in range(2):
            self.memory.sweep()
            if not self.memory.hold_jobs:
                self.memory.finish_jobs()
        found = self.admin.get("repositories/infra")["error"]
        assert error in (found or "") if error else found is None, found

    def propose(self, files, branch="change", author="developer", **options):
        self.commit = self.repository.commit(branch, files, author)
        number = self.repository.open(branch, author, **options)
        self.poll()
        return number

    def merged(self, files, branch="change", author="developer", by="merger"):
        """The merge."""
        self.repository.commit(branch, files, author)
        self.number = self.repository.open(branch, author)
        self.commit = self.repository.merge(self.number, by)
        self.poll()
        return self.merge

    def push(self, files, author="developer"):
        self.commit = self.repository.commit(BRANCH, files, author)
        self.poll()

    def built(self, **network):
        self.merged(resources(**network), "first")
        self.batch.approve(self.owner)
        assert self.merge["status"] == "done", self.merge

    @property
    def merge(self):
        return self.admin.all("repositories/infra/merges")[0]

    @property
    def batch(self):
        """Of the last merge."""
        return Change.at(self.admin, self.merge["batch"])

    def decide(self, api, action="approve", status=200):
        merge = self.merge
        body = {"digest": merge["digest"]} if action == "approve" else {}
        return api.post(f"repositories/infra/merges/{merge['id']}/{action}", body, status)

    def pull(self, number, api=None, status=None):
        return (api or self.admin).get(f"repositories/infra/pull-requests/{number}", status)

    def comment(self, number):
        [text] = self.repository.comments(number).values()
        return text

    def status(self, commit=None):
        return self.repository.statuses(commit or self.commit)[-1]

    def resource(self, name):
        return next((each for each in self.admin.all("resources") if each["name"] == name), None)

    def role_of(self, principal):
        """On the team."""
        grants = self.admin.all("grants", scope="/retail")
        return next(each["role"] for each in grants if each["principal"] == principal)

    def make_git_an_owner(self):
        self.admin.post("grants", {"principal": "git", "role": "owner", "scope": "organization"})
