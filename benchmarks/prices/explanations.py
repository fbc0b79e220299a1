"""Why an amount differs from Infracost's. These only label a miss, and never turn one into a match."""

import re

from groundplan.domain.costs.cost import ObjectCost
from prices.recorded import Recorded

UNEXPLAINED = "UNEXPLAINED"

_BY_OVERRIDE = {
    "reserved_instance_term": "Its usage file makes it a reserved instance",
    "operating_system": "Its usage file makes it Windows",
    "instances": "Its usage file gives another number of instances",
    "monthly_hrs": "Its usage file gives fewer hours",
}
_BY_LABEL = {
    r"CPU credits": "Infracost counts the CPU credits of its usage file as fixed",
    r"Extended support": "Groundplan leaves out RDS extended support",
    r"Performance Insights Long": "Groundplan leaves out long retention of Performance Insights",
    r"EBS-optimized": "Groundplan leaves out the fee for EBS optimization of old instance types",
}
_BY_ADDRESS = {
    r"\.aws_(open|elastic)search_domain\.": "Infracost counts one volume, not one for each data node",
    r"\.aws_msk_cluster\.": "Infracost counts brokers' storage as usage",
    r"\.aws_eip\.": "Infracost counts an attached address as free",
    r"_min_size_zero$": "Infracost counts one instance in a group of none",
    r"\.mysql-iops": "Infracost raises storage or IOPS to the least that RDS accepts",
    r"\.instance_withLaunchTemplateOverride$": "Infracost merges an overridden volume with its template's",
    r"\.aws_autoscaling_group\.asg_(lt|mixed)_": "Infracost counts no root volume for a launch template",
}


def explain(ours: ObjectCost, theirs: Recorded) -> str:
    """The first reason that applies. There may be others as well."""
    for override, reason in _BY_OVERRIDE.items():
        if override in theirs.overrides:
            return reason
    for label, reason in _BY_LABEL.items():
        if any(line.dollars and not line.is_usage and re.match(label, line.label) for line in theirs.lines):
            return reason
    if any("autoscaling" in line.label for line in theirs.lines):
        return "Infracost counts capacity under a scaling target as usage"
    for address, reason in _BY_ADDRESS.items():
        if re.search(address, ours.address):
            return reason
    if any("public IPv4" in component for component in ours.components):
        return "Infracost leaves out instances' public addresses"
    return UNEXPLAINED
