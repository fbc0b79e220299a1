"""A git host, such as a GitHub App or a Gitea server, and the credentials for it."""

from collections.abc import Iterator
from datetime import datetime

from pydantic import Field

from groundplan.domain.base.ids import now
from groundplan.domain.base.records import Entry, Listing, Record
from groundplan.domain.base.values import Sealed

GIT_HOSTS = Listing("git-hosts")
WEBHOOK_PATH = "/git/{}/webhook"


class GitHost(Record):
    """Its name is its id."""

    KIND = "git_host"

    # The name of its module in `adapters/git_hosts/`.
    kind: str
    url: str
    credentials: Sealed
    webhook_secret: Sealed
    # The login under which it writes comments.
    account: str
    # Where to give it further repositories, if the host has such a page.
    install_url: str | None = None
    creator: str
    created_at: datetime = Field(default_factory=now)

    def entries(self) -> Iterator[Entry]:
        yield Entry(GIT_HOSTS)
