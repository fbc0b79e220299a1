"""EKS, and ECS services on Fargate."""

import re
from datetime import date

from groundplan.domain.costs.attributes import Attributes
from groundplan.domain.costs.charges import Lines, NotPriced, hourly, plus_usage, repeated
from groundplan.domain.costs.table.instances import GROUP_SIZE, SPOT, Machine, from_template
from groundplan.domain.costs.table.network import PUBLIC_ADDRESS
from groundplan.domain.costs.table.volumes import Volume

# By the minor version of Kubernetes, from EKS's release calendar. Earlier versions are past it too.
_END_OF_STANDARD_SUPPORT = {
    31: date(2025, 11, 26),
    32: date(2026, 3, 23),
    33: date(2026, 7, 29),
    34: date(2026, 12, 2),
    35: date(2027, 3, 27),
}
_SIZE = re.compile(r"(\d{1,6}(?:\.\d+)?|\.\d+) ?(vcpu|gb)?", re.I)


def eks_cluster(cluster: Attributes) -> Lines:
    if cluster.block("control_plane_scaling_config").text("tier", "standard") != "standard":
        raise NotPriced("Groundplan has no price for a provisioned control plane.")
    yield hourly("EKS cluster", "AmazonEKS", "AmazonEKS-Hours:perCluster")
    upgrades_itself = cluster.block("upgrade_policy").text("support_type", "EXTENDED") == "STANDARD"
    if not upgrades_itself and _is_past_standard_support(cluster.text("version", ""), cluster.planned_on):
        yield hourly("EKS extended support", "AmazonEKS", "AmazonEKS-Hours:extendedSupport")
    if cluster.block("compute_config").flag("enabled"):
        yield plus_usage("the nodes of Auto Mode")


def _is_past_standard_support(version: str, day: date | None) -> bool:
    found = re.fullmatch(r"1\.(\d+)", version)
    if not found or day is None:
        return False
    minor = max(int(found[1]), min(_END_OF_STANDARD_SUPPORT))
    return day >= _END_OF_STANDARD_SUPPORT.get(minor, date.max)


def eks_node_group(group: Attributes) -> Lines:
    if group.text("capacity_type", "ON_DEMAND") != "ON_DEMAND":
        raise NotPriced(SPOT)
    machine = Machine()
    if group.has("launch_template"):
        machine = from_template(group.block("launch_template"), "id", "name")
    image = group.text("ami_type", "")
    if image != "CUSTOM" and machine.system is None:
        machine.system = "Windows" if image.startswith("WINDOWS") else "Linux"
    machine.type = group.first("instance_types", machine.type or "t3.medium")
    if machine.root is None:
        usual = 50 if machine.system == "Windows" else 20
        machine.root = Volume("gp2", group.number("disk_size", 0) or usual)
    yield from repeated(machine.lines(), group.block("scaling_config").number("desired_size"))
    yield GROUP_SIZE
    if group.count("instance_types") > 1:
        yield "Priced as the first of its instance types."


def ecs_service(service: Attributes) -> Lines:
    capacity = _capacity_of(service)
    # The instances that it runs on are objects of their own.
    if capacity == {"EC2"}:
        return
    if "FARGATE_SPOT" in capacity:
        raise NotPriced(SPOT)
    if capacity != {"FARGATE"}:
        raise NotPriced("The plan does not show that it runs on Fargate.")
    task = service.linked("aws_ecs_task_definition", "task_definition")
    if task is None:
        raise NotPriced("Its task definition cannot be found in this plan.")
    count = service.number("desired_count", 0)
    yield from repeated(_fargate_task(task), count)
    if service.block("network_configuration").flag("assign_public_ip"):
        yield PUBLIC_ADDRESS.times(count)
    yield GROUP_SIZE


def _capacity_of(service: Attributes) -> set[str]:
    strategy = service.blocks("capacity_provider_strategy")
    if not strategy and service.has("launch_type"):
        return {service.text("launch_type")}
    if not strategy:
        cluster = service.linked("aws_ecs_cluster", "cluster")
        if cluster and (providers := cluster.linked("aws_ecs_cluster_capacity_providers", "name")):
            strategy = providers.blocks("default_capacity_provider_strategy")
    used = [one for one in strategy if one.number("weight", 0) or one.number("base", 0)]
    return {one.text("capacity_provider") for one in used or strategy}


def _fargate_task(task: Attributes) -> Lines:
    platform = task.block("runtime_platform")
    if platform.text("operating_system_family", "LINUX") != "LINUX":
        raise NotPriced("Groundplan has no price for Windows on Fargate.")
    kind = platform.choice("cpu_architecture", {"X86_64": "Fargate", "ARM64": "Fargate-ARM"}, "X86_64")
    yield hourly(f"{kind} vCPU", "AmazonECS", f"{kind}-vCPU-Hours:perCPU").times(_size(task, "cpu"))
    yield hourly(f"GB of {kind} memory", "AmazonECS", f"{kind}-GB-Hours").times(_size(task, "memory"))
    storage = hourly("GB of Fargate storage", "AmazonECS", "Fargate-EphemeralStorage-GB-Hours")
    yield storage.times(task.block("ephemeral_storage").number("size_in_gib", 0)).beyond(20)


def _size(task: Attributes, name: str) -> float:
    """In vCPUs or GB. A bare number counts 1,024ths of them."""
    found = _SIZE.fullmatch(task.text(name))
    if not found:
        raise NotPriced(f"The {name} of its task definition cannot be read.")
    return float(found[1]) if found[2] else float(found[1]) / 1024
