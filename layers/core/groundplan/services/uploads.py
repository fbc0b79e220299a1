"""What is too large for a request's body: a version's code, or a long file of resources."""

import re

from groundplan.domain.base import limits
from groundplan.domain.base.errors import Invalid, TooLarge
from groundplan.domain.base.ids import new_id
from groundplan.domain.identity.principals import Caller
from groundplan.domain.templates.template import PUBLISHED_BY
from groundplan.services import access
from groundplan.services.platform import Platform
from groundplan.wire.templates import NewUpload, Upload


def key_of(principal: str, upload: str) -> str:
    return f"uploads/{principal}/{upload}"


def create(platform: Platform, caller: Caller, new: NewUpload) -> Upload:
    if new.purpose == "batch":
        access.require_member(platform, caller)
    elif caller.capped("write") != "write" or not any(
        platform.store.ids(PUBLISHED_BY.of(subject), 1) for subject in caller.subjects
    ):
        caller.require("admin", "upload a version's code")
    id = new_id("upl")
    return Upload(id=id, url=platform.artifacts.put_url(key_of(caller.name, id)))


def keep(platform: Platform, caller: Caller, data: bytes) -> str:
    """For what the platform has fetched in the caller's name. Gives the upload's id."""
    id = new_id("upl")
    platform.artifacts.write(key_of(caller.name, id), data)
    return id


def read_body(platform: Platform, caller: Caller, upload: str) -> bytes:
    key = key_of(caller.name, upload)
    size = platform.artifacts.size(key) if upload.isidentifier() and upload.isascii() else None
    if size is None:
        raise Invalid.field(
            "upload", "You have uploaded nothing under this id. PUT the body to its url first."
        )
    if size > limits.UPLOADED_BODY_BYTES:
        raise TooLarge(f"The upload has {size:,} bytes, and a body may have {limits.UPLOADED_BODY_BYTES:,}.")
    return platform.artifacts.read(key) or b""


def erase(platform: Platform, caller: Caller, upload: str) -> None:
    """Erasing goes by prefix, so anything but a whole id is left alone."""
    if re.fullmatch("upl_[0-9a-z]{20}", upload):
        platform.artifacts.erase(key_of(caller.name, upload))
