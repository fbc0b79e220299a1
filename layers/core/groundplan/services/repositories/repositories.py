"""Connecting a repository. That lends a principal's roles to all who can merge, so only owners do it."""

import re
from contextlib import suppress

from groundplan.adapters.store import Transaction, retried
from groundplan.domain.base.errors import Conflict, Faults, Forbidden, Invalid, Refusal
from groundplan.domain.base.preconditions import require_unchanged
from groundplan.domain.base.queued_tasks import SyncRepository
from groundplan.domain.batches.batch import Batch
from groundplan.domain.events.event import differences, event
from groundplan.domain.identity.principals import Caller, Principal
from groundplan.domain.repositories.git_host import GIT_HOSTS, GitHost
from groundplan.domain.repositories.merge import Merge
from groundplan.domain.repositories.pull_request import OPEN_PULL_REQUESTS, PullRequest
from groundplan.domain.repositories.repository import Repository, Sync
from groundplan.domain.templates.sources import check_source, clean_path
from groundplan.domain.templates.template import Template
from groundplan.domain.templates.watch import WatchSpec
from groundplan.services import access, git_access
from groundplan.services.platform import Platform
from groundplan.services.repositories import hosts, reports
from groundplan.services.repositories.connection import (
    cancel_batch,
    cancel_unless_applying,
    note_missing_paths,
    open_connection,
)
from groundplan.services.repositories.queries import find, view
from groundplan.services.templates import templates, watch_settings
from groundplan.wire.repositories import NewRepository, RepositoryChange, RepositoryView

_AUDITED = {"url", "host", "branch", "path", "modules", "principal", "details_in_public"}
_FULL_NAME = re.compile(r"/((?!\.+/)[\w.-]+/(?!\.+(?:/|$))[\w.-]+?)(?:\.git)?/?", re.ASCII)


@retried
def connect(platform: Platform, caller: Caller, new: NewRepository) -> RepositoryView:
    """Nothing is applied before the next merge, or before somebody asks for it."""
    caller.require("owner", "connect a repository")
    if platform.store.get(Repository, new.name):
        raise Conflict(f'A repository is already named "{new.name}". Choose another name.', code="name_taken")
    host, full_name = _locate(platform, new)
    client = git_access.client_of(platform, host, full_name)
    with hosts.refusing("url"):
        facts = client.facts()
    branch = new.branch or facts.default_branch
    if errors := check_source(f"https://host/{full_name}", ref=branch):
        raise Invalid.field("branch", errors[0].message.replace(" or a tag, or a commit's hash", ""))
    with hosts.refusing("branch"):
        sync = Sync(id=new.name, head=client.head_of(branch), is_public=facts.is_public)
    repository = Repository(
        id=new.name,
        host=host.id,
        full_name=facts.full_name,
        url=f"{host.url}/{facts.full_name}",
        branch=branch,
        principal=new.principal,
        creator=caller.name,
    )
    with platform.store.transaction() as transaction:
        _set(platform, transaction, repository, new)
        with hosts.refusing("url"):
            note_missing_paths(client, repository, sync)
        changes = differences({}, repository.model_dump(include=_AUDITED))
        transaction.put(
            sync, event("repository.connected", caller.name, _subject(new.name), changes, name=new.name)
        )
        transaction.rely_on(host)
    return view(platform, repository)


def _subject(name: str) -> str:
    return f"repositories/{name}"


def _locate(platform: Platform, new: NewRepository) -> tuple[GitHost, str]:
    url = new.url.strip()
    found = [
        (host, match[1])
        for host in platform.store.each(GitHost, GIT_HOSTS)
        if new.host in (None, host.id)
        and url.lower().startswith(host.url.lower())
        and (match := _FULL_NAME.fullmatch(url[len(host.url) :]))
    ]
    if len(found) > 1:
        names = ", ".join(host.id for host, _ in found)
        raise Invalid.field("host", f"Several git hosts have that address. Name one of {names}.")
    if not found:
        which = f'No git host "{new.host}" has' if new.host else "No git host has"
        raise Invalid.field(
            "url",
            f"{which} that address. Add the host first, and write the address as https://HOST/OWNER/NAME.",
        )
    return found[0]


@retried
def change(
    platform: Platform, caller: Caller, name: str, change: RepositoryChange, tag: str | None = None
) -> RepositoryView:
    caller.require("owner", "change a repository's connection")
    repository = find(platform, caller, name)
    require_unchanged(view(platform, repository), tag)
    before = repository.model_dump(include=_AUDITED)
    with platform.store.transaction() as transaction:
        _set(platform, transaction, repository, change)
        if changes := differences(before, repository.model_dump(include=_AUDITED)):
            transaction.put(event("repository.updated", caller.name, _subject(name), changes, name=name))
    return view(platform, repository)


def _set(
    platform: Platform, transaction: Transaction, repository: Repository, change: RepositoryChange
) -> None:
    earlier, faults = repository.model_copy(deep=True), Faults()
    repository.principal = change.principal or repository.principal
    if "path" in change.model_fields_set:
        repository.path = _checked_path("path", change.path, faults) if change.path else None
    if change.modules is not None:
        repository.modules = [
            each.model_copy(update={"path": _checked_path(f"modules[{index}].path", each.path, faults)})
            for index, each in enumerate(change.modules)
        ]
    if change.details_in_public is not None:
        repository.details_in_public = change.details_in_public
    if not (repository.path or repository.modules):
        faults.add("path", "Give the path of its files, or `modules`, or both.")
    principal = platform.store.get(Principal, repository.principal)
    if principal is None or principal.kind != "service" or principal.disabled:
        faults.add("principal", f'"{repository.principal}" is no service principal, or is disabled.')
    faults.raise_any()
    acting = access.acting_as(platform, repository.principal)
    _check_modules(platform, acting, repository, faults)
    faults.raise_any()
    _follow_watches(platform, transaction, acting, earlier, repository)
    transaction.put(repository)
    transaction.afterwards(lambda: platform.task_queue.send(SyncRepository(repository=repository.id)))


def _checked_path(field: str, path: str, faults: Faults) -> str:
    for error in check_source(None, path=path.strip()):
        faults.add(field, error.message.replace("the source", "the repository"))
    return clean_path(path.strip())


def _check_modules(platform: Platform, acting: Caller, repository: Repository, faults: Faults) -> None:
    names = [each.template for each in repository.modules]
    found = platform.store.many(Template, names)
    for index, module in enumerate(repository.modules):
        field, name, template = f"modules[{index}].template", module.template, found.get(module.template)
        if template is None:
            faults.add(field, templates.unknown(platform, name))
        elif names.index(name) != index:
            faults.add(field, f"Name {name} once.")
        elif template.abstract:
            faults.add(field, f"{name} is abstract, so it has no module.")
        elif not template.may_be_published_by(acting):
            faults.add(field, f"{acting.name} may not publish {name}. Grant it write on template:{name}.")
        elif module.tags and template.watch and template.watch.git.removesuffix(".git") != repository.url:
            faults.add(field, f"{name} watches another repository. End that watch first.")


def _follow_watches(
    platform: Platform,
    transaction: Transaction,
    acting: Caller,
    earlier: Repository,
    later: Repository | None,
) -> None:
    """A module's tags are published by its template's watch, which reads through the connection."""
    wanted: dict[str, WatchSpec | None] = {each.template: None for each in earlier.modules}
    if later:
        wanted |= {each.template: later.watch_of(each) for each in later.modules}
    has_new_principal = later is not None and later.principal != earlier.principal
    for name, template in platform.store.many(Template, wanted).items():
        spec = wanted[name]
        is_ours = template.watch is not None and earlier.serves(name, template.watch)
        if (spec or is_ours) and (template.watch != spec or has_new_principal or not is_ours):
            before = template.model_dump(include={"watch"})
            template.watch = spec
            changes = differences(before, template.model_dump(include={"watch"}))
            changes |= watch_settings.save(platform, transaction, acting, template)
            transaction.put(
                template, event("template.updated", acting.name, f"templates/{name}", changes, template=name)
            )


@retried
def disconnect(platform: Platform, caller: Caller, name: str) -> None:
    """What it has made stays. A batch that is applying may finish, and any other is cancelled."""
    caller.require("owner", "disconnect a repository")
    repository = find(platform, caller, name)
    for pull in platform.store.each(PullRequest, OPEN_PULL_REQUESTS.of(repository.key)):
        for id in pull.batches:
            cancel_batch(platform, id)
        pull.is_open = False
        platform.store.save(pull)
    sync = platform.store.must(Sync, name)
    merge = platform.store.get(Merge, sync.merge or "")
    with platform.store.transaction() as transaction:
        _follow_watches(platform, transaction, caller, repository, None)
        if merge and not merge.ended:
            merge.move_to("superseded", "Its repository was disconnected.")
            transaction.put(merge, merge.event("merge.ended", caller.name))
        transaction.delete(repository)
        transaction.delete(sync)
        transaction.put(event("repository.disconnected", caller.name, _subject(name), name=name))
    if merge and merge.status == "superseded":
        if batch := platform.store.get(Batch, merge.batch or merge.earlier_batch or ""):
            cancel_unless_applying(platform, batch)
        # A host that has gone for good must not keep its repository connected.
        with suppress(Refusal):
            reports.of_merge(open_connection(platform, repository), merge)


def request_sync(platform: Platform, caller: Caller, name: str) -> RepositoryView:
    """Does now what the next poll would do."""
    caller.require("write", "sync a repository")
    repository = find(platform, caller, name)
    platform.task_queue.send(SyncRepository(repository=name))
    return view(platform, repository)


@retried
def request_apply(platform: Platform, caller: Caller, name: str) -> RepositoryView:
    """As if the caller had merged the branch as it is."""
    caller.require("admin", "apply a repository's branch")
    if caller.limit:
        raise Forbidden(
            "A narrow token cannot apply a branch, since the connection's principal does the work."
        )
    repository = find(platform, caller, name)
    if repository.path is None:
        raise Conflict(f"The connection {name} has no `path`, so it applies no files.", code="wrong_state")
    sync = platform.store.must(Sync, name)
    sync.apply_requested_by = sorted({*sync.apply_requested_by, caller.name})
    with platform.store.transaction() as transaction:
        transaction.put(sync, event("repository.apply_requested", caller.name, _subject(name), name=name))
        transaction.afterwards(lambda: platform.task_queue.send(SyncRepository(repository=name)))
    return view(platform, repository)
