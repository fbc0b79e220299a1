"""Judges a platform's recorded AWS calls as IAM would, by the roles in its synthesized template."""

import json
import re
from functools import cache
from typing import NamedTuple

REGION = "us-east-1"


class Need(NamedTuple):
    action: str
    resource: str
    # The service that uses the key on the caller's behalf.
    through: str = ""

    def context(self, of_call):
        """The condition keys: those recorded with the call, or those that the service sets in turn."""
        if self.through:
            return {"kms:ViaService": f"{self.through}.{REGION}.amazonaws.com"}
        if self.action == "iam:PassRole":
            return {"iam:PassedToService": "ecs-tasks.amazonaws.com"}
        return of_call or {}


def _listed(value):
    return value if isinstance(value, list) else [value]


@cache
def _pattern(text):
    return re.compile(re.escape(text).replace(r"\*", ".*").replace(r"\?", "."), re.DOTALL)


def _like(value, patterns):
    return value is not None and any(_pattern(each).fullmatch(value) for each in _listed(patterns))


def _equal(value, choices):
    return value in _listed(choices)


_OPERATORS = {
    "StringEquals": _equal,
    "StringLike": _like,
    "ArnEquals": _like,
    "ArnLike": _like,
    "StringLikeIfExists": lambda value, patterns: value is None or _like(value, patterns),
}


def allows(statements, action, resource, context):
    """A condition on a key that the context lacks does not hold, and an unknown operator is an error."""
    effects = {
        each["Effect"]
        for each in statements
        if _like(action, each["Action"])
        and _like(resource, each["Resource"])
        and all(
            _OPERATORS[operator](context.get(key), wanted)
            for operator, keys in each.get("Condition", {}).items()
            for key, wanted in keys.items()
        )
    }
    return effects == {"Allow"}


class Stack:
    def __init__(self, runner):
        # Imported here because it brings moto along, which most test processes need only at their end.
        from groundplan_local.template import Template
        from groundplan_local.up import TEMPLATES

        self.template = template = Template(TEMPLATES[runner], api_url="", aws_url="")
        self.roles = {
            template.reference(f"{id}.Arn"): [
                statement
                for policy in role.get("Policies", [])
                for statement in policy["PolicyDocument"]["Statement"]
            ]
            for id, role in template.of_type("AWS::IAM::Role")
        }
        self.functions = dict(template.of_type("AWS::Lambda::Function"))
        self.variables = self.functions[self.function("Api")]["Environment"]["Variables"]

    def function(self, name):
        (id,) = (id for id in self.functions if re.search(f"Functions{name}[0-9A-F]{{8}}$", id))
        return id

    def needs(self, action, resource):
        """The call's own permission, and those that its service asks of the caller in turn."""
        yield Need(action, resource)
        key = self.variables["GROUNDPLAN_KEY_ARN"]
        if action.startswith("dynamodb:"):
            yield Need("kms:Decrypt", key, "dynamodb")
        elif action == "s3:PutObject":
            # With a bucket key, and for an upload in parts, a write decrypts too.
            yield from (Need("kms:GenerateDataKey", key, "s3"), Need("kms:Decrypt", key, "s3"))
        elif action in ("s3:GetObject", "s3:GetObjectVersion"):
            yield Need("kms:Decrypt", key, "s3")
            # Otherwise S3 answers 403 for what is absent. A blob never is.
            if "/blobs/" not in resource:
                yield Need("s3:ListBucket", resource.partition("/")[0])
        elif action == "ecs:RunTask":
            for _, task in self.template.of_type("AWS::ECS::TaskDefinition"):
                yield from (Need("iam:PassRole", task[role]) for role in ("TaskRoleArn", "ExecutionRoleArn"))

    def missing(self, action, resource, function=None, role=None, policy=None, context=None, **_):
        """A session has only what both its role and its policy allow."""
        layers = [self.roles.get(role or self.functions[function]["Role"], [])]
        if policy:
            layers.append(json.loads(policy)["Statement"])
        return [
            need
            for need in self.needs(action, resource)
            if not all(allows(each, need.action, need.resource, need.context(context)) for each in layers)
        ]


stack = cache(Stack)


def refusals(record, runner, archive=None):
    """What IAM would have refused of the calls in that file.

    The local stacks have no audit archive, so the right to write one is checked in tests/infra instead.
    """
    calls = [json.loads(line) for line in record.read_text().splitlines()] if record.exists() else []
    return [
        f"{call.get('role') or call['function']} lacks {need.action} on {need.resource}, for {call['action']}"
        for call in calls
        if not (
            call["action"] == "s3:PutObject"
            and call["resource"].startswith(f"arn:aws:s3:::{archive}/events/")
        )
        for need in stack(runner).missing(**call)
    ]
