"""A resource's outputs as `terraform_remote_state` reads them."""

import re

from groundplan.domain.base.model import Json


def type_of(value: Json) -> Json:
    """The type that `jsondecode` would give the value, as a state file writes it."""
    if isinstance(value, dict):
        return ["object", {name: type_of(each) for name, each in value.items()}]
    if isinstance(value, list):
        return ["tuple", [type_of(each) for each in value]]
    if isinstance(value, bool):
        return "bool"
    if isinstance(value, str):
        return "string"
    return "dynamic" if value is None else "number"


def data_block(url: str, resource_id: str, name: str) -> str:
    """HCL to paste. It holds no token, which tofu would copy into the reader's own state."""
    label = re.sub(r"[^A-Za-z0-9_]+", "_", name).strip("_")
    if not label[:1].isalpha():
        label = f"resource_{label}".rstrip("_")
    return f"""data "terraform_remote_state" "{label}" {{
  backend = "http"
  config = {{
    address  = "{url.rstrip("/")}/v1/resources/{resource_id}/remote-state"
    username = "groundplan" # Set TF_HTTP_PASSWORD to a token that may read the resource.
  }}
}}
"""
