"""A git host's webhook. It only says which repository to sync, so a repeated or late one does no harm."""

from collections.abc import Mapping
from datetime import timedelta

from groundplan.adapters.git_hosts import host_class
from groundplan.adapters.store import retried
from groundplan.domain.base.errors import Unauthenticated
from groundplan.domain.base.ids import now
from groundplan.domain.base.queued_tasks import CheckWatch, SyncRepository
from groundplan.domain.repositories.git_host import GitHost
from groundplan.domain.repositories.repository import REPOSITORIES_AT, Repository, Sync
from groundplan.services.platform import Platform

# A burst of webhooks must not compete with the sync that they have started.
_NOTED_EVERY = timedelta(minutes=1)


def receive(platform: Platform, name: str, headers: Mapping[str, str], body: bytes) -> None:
    host = platform.store.get(GitHost, name)
    if host is None or not host_class(host.kind).is_signed(
        headers, body, platform.keyring.unseal(host.webhook_secret)
    ):
        raise Unauthenticated("The signature is not that of this git host's webhook secret.")
    if (delivery := host_class(host.kind).delivery(body)) is None:
        return
    for repository in platform.store.each(Repository, REPOSITORIES_AT.of(name, delivery.full_name.lower())):
        _note_arrival(platform, repository.id)
        if delivery.is_about_tag:
            for module in repository.modules:
                platform.task_queue.send(CheckWatch(template=module.template))
        else:
            platform.task_queue.send(SyncRepository(repository=repository.id))


@retried
def _note_arrival(platform: Platform, name: str) -> None:
    sync = platform.store.get(Sync, name)
    if sync and (sync.webhook_at is None or now() - sync.webhook_at > _NOTED_EVERY):
        sync.webhook_at = now()
        platform.store.save(sync)
