"""What keeps a resource from moving, whoever asks. An ordinary move reads none of its descendants."""

from functools import cache

from groundplan.domain.base import limits
from groundplan.domain.base.errors import Conflict, Invalid
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.listings import BY_STATUS
from groundplan.domain.resources.resource import Resource
from groundplan.domain.runs.run import Run
from groundplan.domain.templates.template import TEMPLATES, Template
from groundplan.services.kubernetes import clusters
from groundplan.services.moves.proposal import Proposal
from groundplan.services.resources import cycles, naming, parents, unfinished_moves


def require_none(proposal: Proposal) -> None:
    platform, resource = proposal.platform, proposal.before.resource
    unfinished_moves.require_none(platform, resource, "move")
    parents.require_provisioned(proposal.gained)
    cycles.require_none(platform, proposal.caller, resource, proposal.parent_ids)
    _take_name(proposal)
    _require_no_apply(proposal)
    _require_few_ancestors(proposal)
    _require_same_clusters(proposal)


def _take_name(proposal: Proposal) -> None:
    """The commit would refuse a name that is claimed, but a preview has none."""
    platform, resource = proposal.platform, proposal.after.resource
    if proposal.template.names == "per_parent":
        naming.take_name(platform, proposal.template, resource)
    held = {claim.name for claim in proposal.before.resource.claims()}
    for claim in resource.claims():
        if claim.refusal and claim.name not in held and platform.store.claimant(claim.name):
            raise claim.refusal


def _require_no_apply(proposal: Proposal) -> None:
    store = proposal.platform.store
    busy = [proposal.before, *proposal.below(store.each(Resource, BY_STATUS.of("in_progress")))]
    by_run = {each.resource.run.id: each for each in busy if each.resource.run}
    for run in store.many(Run, by_run).values():
        if run.status == "applying":
            raise Conflict(
                f"Cannot move {proposal.before.resource.title}: {by_run[run.id].path} is being applied. "
                f"Move it when run {run.id} has ended.",
                code="run_in_progress",
            )


def _require_few_ancestors(proposal: Proposal) -> None:
    if not proposal.gained or _most_ancestors_below(proposal) <= limits.ANCESTORS:
        return
    for lineage in proposal.subtree():
        if (count := len(proposal.foresee(lineage).resource.ancestors)) > limits.ANCESTORS:
            message = (
                f"A resource may have {limits.ANCESTORS} ancestors, and {lineage.path} would have {count}."
            )
            raise Invalid.field("parents", message)


def _most_ancestors_below(proposal: Proposal) -> int:
    """As many as the templates allow to the resource or to any descendant."""
    templates = {each.id: each.parents for each in proposal.platform.store.each(Template, TEMPLATES)}

    @cache
    def most(name: str) -> int:
        return sum(1 + most(parent) for parent in templates[name])

    @cache
    def is_below(name: str) -> bool:
        return name == proposal.template.id or any(map(is_below, templates[name]))

    return max(most(name) for name in templates if is_below(name))


def _require_same_clusters(proposal: Proposal) -> None:
    """A run finds its EKS cluster among the ancestors, so under another a destroy would miss objects."""
    if not any(map(clusters.provisions_eks, (*proposal.left, *proposal.gained))):
        return
    for lineage in proposal.subtree():
        endpoint = _cluster_in_use(proposal, lineage)
        if endpoint and endpoint != _cluster_in_use(proposal, proposal.foresee(lineage)):
            raise Conflict(
                f"Cannot move {proposal.before.resource.title}: {lineage.path} has objects in the cluster of "
                "an ancestor, and would lose sight of them. Destroy it, move it, and provision it again.",
                code="cluster_changes",
            )


def _cluster_in_use(proposal: Proposal, lineage: Lineage) -> str | None:
    resource = lineage.resource
    if not (resource.has_objects and resource.used and lineage.version(resource.used.version).needs_cluster):
        return None
    try:
        eks = clusters.find(proposal.platform, lineage, resource.used.integrations).eks
    except Conflict:
        return None
    return eks.endpoint if eks else None
