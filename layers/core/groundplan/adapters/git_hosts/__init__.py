"""Git hosts. Each module here but `base` is one kind of host, and names its class `HOST`."""

import pkgutil
from importlib import import_module
from typing import TYPE_CHECKING

# It loads an HTTP client, which a list of the kinds does without.
if TYPE_CHECKING:
    from groundplan.adapters.git_hosts.base import Host

KINDS = sorted(module.name for module in pkgutil.iter_modules(__path__) if module.name != "base")


def host_class(kind: str) -> "type[Host]":
    found: type[Host] = import_module(f"{__name__}.{kind}").HOST
    return found
