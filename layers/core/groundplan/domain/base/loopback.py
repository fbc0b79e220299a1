"""The one definition of loopback: a host that can only be this machine."""

import ipaddress


def is_loopback(host: str | None) -> bool:
    """`host` is a URL's `hostname`, so it has no port and no brackets."""
    try:
        return ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return host == "localhost"
