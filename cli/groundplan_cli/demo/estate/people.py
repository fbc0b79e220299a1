"""Acts as the estate's people."""

from groundplan.client import Client
from groundplan.client.models import NewGrant, NewPrincipal, NewRun, NewToken, RunView
from groundplan.domain.base.errors import Refusal
from groundplan_cli.demo.estate.teams import Team


class People:
    def __init__(self, admin: Client) -> None:
        self.admin = admin
        self._clients: dict[str, Client] = {}

    def __getitem__(self, name: str) -> Client:
        return self._clients[name]

    def add(self, name: str, grant: NewGrant) -> None:
        groups = [grant.group] if grant.group else []
        self.admin.principals.create(NewPrincipal(name=name, email=f"{name}@example.com", groups=groups))
        self.admin.grants.create(grant)
        token = self.admin.tokens.create(NewToken(principal=name, description="Built the demo's estate"))
        self._clients[name] = Client(self.admin.url, token.token)

    def request(self, team: Team, resource: str, run: NewRun, *, expect: str) -> RunView:
        """The team's developer starts a run, and waits until it ends or needs approval."""
        runs = self[team.developer].runs
        return _expected(runs.wait(runs.start(resource, run).id), expect)

    def apply(self, team: Team, resource: str, run: NewRun) -> None:
        """The team's developer starts a run, and its owner approves it if it asks."""
        runs = self[team.developer].runs
        started = runs.wait(runs.start(resource, run).id)
        if started.status == "approval_pending" and started.plan:
            self[team.owner].runs.approve(started.id, started.plan.digest)
            started = runs.wait(started.id, through_approval=True)
        _expected(started, "done")


def _expected(run: RunView, status: str) -> RunView:
    if run.status != status:
        raise Refusal(f"The estate is unfinished: {run.id} is {run.status}, not {status}. {run.error or ''}")
    return run
