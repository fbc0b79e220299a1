"""Finds the tags that a cloud will refuse. Providers do not check them, so the apply would fail half-way."""

import unicodedata
from collections.abc import Collection, Iterator

from groundplan.domain.base.model import Json
from groundplan.domain.graph.objects import plane_of
from groundplan_runner.tofu.plan_json import PlanJson, ResourceChange
from groundplan_runner.tofu.redaction import Hidden

_MOST_TAGS = 50
_FEWER_TAGS = {
    **dict.fromkeys(("aws_s3_object", "aws_s3_bucket_object", "aws_s3_object_copy"), 10),
    **dict.fromkeys(("azurerm_automation_account", "azurerm_cdn_profile", "azurerm_cdn_endpoint"), 15),
    **dict.fromkeys(("azurerm_dns_zone", "azurerm_dns_a_record"), 15),
    **dict.fromkeys(("azurerm_private_dns_zone", "azurerm_private_dns_a_record"), 15),
}
_LONGEST_KEY = {"aws": 128, "azure": 512}
_LONGEST_VALUE = 256
_AWS_PUNCTUATION = "_.:/=+-@"
_NOT_IN_AZURE_KEYS = "<>%&\\?/"
# The types of EC2 and Auto Scaling, which take characters that other AWS services refuse.
_ANY_CHARACTER = (
    *("aws_ami", "aws_autoscaling_", "aws_customer_gateway", "aws_default_", "aws_ebs_", "aws_ec2_"),
    *("aws_egress_only_", "aws_eip", "aws_flow_log", "aws_instance", "aws_internet_gateway", "aws_key_pair"),
    *("aws_launch_template", "aws_nat_gateway", "aws_network_acl", "aws_network_interface"),
    *("aws_placement_group", "aws_route_table", "aws_security_group", "aws_spot_", "aws_subnet"),
    *("aws_vpc_", "aws_vpn_"),
)
_NAMED = 3


def refused_tags(document: PlanJson, tags: dict[str, str], untagged_types: Collection[str]) -> list[str]:
    """One warning for each type and fault in a redacted plan. It names a tag's key, and never its value."""
    addresses: dict[tuple[str, str], list[str]] = {}
    for resource in document["resource_changes"]:
        default_tags = {} if resource["type"] in untagged_types else tags
        for fault in _faults(resource, _tags_to_write(resource, default_tags)):
            addresses.setdefault((resource["type"], fault), []).append(resource["address"])
    warnings = []
    for (kind, fault), found in addresses.items():
        more = f" and {len(found) - _NAMED:,} more" if len(found) > _NAMED else ""
        warnings.append(
            f"The apply is likely to fail at {', '.join(found[:_NAMED])}{more}: {fault}. "
            f"Change the tags, or import a version with {kind} in `untagged_types`."
        )
    return warnings


def _tags_to_write(resource: ResourceChange, default_tags: dict[str, str]) -> dict[str, Json]:
    """Empty unless the plan creates the object or changes its tags. An unknown value is None."""
    change = resource["change"]
    after = change.get("after")
    if resource["mode"] != "managed" or not isinstance(after, dict):
        return {}
    unknown = _as_map(change.get("after_unknown"))
    name = "tags_all" if "tags_all" in after or "tags_all" in unknown else "tags"
    if unknown.get("tags_all") is True:
        # One unknown value hides all of `tags_all`, though the other tags are certain to be in it.
        return default_tags | dict.fromkeys(_as_map(unknown.get("tags"))) | _as_map(after.get("tags"))
    tags = dict.fromkeys(_as_map(unknown.get(name))) | _as_map(after.get(name))
    unchanged = tags == _as_map(change.get("before")).get(name)
    return {} if unchanged and "create" not in change["actions"] else tags


def _as_map(value: Json) -> dict[str, Json]:
    return value if isinstance(value, dict) else {}


def _faults(resource: ResourceChange, tags: dict[str, Json]) -> Iterator[str]:
    kind = resource["type"]
    cloud = plane_of(resource["provider_name"])
    if cloud not in _LONGEST_KEY:
        return
    most = _FEWER_TAGS.get(kind, _MOST_TAGS)
    if len(tags) > most:
        yield f"it would have {len(tags)} tags, and {kind} takes at most {most}"
    for key, value in tags.items():
        text = value if isinstance(value, str) and not isinstance(value, Hidden) else ""
        if len(key) > _LONGEST_KEY[cloud]:
            yield f'the key of the tag "{key[:40]}…" is longer than {_LONGEST_KEY[cloud]} characters'
        elif len(text) > _LONGEST_VALUE:
            yield f'the value of the tag "{key}" is longer than {_LONGEST_VALUE} characters'
        elif refused := _refused_characters(cloud, kind, key, text):
            yield f'the tag "{key}" holds {", ".join(map(repr, refused[:5]))}, which {kind} does not take'


def _refused_characters(cloud: str, kind: str, key: str, value: str) -> list[str]:
    if cloud == "azure":
        return sorted(set(key) & set(_NOT_IN_AZURE_KEYS))
    if kind == "aws_vpc" or kind.startswith(_ANY_CHARACTER):
        return []
    # AWS's pattern is [\p{L}\p{Z}\p{N}_.:/=+\-@]*.
    others = set(key + value) - set(_AWS_PUNCTUATION)
    return sorted(one for one in others if unicodedata.category(one)[0] not in "LZN")
