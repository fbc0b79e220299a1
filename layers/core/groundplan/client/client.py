"""The client. Each noun is a file of this package and a line of `Client.__init__`."""

from typing import Self

from groundplan.client.audit import Audit
from groundplan.client.batches import Batches, Fleet
from groundplan.client.blueprints import Blueprints
from groundplan.client.checks import Checks
from groundplan.client.configuration import ConfigurationFiles
from groundplan.client.connection import find_connection
from groundplan.client.events import Events
from groundplan.client.freezes import Freezes
from groundplan.client.graph import Graphs, Objects
from groundplan.client.identity import Grants, Principals, Tokens
from groundplan.client.integrations import Integrations
from groundplan.client.kubernetes import Clusters
from groundplan.client.manifests import Adoptions
from groundplan.client.notifications import DeadLetters, Deliveries, Slack, Subscriptions
from groundplan.client.operations import SigningKey
from groundplan.client.orphans import Orphans
from groundplan.client.policies import Policies
from groundplan.client.referrers import Referrers
from groundplan.client.repositories import GitHosts, Merges, PullRequests, Repositories
from groundplan.client.resources import Drafts, Resources, Revisions
from groundplan.client.runs import Runs
from groundplan.client.settings import Settings, Subtrees
from groundplan.client.state import State
from groundplan.client.storages import Storages
from groundplan.client.templates import Templates, Versions
from groundplan.client.transport import Transport, route
from groundplan.domain.costs.cost import CostSum
from groundplan.wire.common import Health
from groundplan.wire.identity import PrincipalView
from groundplan.wire.operations import Checkup


class Client:
    """Without arguments it takes GROUNDPLAN_URL and GROUNDPLAN_TOKEN, or else finds a local platform."""

    def __init__(self, url: str | None = None, token: str | None = None, *, retries: int = 4) -> None:
        self._api = api = Transport(find_connection(url, token), max(retries, 0))
        self.url = api.url
        self.templates = Templates(api)
        self.versions = Versions(api)
        self.blueprints = Blueprints(api)
        self.configuration = ConfigurationFiles(api)
        self.git_hosts = GitHosts(api)
        self.repositories = Repositories(api)
        self.pull_requests = PullRequests(api)
        self.merges = Merges(api)
        self.resources = Resources(api)
        self.drafts = Drafts(api)
        self.revisions = Revisions(api)
        self.runs = Runs(api)
        self.batches = Batches(api)
        self.fleet = Fleet(api)
        self.graphs = Graphs(api)
        self.objects = Objects(api)
        self.clusters = Clusters(api)
        self.adoptions = Adoptions(api)
        self.state = State(api)
        self.orphans = Orphans(api)
        self.referrers = Referrers(api)
        self.integrations = Integrations(api)
        self.storages = Storages(api)
        self.policies = Policies(api)
        self.checks = Checks(api)
        self.freezes = Freezes(api)
        self.principals = Principals(api)
        self.tokens = Tokens(api)
        self.grants = Grants(api)
        self.settings = Settings(api)
        self.subtree_settings = Subtrees(api)
        self.audit = Audit(api)
        self.events = Events(api)
        self.subscriptions = Subscriptions(api)
        self.deliveries = Deliveries(api)
        self.slack = Slack(api)
        self.dead_letters = DeadLetters(api)
        self.signing_key = SigningKey(api)

    def health(self) -> Health:
        return self._api.call("GET", route("health"), Health)

    def doctor(self) -> Checkup:
        return self._api.call("GET", route("doctor"), Checkup)

    def cost(self, root: str | None = None, template: str | None = None) -> CostSum:
        """The sum of the estimates that you may read: all, or those of a subtree or a template."""
        total, cursor = CostSum(), None
        while True:
            query = {"root": root, "template": template, "cursor": cursor}
            total = total.followed_by(self._api.call("GET", route("costs"), CostSum, query=query))
            if (cursor := total.next) is None:
                return total

    def me(self) -> PrincipalView:
        return self._api.call("GET", route("me"), PrincipalView)

    def close(self) -> None:
        self._api.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
