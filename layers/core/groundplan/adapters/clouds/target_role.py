"""What the owner of a target account installs, so that Groundplan may assume an integration's roles."""

from groundplan.adapters.deployment import Deployment
from groundplan.domain.base.model import Json
from groundplan.domain.integrations.kinds import AwsConfig


def trust_policy(deployment: Deployment, external_id: str) -> dict[str, Json]:
    """It names the functions' roles by their path, so it survives their being replaced."""
    account = f"arn:{deployment.key_arn.split(':')[1]}:iam::{deployment.account}"
    statement = {
        "Effect": "Allow",
        "Principal": {"AWS": f"{account}:root"},
        "Action": "sts:AssumeRole",
        "Condition": {
            "StringEquals": {"sts:ExternalId": external_id},
            "ArnLike": {"aws:PrincipalArn": f"{account}:role{deployment.role_path}functions/*"},
        },
    }
    return {"Version": "2012-10-17", "Statement": [statement]}


def role_template(name: str, config: AwsConfig, trust: dict[str, Json]) -> dict[str, Json]:
    """CloudFormation. What the main role may do has no default: that is for the account's owner to say."""
    roles = {"Role": config.role_arn, "ReadOnlyRole": config.read_only_role_arn}
    parameters: dict[str, Json] = {}
    resources: dict[str, Json] = {}
    for id, arn in roles.items():
        if arn is None:
            continue
        path, _, role_name = arn.partition(":role")[2].rpartition("/")
        parameters[f"{id}Policies"] = {
            "Type": "CommaDelimitedList",
            "Description": f"ARNs of the managed policies of {role_name}",
            **(
                {"Default": f"arn:{arn.split(':')[1]}:iam::aws:policy/ReadOnlyAccess"} if id != "Role" else {}
            ),
        }
        resources[id] = {
            "Type": "AWS::IAM::Role",
            "Properties": {
                "RoleName": role_name,
                "Path": f"{path}/",
                "AssumeRolePolicyDocument": trust,
                "ManagedPolicyArns": {"Ref": f"{id}Policies"},
            },
        }
    return {
        "AWSTemplateFormatVersion": "2010-09-09",
        "Description": f"Roles of the Groundplan integration {name}",
        "Parameters": parameters,
        "Resources": resources,
        "Outputs": {f"{id}Arn": {"Value": {"Fn::GetAtt": [id, "Arn"]}} for id in resources},
    }
