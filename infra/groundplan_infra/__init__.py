"""Groundplan for CDK apps. `from groundplan_infra import Groundplan` needs Node, as all CDK code does."""

from typing import TYPE_CHECKING, Any

from groundplan_infra.issuer import Issuer
from groundplan_infra.settings import OpenTofu

if TYPE_CHECKING:
    from groundplan_infra.construct import Groundplan

__all__ = ["Groundplan", "Issuer", "OpenTofu"]


def __getattr__(name: str) -> Any:
    # Importing CDK starts Node, which bundling and deploying do not need and may first have to fetch.
    if name == "Groundplan":
        from groundplan_infra.construct import Groundplan

        return Groundplan
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
