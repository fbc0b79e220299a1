"""Which Kubernetes cluster a resource uses. The callers have authorized what they do with it."""

from collections.abc import Iterable
from dataclasses import dataclass

from groundplan.domain.base.errors import Conflict
from groundplan.domain.integrations.integration import Integration
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.resource import Resource
from groundplan.services.platform import Platform
from groundplan.wire.jobs import NO_CLUSTER, EksCluster

# As the public EKS module names them.
EKS_OUTPUTS = ("cluster_name", "cluster_endpoint", "cluster_certificate_authority_data")


@dataclass(frozen=True)
class ClusterSource:
    """A kubeconfig integration; or an EKS cluster, the resource that provisions it and an AWS integration."""

    integration: Integration
    eks: EksCluster | None = None
    provisioner: Resource | None = None


def provisions_eks(resource: Resource) -> bool:
    found = [resource.outputs.get(name) for name in EKS_OUTPUTS]
    return resource.holds_infrastructure and all(one and (one.secret or one.plain) for one in found)


def find(
    platform: Platform, lineage: Lineage, integrations: Iterable[str], *, own: bool = False
) -> ClusterSource:
    """The resource's kubeconfig if it has one, or else the nearest ancestor's EKS cluster.

    With `own`, an EKS cluster that the resource itself provisions comes first. The AWS integration is always
    the resource's own, since being below a cluster must not lend a resource its ancestor's credentials.
    """
    resource = lineage.resource
    by_kind = {one.kind: one for one in platform.store.many(Integration, list(integrations)).values()}
    provisioner = resource if own and provisions_eks(resource) else None
    if "kubernetes" in by_kind and not (provisioner and "aws" in by_kind):
        return ClusterSource(by_kind["kubernetes"])
    if (provisioner := provisioner or _nearest(lineage)) is None:
        raise Conflict(NO_CLUSTER, code="no_cluster")
    if "aws" not in by_kind:
        raise Conflict(
            f"{resource.title} needs an integration of the kind aws to sign in to the EKS cluster of "
            f"{provisioner.title}, or one of the kind kubernetes.",
            code="no_cluster",
        )
    name, endpoint, authority = (str(platform.keyring.open(provisioner.outputs[one])) for one in EKS_OUTPUTS)
    return ClusterSource(
        by_kind["aws"], EksCluster(name=name, endpoint=endpoint, authority=authority), provisioner
    )


def _nearest(lineage: Lineage) -> Resource | None:
    for generation in lineage.generations():
        found = {
            one.outputs["cluster_endpoint"].fingerprint: one for one in generation if provisions_eks(one)
        }
        if len(found) > 1:
            raise Conflict(
                f"{' and '.join(one.title for one in found.values())} both provision a cluster, "
                "and are equally near. Choose with an integration of the kind kubernetes.",
                code="no_cluster",
            )
        if found:
            return next(iter(found.values()))
    return None
