"""Finding the actor that somebody means, in whatever letter case they typed the name."""

from groundplan.domain.identity.principals import name_claim
from groundplan.domain.identity.roles import SYSTEM
from groundplan.services.platform import Platform

# The portal calls the platform itself by its product name.
_PLATFORM = (SYSTEM, "groundplan")


def as_stored(platform: Platform, typed: str | None) -> str | None:
    if not typed:
        return typed
    return platform.store.claimant(name_claim(typed)) or (SYSTEM if typed.lower() in _PLATFORM else typed)
