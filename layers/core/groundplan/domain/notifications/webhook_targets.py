"""Where a webhook may lead."""

import re
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import urlsplit

Address = IPv4Address | IPv6Address

_UNICAST = ip_network("2000::/3")
# Python's own idea of these differs between its releases.
_SPECIAL = [ip_network(each) for each in ("192.0.0.0/24", "2001::/23", "2002::/16")]
_INNER_NAME = re.compile(r"[^.]*|.*\.(localhost|local|internal)")
PRIVATE = "It leads to a private or link-local address. Use one that the internet can reach."


def may_reach(address: Address, local: bool) -> bool:
    """A local platform serves its own machine and network, but no link-local address either."""
    if isinstance(address, IPv6Address) and address.ipv4_mapped:
        address = address.ipv4_mapped
    if local:
        return not address.is_link_local
    # Outside this range lie the forms that wrap an IPv4 address, such as NAT64's.
    if isinstance(address, IPv6Address) and address not in _UNICAST:
        return False
    return address.is_global and not address.is_multicast and not any(address in net for net in _SPECIAL)


def fault(url: str, local: bool) -> str | None:
    """What is wrong with a URL on its face. A name is looked up and judged at each delivery."""
    try:
        parts = urlsplit(url)
        host, _ = parts.hostname, parts.port
        (host or "").encode("idna")
    except ValueError:
        return "It is not a valid URL."
    if not host or parts.scheme not in (("http", "https") if local else ("https",)):
        return "Give a URL that starts with https://."
    if not re.fullmatch(r"[!-~]+", url):
        return "Percent-encode spaces and characters outside ASCII."
    if "@" in parts.netloc:
        return "Leave out the user and password. Check the webhook's signature instead."
    try:
        reachable = may_reach(ip_address(host), local)
    except ValueError:
        reachable = local or not _INNER_NAME.fullmatch(host.rstrip("."))
    return None if reachable else PRIVATE
