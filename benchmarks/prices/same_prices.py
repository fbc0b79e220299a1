"""Takes unit prices from Infracost's recorded lines: a line's cost, divided by its quantity.

Each query gets one price, which then serves every object. So two things that differ in price, but that
Groundplan takes for the same product, show up as a miss.
"""

import re
from collections import defaultdict

from groundplan.domain.costs.prices import HOURS_A_MONTH, Price
from groundplan.domain.costs.usage import Component, Usage
from prices.recorded import Line, Recorded

# From Groundplan's words for a component to the label of the same thing in the same object's table.
_LABELS = {
    r"(\S+)( dedicated)? Linux instance": r"Instance usage \(Linux/UNIX, on-demand, \1\)",
    r"(db\.\S+) (\S+-AZ) .*": r"Database instance \(on-demand, \2, \1\)",
    r"(db\.\S+) .*Aurora .*": r"Database instance \(on-demand, (I/O-optimized, )?\1\)",
    r"(cache\.\S+) .*": r"ElastiCache \(on-demand, \1\)",
    r"(\S+) (data|master|warm) node": r".*\(on-demand, \1\.(elastic)?search\)",
    r"(\S+) broker": r"Instance \(\1\)",
    r"GB of broker storage": r"Storage",
    r"GB of standard storage": r"Storage \((magnetic|standard)\)",
    r"GB of (\w+) storage": r"Storage \(.*\1\)",
    r"\w+ IOPS": r"(Provisioned|Storage) (GP3 )?IOPS.*",
    r"MiB/s of gp3 throughput": r"Provisioned throughput|Throughput \(gp3\)",
    r"metric of detailed monitoring": r"EC2 detailed monitoring",
    r"Fargate vCPU": r"Per vCPU per hour",
    r"GB of Fargate memory": r"Per GB per hour",
    r"EKS cluster": r"EKS cluster",
    r"EKS extended support": r"EKS cluster \(extended support\)",
    r"read capacity unit": r"Read capacity unit \(RCU\)",
    r"write capacity unit": r"Write capacity unit \(WCU\)",
    r"replicated write capacity unit.*": r"Replicated write capacity unit \(rWCU\)",
    r"public IPv4 address": r"IP address \(if unused\)",
    r".*endpoint.*": r"Endpoint \(.*\)",
    r"KMS key": r"Customer master key",
    r"(\w+ load balancer|NAT gateway|transit gateway attachment|VPN connection|secret|hosted zone)": r"\1",
}


def same_prices(usage: Usage, recorded: dict[str, Recorded]) -> tuple[dict[str, Price], dict[str, str]]:
    """The prices by key, and the address of the object that each was taken from."""
    offers = defaultdict(list)
    for one in usage.objects:
        for component in one.after.components:
            for line in recorded[one.address].lines if one.address in recorded else ():
                if line.dollars and _is_same_thing(component, line):
                    offers[component.query.key].append((line, component, one.address))
    prices, sources = {}, {}
    for key, found in offers.items():
        # The largest amount has lost least to rounding.
        line, component, sources[key] = max(found, key=lambda offer: offer[0].dollars)
        prices[key] = Price(usd=_unit_price(component, line))
    _separate_extended_support(usage, prices)
    return prices, sources


def _is_same_thing(component: Component, line: Line) -> bool:
    for words, label in _LABELS.items():
        if found := re.fullmatch(words, component.words):
            pattern = re.sub(r"\\(\d)", lambda group, found=found: re.escape(found[int(group[1])]), label)
            return re.fullmatch(pattern, line.label, re.I) is not None
    return False


def _unit_price(component: Component, line: Line) -> float:
    price = line.dollars / line.quantity
    if component.query.unit == "hour" and line.unit != "hours":
        return price / HOURS_A_MONTH
    return price


def _separate_extended_support(usage: Usage, prices: dict[str, Price]) -> None:
    """Infracost has one line for a cluster in extended support, where AWS lists a price and a surcharge."""
    keys = {query.usage_type: query.key for query in usage.queries if query.key in prices}
    if surcharge := keys.get("AmazonEKS-Hours:extendedSupport"):
        prices[surcharge] = Price(usd=prices[surcharge].usd - prices[keys["AmazonEKS-Hours:perCluster"]].usd)
