"""Reads the simulated AWS directly, so that nothing rests on Groundplan's own word."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import boto3
import botocore.session
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from groundplan.domain.base.errors import Refusal
from groundplan_cli import output
from groundplan_cli.demo.stage import Stage

_TAG = "CostCenter"


def wake_the_cloud(url: str) -> None:
    """It starts, and loads each service, on first use. Otherwise the first plan would wait for that."""
    session, once = _session("us-east-1"), Config(proxies={}, retries={"total_max_attempts": 1})
    with suppress(BotoCoreError, ClientError):
        session.client("sts", endpoint_url=url, config=once).get_caller_identity()
        session.client("ec2", endpoint_url=url, config=once).describe_vpcs()


def look_in_the_cloud(stage: Stage) -> None:
    stage.tell(f"Neither module mentions {_TAG}. This is what boto3 finds in the simulated AWS:")
    network, shop = stage.client.resources.find("main"), stage.client.resources.find("shop")
    wanted = stage.client.resources.find("retail").tags[_TAG].value
    vpc, bucket = network.outputs["vpc_id"].value, shop.outputs["bucket"].value
    region = network.inputs["region"].value
    session, direct = _session(region), Config(proxies={})
    ec2 = session.client("ec2", endpoint_url=stage.platform.cloud_url, config=direct)
    s3 = session.client("s3", endpoint_url=stage.platform.cloud_url, config=direct)

    subnets = ec2.describe_subnets(Filters=[{"Name": "vpc-id", "Values": [vpc]}])["Subnets"]
    [group] = ec2.describe_security_groups(GroupIds=[shop.outputs["security_group_id"].value])[
        "SecurityGroups"
    ]
    found = [
        *((each["SubnetId"], each["CidrBlock"], _tags(each.get("Tags", []))) for each in subnets),
        (group["GroupId"], f"in {group['VpcId']}", _tags(group.get("Tags", []))),
        (bucket, "", _tags(s3.get_bucket_tagging(Bucket=bucket)["TagSet"])),
    ]
    output.say()
    output.table(
        ["object", "network", "tags"],
        (
            [name, place, (" ".join(f"{k}={v}" for k, v in tags.items()), "cyan")]
            for name, place, tags in found
        ),
        indent="  ",
    )
    tagged = subnets and all(tags.get(_TAG) == wanted for *_, tags in found)
    private = all(s3.get_public_access_block(Bucket=bucket)["PublicAccessBlockConfiguration"].values())
    if not (tagged and private and group["VpcId"] == vpc):
        raise Refusal("The simulated AWS does not hold what was applied.")
    output.say()
    output.say(("✓ ", "green"), f"The account's tag {_TAG}={wanted} is on every subnet, and on the bucket.")
    output.say(("✓ ", "green"), "The application's security group is in the VPC above it.")
    output.say(("✓ ", "green"), "The bucket blocks public access.")


def find_the_order(stage: Stage) -> None:
    stage.tell("This is what boto3 finds of the order in the simulated AWS:")
    network = stage.client.resources.find("checkout")
    vpc = network.outputs["vpc_id"].value
    session = _session(network.inputs["region"].value)
    ec2 = session.client("ec2", endpoint_url=stage.platform.cloud_url, config=Config(proxies={}))
    [found] = ec2.describe_vpcs(VpcIds=[vpc])["Vpcs"]
    inside = ec2.describe_security_groups(Filters=[{"Name": "vpc-id", "Values": [vpc]}])["SecurityGroups"]
    groups = {each["GroupName"]: each["GroupId"] for each in inside if each["GroupName"] != "default"}
    rows = [[id, name, f"in {vpc}"] for name, id in sorted(groups.items())]
    output.say()
    output.table(["object", "name", "network"], [[vpc, "checkout", found["CidrBlock"]], *rows], indent="  ")
    if groups.keys() != {"staging-checkout-web", "staging-checkout-worker"}:
        raise Refusal("The simulated AWS does not hold what was ordered.")
    output.say()
    output.say(("✓ ", "green"), "One approval built the VPC and both applications in it.")


def _tags(listed: Sequence[Mapping[str, Any]]) -> dict[str, str]:
    return dict(sorted((tag["Key"], tag["Value"]) for tag in listed if tag["Key"] not in ("Name", "Tier")))


def _session(region: str) -> boto3.Session:
    """It takes nothing from this machine's own AWS settings."""
    unset = (None, None, None, None)
    core = botocore.session.Session(dict.fromkeys(("profile", "config_file", "credentials_file"), unset))
    for name in ("config_file", "credentials_file"):
        core.set_config_variable(name, os.devnull)
    core.set_config_variable("defaults_mode", "legacy")
    return boto3.Session("demo", "demo", region_name=region, botocore_session=core)
