"""What a module asks for and gives back. OpenTofu is the authority; the source fills in what it omits."""

from groundplan.adapters.files.modules.schema import inspect_module

__all__ = ["inspect_module"]
