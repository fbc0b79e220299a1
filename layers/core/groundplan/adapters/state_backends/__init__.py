"""State files, read and locked the way OpenTofu's own backends do it."""

from groundplan.adapters.state_backends.files import DOWNLOAD_SECONDS, Lock, StateFile, StateVersion

__all__ = ["DOWNLOAD_SECONDS", "Lock", "StateFile", "StateVersion"]
