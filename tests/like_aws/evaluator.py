"""Asks iam-simulate, an IAM evaluator that is not ours, about the policies of a synthesized stack."""

import json
import os
import subprocess
from contextlib import contextmanager

from groundplan.adapters.tools import toolchain
from groundplan_local.protocol import ACCOUNT
from like_aws.tools import HERE, iam_simulator
from support.privileges import stack

# Policies that `Account` does not read. A stack that had one would be judged without it.
_UNREAD_TYPES = {"AWS::IAM::Policy", "AWS::IAM::ManagedPolicy", "AWS::IAM::RolePolicy"}
_UNREAD_PROPERTIES = {"ManagedPolicyArns", "PermissionsBoundary"}


@contextmanager
def simulator():
    """Gives a function that says whether a simulation is allowed. An invalid one is an error."""
    with subprocess.Popen(
        [toolchain.executable("node"), HERE / "iam-simulate/evaluate.js"],
        env={**os.environ, "NODE_PATH": str(iam_simulator())},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:

        def is_allowed(simulation):
            print(json.dumps(simulation), file=process.stdin, flush=True)
            answer = json.loads(process.stdout.readline())
            assert "errors" not in answer, f"{answer['errors']} in {simulation['request']}"
            return answer["decision"] == "Allowed"

        yield is_allowed


class Account:
    """The policies of one stack. Each instance has its own copy of them, which a test may change."""

    def __init__(self, runner, is_allowed):
        self.stack, self._is_allowed = stack(runner), is_allowed
        self.variables, template = self.stack.variables, self.stack.template
        assert not _UNREAD_TYPES & {each["Type"] for each in template.resources.values()}
        self.identity_policies = {}
        # By the resource's ARN. A role's is its trust policy.
        self.resource_policies = {}
        for id, role in template.of_type("AWS::IAM::Role"):
            assert not _UNREAD_PROPERTIES & role.keys()
            arn = template.reference(f"{id}.Arn")
            self.identity_policies[arn] = [each["PolicyDocument"] for each in role.get("Policies", [])]
            self.resource_policies[arn] = role["AssumeRolePolicyDocument"]
        for id, key in template.of_type("AWS::KMS::Key"):
            self.resource_policies[template.reference(f"{id}.Arn")] = key["KeyPolicy"]
        for _, policy in template.of_type("AWS::S3::BucketPolicy"):
            self.resource_policies[f"arn:aws:s3:::{policy['Bucket']}"] = policy["PolicyDocument"]
        queues = {
            template.reference(id): template.reference(f"{id}.Arn")
            for id, _ in template.of_type("AWS::SQS::Queue")
        }
        for _, policy in template.of_type("AWS::SQS::QueuePolicy"):
            for url in policy["Queues"]:
                self.resource_policies[queues[url]] = policy["PolicyDocument"]
        for _, permission in template.of_type("AWS::Lambda::Permission"):
            empty = {"Version": "2012-10-17", "Statement": []}
            self.resource_policies.setdefault(permission["FunctionName"], empty)["Statement"].append(
                {
                    "Effect": "Allow",
                    "Principal": {"Service": permission["Principal"]},
                    "Action": permission["Action"],
                    "Resource": permission["FunctionName"],
                    "Condition": {"ArnLike": {"aws:SourceArn": permission["SourceArn"]}},
                }
            )

    def role_of(self, function):
        return self.stack.functions[self.stack.function(function)]["Role"]

    def allows(self, principal, action, resource, context=None, session_policy=None):
        """`principal` is the ARN of a role, or the name of a service. The request is made over TLS."""
        context = {"aws:SecureTransport": "true", **(context or {})}
        simulation = {
            "identityPolicies": [
                {"name": f"inline-{number}", "policy": policy}
                for number, policy in enumerate(self.identity_policies.get(principal, []))
            ],
            "serviceControlPolicies": [],
            "resourceControlPolicies": [],
        }
        if principal.startswith("arn:"):
            account, name = principal.split(":")[4], principal.rpartition("/")[2]
            context |= {"aws:PrincipalArn": principal, "aws:PrincipalAccount": account}
            principal = f"arn:aws:sts::{account}:assumed-role/{name}/session"
        if session_policy:
            simulation["sessionPolicy"] = json.loads(session_policy)
        holder = resource.partition("/")[0] if action.startswith("s3:") else resource
        if holder in self.resource_policies:
            simulation["resourcePolicy"] = self.resource_policies[holder]
        owner = (resource != "*" and resource.split(":")[4]) or ACCOUNT
        simulation["request"] = {
            "principal": principal,
            "action": action,
            "resource": {"resource": resource, "accountId": owner},
            "contextVariables": context,
        }
        return self._is_allowed(simulation)

    def missing(self, action, resource, function=None, role=None, policy=None, context=None, **_):
        """What IAM refuses of one recorded call, and of what its service then asks in the caller's name."""
        principal = role or self.stack.functions[function]["Role"]
        return [
            need
            for need in self.stack.needs(action, resource)
            if not self.allows(principal, need.action, need.resource, need.context(context), policy)
        ]
