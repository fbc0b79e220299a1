"""Gateways, load balancers, addresses, endpoints and VPN connections."""

from groundplan.domain.costs.attributes import Attributes
from groundplan.domain.costs.charges import Charge, Lines, NotPriced, hourly, plus_usage

PUBLIC_ADDRESS = hourly("public IPv4 address", "AmazonVPC", "PublicIPv4:InUseAddress")

_BALANCERS = {
    "application": "Load Balancer-Application",
    "network": "Load Balancer-Network",
    "gateway": "Load Balancer-Gateway",
}
_ENDPOINTS = {
    "Gateway": None,
    "Interface": hourly("interface endpoint in a zone", "AmazonVPC", "VpcEndpoint-Hours"),
    "GatewayLoadBalancer": hourly("gateway load balancer endpoint", "AmazonVPC", "VpcEndpoint-GWLBE-Hours"),
}
_BALANCER_USAGE = plus_usage("traffic, and the public addresses that it takes as it scales")


def attachment(kind: str) -> Charge:
    return hourly(
        "transit gateway attachment", "AmazonVPC", "TransitGateway-Hours", operation=f"TransitGateway{kind}"
    )


def elastic_ip(address: Attributes) -> Lines:
    # AWS charges nothing for an address that its customer brought.
    if address.text("public_ipv4_pool", "amazon") == "amazon":
        yield PUBLIC_ADDRESS


def nat_gateway(gateway: Attributes) -> Lines:
    if gateway.text("availability_mode", "zonal") != "zonal":
        raise NotPriced("Its cost depends on how many zones it spreads to.")
    yield hourly("NAT gateway", "AmazonEC2", "NatGateway-Hours")
    yield plus_usage("traffic")


def load_balancer(balancer: Attributes) -> Lines:
    family = balancer.choice("load_balancer_type", _BALANCERS, "application")
    kind = balancer.text("load_balancer_type", "application")
    charge = hourly(f"{kind} load balancer", "AWSELB", "LoadBalancerUsage", productFamily=family)
    if kind == "gateway":
        # This kind is charged in each of its zones.
        yield charge.times(balancer.count("subnet_mapping") or balancer.count("subnets") or 1)
        yield plus_usage("traffic")
    else:
        yield charge
        yield _BALANCER_USAGE


def classic_load_balancer(_: Attributes) -> Lines:
    yield hourly("classic load balancer", "AWSELB", "LoadBalancerUsage", productFamily="Load Balancer")
    yield _BALANCER_USAGE


def endpoint(endpoint: Attributes) -> Lines:
    if charge := endpoint.choice("vpc_endpoint_type", _ENDPOINTS, "Gateway"):
        # Without subnets of its own it is given them by associations, and needs at least one.
        yield charge.times(endpoint.count("subnet_ids") or 1)
        yield plus_usage("traffic")


def vpn_connection(connection: Attributes) -> Lines:
    if connection.text("tunnel_bandwidth", "standard") != "standard" or connection.flag(
        "enable_acceleration"
    ):
        raise NotPriced("Groundplan has no price for large or accelerated tunnels.")
    yield hourly("VPN connection", "AmazonVPC", "VPN-Usage-Hours:ipsec.1")
    if connection.has("transit_gateway_id"):
        yield attachment("VPN")
    yield plus_usage("traffic, and the public addresses of its tunnels")
