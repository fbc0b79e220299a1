"""Which part of which cluster a resource shows, and signing in to it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.parse import urlsplit

from groundplan.adapters.kubernetes import Cluster, Connection, from_eks, from_kubeconfig
from groundplan.adapters.kubernetes.client import segment
from groundplan.domain.base.errors import Conflict, NotFound
from groundplan.domain.base.model import Json
from groundplan.domain.identity.principals import Caller
from groundplan.domain.integrations.integration import Integration
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.resource import Resource
from groundplan.services import access
from groundplan.services.graph import applied_objects
from groundplan.services.integrations import credentials, scopes
from groundplan.services.kubernetes import clusters
from groundplan.services.kubernetes.clusters import ClusterSource
from groundplan.services.platform import Platform

_SILENCE_SECONDS = 6
_DEPLOYING_PROVIDERS = ("kubernetes", "helm", "kubectl", "kustomization")
_EKS_DOMAINS = (".eks.amazonaws.com", ".eks.amazonaws.com.cn", ".api.aws", ".api.amazonwebservices.com.cn")


@dataclass(frozen=True)
class Reach:
    lineage: Lineage
    source: ClusterSource
    # None for the whole cluster.
    namespaces: frozenset[str] | None

    @property
    def integration(self) -> Integration:
        return self.source.integration

    @property
    def allows_exec(self) -> bool:
        return self.integration.config.get("allow_exec") is True


@dataclass(frozen=True)
class Visit:
    reach: Reach
    cluster: Cluster

    def path(self, namespace: str, plural: str, group: str = "/api/v1") -> str:
        """Every request goes through here, so that none leaves the resource's namespaces."""
        resource = self.reach.lineage.resource
        shown = self.reach.namespaces
        if shown is not None and namespace not in shown:
            raise NotFound(f'{resource.title} deploys nothing into the namespace "{namespace[:100]}".')
        return f"{group}/namespaces/{segment(namespace)}/{plural}"

    def pod_path(self, namespace: str, name: str) -> str:
        return f"{self.path(namespace, 'pods')}/{segment(name)}"

    def pod(self, namespace: str, name: str) -> dict[str, Json]:
        if (found := self.cluster.find(self.pod_path(namespace, name))) is None:
            raise NotFound(f'The namespace {namespace[:100]} has no pod "{name[:100]}".')
        return found


def reach_of(platform: Platform, lineage: Lineage) -> Reach:
    """From what was applied, since an edit that nobody has approved must open no cluster."""
    resource = lineage.resource
    if resource.used is None:
        raise Conflict(f"{resource.title} is not provisioned, so it has no cluster.", code="no_cluster")
    source = clusters.find(platform, lineage, resource.used.integrations, own=True)
    if source.integration.scope not in scopes.around(resource):
        raise Conflict(
            f'{resource.title} has been moved out of the scope of its integration "{source.integration.id}".',
            code="no_cluster",
        )
    if _stands_for_the_cluster(lineage, source):
        return Reach(lineage, source, None)
    objects = applied_objects.held(platform, resource.objects_task)
    if not (namespaces := frozenset(one.namespace for one in objects if one.namespace)):
        raise Conflict(
            f"{resource.title} neither provisions a cluster nor deploys into a namespace.", code="no_cluster"
        )
    return Reach(lineage, source, namespaces)


def _stands_for_the_cluster(lineage: Lineage, source: ClusterSource) -> bool:
    """Whether the resource shows the whole cluster, and not only the namespaces that it deploys into.

    Children inherit integrations and can repeat outputs, so only the topmost holder of either does.
    """
    resource = lineage.resource
    if source.eks:
        return source.provisioner is resource and _endpoint(resource) not in map(_endpoint, lineage.ancestors)
    assert resource.used is not None
    version = lineage.version(resource.used.version)
    has_provider = any(name.rpartition("/")[2] in _DEPLOYING_PROVIDERS for name in version.providers)
    deploys = version.kind == "spec" or version.generator or has_provider
    inherited = any(source.integration.id in one.settings.integrations for one in lineage.ancestors)
    return not (deploys or inherited)


def _endpoint(resource: Resource) -> str | None:
    value = resource.outputs.get("cluster_endpoint")
    return value.fingerprint if value else None


@contextmanager
def visit(platform: Platform, caller: Caller, resource_id: str) -> Iterator[Visit]:
    with entered(platform, reach_of(platform, access.lineage(platform, caller, resource_id))) as opened:
        yield opened


@contextmanager
def entered(platform: Platform, reach: Reach, read_only: bool = True) -> Iterator[Visit]:
    with Cluster(_connection(platform, reach, read_only), _SILENCE_SECONDS) as cluster:
        yield Visit(reach, cluster)


def _connection(platform: Platform, reach: Reach, read_only: bool) -> Connection:
    if (eks := reach.source.eks) is None:
        connection = from_kubeconfig(credentials.secrets_of(platform, reach.integration)["kubeconfig"])
    else:
        account = credentials.aws_account(platform, reach.integration)
        session = reach.lineage.resource.id
        connection = from_eks(
            eks.name,
            eks.endpoint,
            eks.authority,
            account.config.region,
            lambda: account.log_in(session, read_only).credentials,
        )
    if not platform.deployment.local:
        check_server_url(connection.server, eks is not None)
    return connection


def check_server_url(server: str, is_eks: bool) -> None:
    """A module can output any URL, and the function's own loopback serves Lambda's runtime."""
    try:
        url = urlsplit(server)
        usable = url.scheme == "https" and (not is_eks or (url.hostname or "").endswith(_EKS_DOMAINS))
    except ValueError:
        usable = False
    if not usable:
        what = "that of an EKS cluster" if is_eks else "one that starts with https://"
        raise Conflict(f"The cluster's address is not {what}.", code="no_cluster")
