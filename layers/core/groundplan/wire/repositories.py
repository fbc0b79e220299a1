"""Git hosts, connected repositories, their pull requests and their merges."""

from datetime import datetime
from typing import Annotated

from pydantic import Field

from groundplan.domain.base.model import Body, Model
from groundplan.domain.configuration import Configured
from groundplan.domain.repositories.merge import MergeStatus
from groundplan.domain.repositories.pull_request import Trial, Verdict
from groundplan.domain.repositories.repository import MOST_MODULES, Module
from groundplan.domain.runs import run
from groundplan.wire.common import Slug
from groundplan.wire.identity import PrincipalName
from groundplan.wire.runs import Remark

WebhookSecret = Annotated[str, Field(min_length=16, max_length=200)]
_Credentials = Annotated[
    dict[str, str],
    Field(max_length=10, description="`token` for Gitea; `app_id` and `private_key` for GitHub."),
]


class NewGitHost(Body):
    name: Slug
    kind: str = Field(max_length=40, description="`github` or `gitea`.")
    url: str = Field(max_length=500, description="The address of its web pages, such as https://github.com.")
    credentials: _Credentials
    webhook_secret: WebhookSecret | None = Field(default=None, description="If it is left out, one is made.")


class GitHostChange(Body):
    credentials: _Credentials | None = None
    webhook_secret: WebhookSecret | None = None


class GitHostView(Model):
    name: str
    kind: str
    url: str
    account: str = Field(description="The login under which it writes comments.")
    install_url: str | None = Field(description="Where to install a GitHub App on further repositories.")
    webhook_url: str
    webhook_secret: str | None = Field(default=None, description="Shown once, if Groundplan has made it.")
    created_at: datetime


class RepositoryChange(Body):
    """An explicit null removes the path."""

    principal: PrincipalName | None = None
    path: str | None = Field(
        default=None,
        max_length=1000,
        description="The file or folder that `groundplan apply -f` would be given.",
    )
    modules: list[Module] | None = Field(default=None, max_length=MOST_MODULES)
    details_in_public: bool | None = Field(
        default=None, description="Whether a public repository's comments show more than counts and a link."
    )


class NewRepository(RepositoryChange):
    name: Slug
    url: str = Field(max_length=1000, description="Such as https://github.com/OWNER/NAME.")
    principal: PrincipalName = Field(description="The service principal as which it acts.")
    branch: str | None = Field(
        default=None, max_length=255, description="If it is left out, the default one."
    )
    host: Slug | None = Field(default=None, description="Needed only if several git hosts have that address.")


class RepositoryView(Model):
    UNTAGGED = {"is_public", "head", "synced_at", "webhook_at", "error", "missing_paths"}

    name: str
    url: str
    host: str
    branch: str
    path: str | None
    modules: list[Module]
    principal: str
    details_in_public: bool
    is_public: bool
    head: str = Field(description="The last commit of the branch that has been dealt with.")
    synced_at: datetime | None
    webhook_at: datetime | None = Field(description="When the last webhook arrived.")
    error: str | None = Field(description="Why the last sync failed.")
    missing_paths: list[str] = Field(description="Those of its files and modules that the branch lacks.")
    created_at: datetime


class PullRequestView(Model):
    repository: str
    number: int
    title: str
    url: str
    branch: str
    commit: str
    authors: list[str] = Field(description="Principals' names, and the accounts that no principal has.")
    is_fork: bool
    is_open: bool
    merge: str | None
    verdict: Verdict = Field(description="The state of its commit status.")
    headline: str
    batch: str | None = Field(description="The dry run that forecasts its resources.")
    trials: list[Trial]
    configured: list[Configured] = Field(description="A preview of the entries that are not resources.")
    problems: list[str]
    warnings: list[str]
    allowed_actions: list[str] = Field(description="Which of allow and retry this caller can do now.")
    updated_at: datetime


class AllowedCommit(Body):
    commit: str = Field(
        max_length=64, description="The whole hash of the one that you have read. A short one can be forged."
    )


class MergeView(Model):
    id: str
    repository: str
    commit: str
    pull_requests: list[int]
    authors: list[str]
    status: MergeStatus
    error: str | None
    unplanned: list[Configured] = Field(description="The changes that have no plan, and so need an owner.")
    digest: str | None
    decision: run.Verdict | None
    decided_by: str | None
    comment: str | None
    configured: list[Configured] = Field(description="The entries that it has saved, besides resources.")
    batch: str | None
    allowed_actions: list[str] = Field(description="Which of approve and reject this caller can do now.")
    created_at: datetime


class MergeApproval(Remark):
    digest: str = Field(max_length=200)
