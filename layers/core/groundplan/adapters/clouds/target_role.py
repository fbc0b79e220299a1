"""What the owner of a target account installs, so that Groundplan may assume an integration's roles."""

from groundplan.adapters.clouds.aws_secrets import READ_ACTIONS
from groundplan.adapters.deployment import Deployment
from groundplan.domain.base.model import Json
from groundplan.domain.integrations.kinds import AwsConfig
from groundplan.domain.integrations.secret_arns import SecretArn

# What creating, reading, changing and deleting a role and its policies take. PowerUserAccess has none of it.
_ROLE_ACTIONS = """
    CreateRole GetRole UpdateRole UpdateRoleDescription UpdateAssumeRolePolicy DeleteRole PassRole
    TagRole UntagRole ListRoleTags ListInstanceProfilesForRole
    PutRolePolicy GetRolePolicy DeleteRolePolicy ListRolePolicies
    AttachRolePolicy DetachRolePolicy ListAttachedRolePolicies
"""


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


def role_template(
    name: str, config: AwsConfig, trust: dict[str, Json], *, read_secrets: bool
) -> dict[str, Json]:
    """CloudFormation. What the main role may do has no default: that is for the account's owner to say."""
    assert config.role_arn
    parameters: dict[str, Json] = {
        "RolePolicies": _policies_parameter(config.role_arn),
        "ManagedRolePrefix": {
            "Type": "String",
            "Default": "",
            "AllowedPattern": r"[\w+=,.@/-]*",
            "Description": "Modules may manage and pass the IAM roles whose names begin with this, and can "
            "give them any right. Leave it empty to allow none",
        },
    }
    for_plans = [_read_references(config.secret_prefixes)] if config.secret_prefixes else []
    always = [] if config.read_only_role_arn else for_plans
    manage_roles: Json = {
        "Fn::If": ["ManagesRoles", [_manage_roles(), *always], always or {"Ref": "AWS::NoValue"}]
    }
    resources = {"Role": _role(config.role_arn, trust, "RolePolicies", manage_roles)}
    if reader := config.read_only_role_arn:
        default = f"arn:{reader.split(':')[1]}:iam::aws:policy/ReadOnlyAccess"
        parameters["ReadOnlyRolePolicies"] = _policies_parameter(reader) | {"Default": default}
        inline = [_read_secrets(), *for_plans] if read_secrets else for_plans
        resources["ReadOnlyRole"] = _role(reader, trust, "ReadOnlyRolePolicies", inline)
    return {
        "AWSTemplateFormatVersion": "2010-09-09",
        "Description": f"Roles of the Groundplan integration {name}",
        "Parameters": parameters,
        "Conditions": {"ManagesRoles": {"Fn::Not": [{"Fn::Equals": [{"Ref": "ManagedRolePrefix"}, ""]}]}},
        "Resources": resources,
        "Outputs": {f"{id}Arn": {"Value": {"Fn::GetAtt": [id, "Arn"]}} for id in resources},
    }


def _policies_parameter(arn: str) -> dict[str, Json]:
    description = f"ARNs of the managed policies of {arn.rpartition('/')[2]}"
    return {"Type": "CommaDelimitedList", "Description": description}


def _role(arn: str, trust: dict[str, Json], policies_parameter: str, inline: Json) -> Json:
    path, _, name = arn.partition(":role")[2].rpartition("/")
    properties = {
        "RoleName": name,
        "Path": f"{path}/",
        "AssumeRolePolicyDocument": trust,
        "ManagedPolicyArns": {"Ref": policies_parameter},
    }
    return {"Type": "AWS::IAM::Role", "Properties": properties | ({"Policies": inline} if inline else {})}


def _manage_roles() -> Json:
    roles = {"Fn::Sub": "arn:${AWS::Partition}:iam::${AWS::AccountId}:role/${ManagedRolePrefix}*"}
    actions = [f"iam:{action}" for action in _ROLE_ACTIONS.split()]
    return _policy("manage-roles", {"Effect": "Allow", "Action": actions, "Resource": roles})


def _read_secrets() -> Json:
    """ReadOnlyAccess leaves out secrets' values, which the provider reads whenever it refreshes one."""
    secrets = {"Fn::Sub": "arn:${AWS::Partition}:secretsmanager:*:${AWS::AccountId}:secret:*"}
    keys = {"Fn::Sub": "arn:${AWS::Partition}:kms:*:${AWS::AccountId}:key/*"}
    through = {"StringLike": {"kms:ViaService": ["secretsmanager.*.amazonaws.com", "ssm.*.amazonaws.com"]}}
    return _policy(
        "read-secrets",
        {"Effect": "Allow", "Action": "secretsmanager:GetSecretValue", "Resource": secrets},
        {"Effect": "Allow", "Action": "kms:Decrypt", "Resource": keys, "Condition": through},
    )


def _read_references(secret_prefixes: list[str]) -> Json:
    """For the role that plans use, which is the one that reads secret references."""
    prefixes = [SecretArn.parse_prefix(each) for each in secret_prefixes]
    statements: list[Json] = []
    for service, action in READ_ACTIONS.items():
        if patterns := [one for each in prefixes if each.service == service for one in each.iam_patterns]:
            statements.append({"Effect": "Allow", "Action": action, "Resource": patterns})
    keys = sorted({f"arn:{each.partition}:kms:{each.region}:{each.account}:key/*" for each in prefixes})
    services = sorted({f"{each.service}.{each.region}.amazonaws.com" for each in prefixes})
    through = {"StringEquals": {"kms:ViaService": services}}
    statements.append({"Effect": "Allow", "Action": "kms:Decrypt", "Resource": keys, "Condition": through})
    return _policy("read-secret-references", *statements)


def _policy(name: str, *statements: Json) -> Json:
    return {"PolicyName": name, "PolicyDocument": {"Version": "2012-10-17", "Statement": list(statements)}}
