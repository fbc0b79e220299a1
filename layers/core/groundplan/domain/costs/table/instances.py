"""EC2 instances, alone and in autoscaling groups."""

import math
from dataclasses import dataclass, field

from groundplan.domain.costs.attributes import Attributes
from groundplan.domain.costs.charges import Lines, NotPriced, hourly, monthly, plus_usage, repeated
from groundplan.domain.costs.table.network import PUBLIC_ADDRESS
from groundplan.domain.costs.table.volumes import Volume, block_device

SPOT = "Spot prices change with demand."
GROUP_SIZE = "Priced at its desired size, which scaling may change."

_TENANCIES = {"default": ("Shared", "BoxUsage*"), "dedicated": ("Dedicated", "DedicatedUsage*")}
_SYSTEMS = {
    "Linux/UNIX": "Linux",
    "Windows": "Windows",
    "Red Hat Enterprise Linux": "RHEL",
    "SUSE Linux": "SUSE",
}
# The image decides which device is the root. Amazon's and Ubuntu's images use these.
_ROOT_DEVICES = ("/dev/xvda", "/dev/sda1")
_USUAL_ROOT = Volume("gp2", 8)
# AWS's own example of detailed monitoring counts 7 metrics an instance.
_MONITORING = monthly("metric of detailed monitoring", "AmazonCloudWatch", "CW:MetricMonitorUsage").times(7)


@dataclass
class Machine:
    """What launching one instance makes."""

    type: str = ""
    tenancy: str = "default"
    # None where the plan does not show the image.
    system: str | None = None
    root: Volume | None = None
    volumes: dict[str, Volume] = field(default_factory=dict)
    monitored: bool = False
    public: bool = False

    def lines(self) -> Lines:
        if not self.type:
            raise NotPriced("Its instance type is chosen at launch.")
        if self.tenancy not in _TENANCIES:
            raise NotPriced("It is paid for through its dedicated host.")
        tenancy, usage_type = _TENANCIES[self.tenancy]
        system = self.system or "Linux"
        dedicated = " dedicated" if self.tenancy == "dedicated" else ""
        yield hourly(
            f"{self.type}{dedicated} {system} instance",
            "AmazonEC2",
            usage_type,
            instanceType=self.type,
            tenancy=tenancy,
            operatingSystem=system,
            preInstalledSw="NA",
            licenseModel="No License required",
            capacitystatus="Used",
        ).without(marketoption="CapacityBlock")
        for volume in (self.root or _USUAL_ROOT, *self.volumes.values()):
            yield from volume.lines()
        if self.monitored:
            yield _MONITORING
        if self.public:
            yield PUBLIC_ADDRESS
        if self.system is None:
            yield "Its image is assumed to be Linux, without a licence fee."
        if self.root is None:
            yield "Its image decides the root volume, which is assumed to be 8 GB of gp2."
        yield plus_usage("traffic and CPU credits")


def instance(instance: Attributes) -> Lines:
    if instance.block("instance_market_options").has("market_type") or instance.known("instance_lifecycle"):
        raise NotPriced(SPOT)
    machine = Machine()
    # Once it exists, an instance shows for itself all that it took from its template.
    if instance.has("launch_template") and not instance.known("id"):
        machine = from_template(instance.block("launch_template"), "id", "name")
    machine.type = instance.text("instance_type", machine.type or None)
    machine.tenancy = instance.text("tenancy", machine.tenancy)
    machine.system = _system(instance, "ami") or machine.system
    machine.monitored = instance.flag("monitoring", machine.monitored)
    machine.public = instance.flag("associate_public_ip_address", machine.public)
    if instance.names_existing("aws_eip", "public_ip"):
        # The elastic address has replaced the instance's own, and is priced itself.
        machine.public = False
    _add_block_devices(machine, instance)
    return machine.lines()


def autoscaling_group(group: Attributes) -> Lines:
    if group.text("desired_capacity_type", "units") != "units":
        raise NotPriced("Its size is not a number of instances.")
    smallest = group.number("min_size")
    size = min(max(group.number("desired_capacity", smallest), smallest), group.number("max_size"))
    if group.has("launch_configuration"):
        yield from repeated(_from_configuration(group).lines(), size)
    elif group.has("mixed_instances_policy"):
        yield from _mixed_instances(group.block("mixed_instances_policy"), size)
    else:
        yield from repeated(from_template(group.block("launch_template"), "id", "name").lines(), size)
    yield GROUP_SIZE


def from_template(specification: Attributes, *names: str) -> Machine:
    """`names` are the attributes of `specification` that may name the launch template."""
    template = specification.linked("aws_launch_template", *names)
    if template is None:
        raise NotPriced("Its launch template cannot be found in this plan.")
    if not _is_latest(specification.known("version"), template):
        raise NotPriced("It uses an earlier version of its launch template than the plan shows.")
    if template.block("instance_market_options").has("market_type"):
        raise NotPriced(SPOT)
    machine = Machine(
        type=template.text("instance_type", ""),
        tenancy=template.block("placement").text("tenancy", "default"),
        system=_system(template, "image_id"),
        monitored=template.block("monitoring").flag("enabled"),
        public=template.block("network_interfaces").flag("associate_public_ip_address"),
    )
    for mapping in template.blocks("block_device_mappings"):
        if not mapping.has("ebs"):
            continue
        device = mapping.text("device_name")
        if device in _ROOT_DEVICES and machine.root is None:
            machine.root = block_device(mapping.block("ebs"), _USUAL_ROOT.gigabytes)
        else:
            machine.volumes[device] = block_device(mapping.block("ebs"))
    return machine


def _is_latest(version: object, template: Attributes) -> bool:
    if version == "$Default":
        version = template.known("default_version")
    is_new = not template.known("id")
    return is_new or version in (None, "$Latest") or str(version) == str(template.known("latest_version"))


def _from_configuration(group: Attributes) -> Machine:
    configuration = group.linked("aws_launch_configuration", "launch_configuration")
    if configuration is None:
        raise NotPriced("Its launch configuration cannot be found in this plan.")
    if configuration.has("spot_price"):
        raise NotPriced(SPOT)
    machine = Machine(
        type=configuration.text("instance_type"),
        tenancy=configuration.text("placement_tenancy", "default"),
        system=_system(configuration, "image_id"),
        monitored=configuration.flag("enable_monitoring", True),
        public=configuration.flag("associate_public_ip_address"),
    )
    _add_block_devices(machine, configuration)
    return machine


def _mixed_instances(policy: Attributes, size: float) -> Lines:
    distribution = policy.block("instances_distribution")
    above_base = size > distribution.number("on_demand_base_capacity", 0)
    if above_base and distribution.number("on_demand_percentage_above_base_capacity", 100) < 100:
        raise NotPriced(SPOT)
    launch = policy.block("launch_template")
    # On-demand instances are launched in the order of the overrides.
    first = launch.block("override")
    source = first if first.has("launch_template_specification") else launch
    specification = source.block("launch_template_specification")
    machine = from_template(specification, "launch_template_id", "launch_template_name")
    machine.type = "" if first.has("instance_requirements") else first.text("instance_type", machine.type)
    yield from repeated(machine.lines(), math.ceil(size / max(first.number("weighted_capacity", 1), 1)))
    if launch.count("override") > 1:
        yield "Priced as the first of its instance types."


def _add_block_devices(machine: Machine, source: Attributes) -> None:
    if source.has("root_block_device"):
        machine.root = block_device(
            source.block("root_block_device"), (machine.root or _USUAL_ROOT).gigabytes
        )
    for device in source.blocks("ebs_block_device"):
        # An instance's state also lists the volumes that were attached to it, which are priced themselves.
        if not device.names_existing("aws_ebs_volume", "volume_id"):
            machine.volumes[device.text("device_name")] = block_device(device)


def _system(source: Attributes, name: str) -> str | None:
    image = source.linked("aws_ami", name)
    if image is None or not image.known("platform_details"):
        return None
    return image.choice("platform_details", _SYSTEMS)
