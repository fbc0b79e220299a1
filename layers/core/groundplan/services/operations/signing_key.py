"""Rotating the key that signs jobs' tokens and the links in approval mail."""

from groundplan.adapters.keyring import SigningKey
from groundplan.adapters.store.transactions import retried
from groundplan.domain.events.event import differences, event
from groundplan.domain.identity.principals import Caller
from groundplan.services.platform import Platform
from groundplan.wire.operations import KeyRotation, SigningKeyView


def read(platform: Platform, caller: Caller) -> SigningKeyView:
    caller.require("admin", "see when its signing key was rotated")
    return _view(platform.keyring.read_keys())


@retried
def rotate(platform: Platform, caller: Caller, asked: KeyRotation) -> SigningKeyView:
    """Jobs that exist keep the key that they began with, so no run ends."""
    caller.require("owner", "rotate its signing key")
    keys = platform.keyring.read_keys()
    before = _view(keys).model_dump(mode="json")
    keys.rotations.append(platform.keyring.new_rotation())
    if asked.revoke_links:
        keys.links_revoked_at = keys.rotations[-1].since
    changes = differences(before, _view(keys).model_dump(mode="json"))
    platform.store.save(keys, event("signing_key.rotated", caller.name, "signing-key", changes))
    return _view(keys)


def _view(keys: SigningKey) -> SigningKeyView:
    rotated_at = keys.rotations[-1].since if keys.rotations else None
    return SigningKeyView(rotated_at=rotated_at, links_revoked_at=keys.links_revoked_at)
