from groundplan.services.operations import signing_key
from groundplan.services.platform import platform
from groundplan.wire.operations import KeyRotation, SigningKeyView
from groundplan_functions.api.routing import Routes, caller

routes = Routes()


@routes.get("/v1/signing-key")
def read_signing_key() -> SigningKeyView:
    """See when the signing key was last rotated"""
    return signing_key.read(platform(), caller())


@routes.post("/v1/signing-key/rotate")
def rotate_signing_key(body: KeyRotation) -> SigningKeyView:
    """Rotate the key that signs jobs' tokens and mail links"""
    return signing_key.rotate(platform(), caller(), body)
