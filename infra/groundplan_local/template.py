"""The synthesized CloudFormation template, with its references resolved to local names."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from groundplan_local.errors import CannotStart
from groundplan_local.patches.keys import key_id
from groundplan_local.protocol import ACCOUNT, REGION, Json, arn

_PSEUDO = {
    "AWS::AccountId": ACCOUNT,
    "AWS::Region": REGION,
    "AWS::Partition": "aws",
    "AWS::URLSuffix": "amazonaws.com",
    "AWS::StackName": "groundplan",
}
_NAME_PROPERTIES = (
    "Name",
    "StateMachineName",
    "TableName",
    "BucketName",
    "QueueName",
    "ClusterName",
    "RoleName",
    "Family",
)


class Template:
    """Names follow from logical ids alone, so stored data finds its table and buckets after an upgrade."""

    def __init__(self, path: Path, *, api_url: str, aws_url: str) -> None:
        self._document = json.loads(path.read_bytes())
        self.resources: dict[str, Json] = self._document["Resources"]
        self._api_url, self._aws_url = api_url, aws_url

    def of_type(self, type_: str) -> Iterator[tuple[str, Json]]:
        for id_, resource in self.resources.items():
            if resource["Type"] == type_:
                yield id_, self.properties(id_)

    def properties(self, id_: str) -> Json:
        properties: Json = self.resolve(self.resources[id_].get("Properties", {}))
        return properties

    def output(self, name: str) -> str:
        return str(self.resolve(self._document["Outputs"][name]["Value"]))

    def name(self, id_: str) -> str:
        properties = self.resources[id_].get("Properties", {})
        given = next((properties[each] for each in _NAME_PROPERTIES if each in properties), None)
        return str(self.resolve(given)) if given else re.sub(r"(?<=[a-z])(?=[A-Z])", "-", id_).lower()

    def attributes(self, id_: str) -> dict[str, str]:
        type_, name = self.resources[id_]["Type"].removeprefix("AWS::"), self.name(id_)
        match type_:
            case "DynamoDB::Table":
                table = arn("dynamodb", f"table/{name}")
                return {"Ref": name, "Arn": table, "StreamArn": f"{table}/stream/local"}
            case "S3::Bucket":
                return {"Ref": name, "Arn": f"arn:aws:s3:::{name}"}
            case "KMS::Key":
                return {"Ref": key_id(id_), "KeyId": key_id(id_), "Arn": arn("kms", f"key/{key_id(id_)}")}
            case "SQS::Queue":
                url = f"{self._aws_url}/{ACCOUNT}/{name}"
                return {"Ref": url, "QueueUrl": url, "QueueName": name, "Arn": arn("sqs", name)}
            case "Lambda::Function":
                return {"Ref": id_, "Arn": arn("lambda", f"function:{id_}")}
            case "Lambda::Alias":
                function = self.resolve(self.resources[id_]["Properties"]["FunctionName"])
                alias = arn("lambda", f"function:{function}:{name}")
                return {"Ref": alias, "AliasArn": alias}
            case "IAM::Role":
                path = self.resolve(self.resources[id_]["Properties"].get("Path", "/"))
                return {"Ref": name, "Arn": f"arn:aws:iam::{ACCOUNT}:role{path}{name}"}
            case "StepFunctions::StateMachine":
                machine = arn("states", f"stateMachine:{name}")
                return {"Ref": machine, "Arn": machine, "Name": name}
            case "Events::EventBus":
                return {"Ref": name, "Name": name, "Arn": arn("events", f"event-bus/{name}")}
            case "Events::Rule":
                bus = self.resolve(self.resources[id_]["Properties"].get("EventBusName"))
                return {"Ref": name, "Arn": arn("events", f"rule/{bus}/{name}" if bus else f"rule/{name}")}
            case "CodeBuild::Project":
                return {"Ref": name, "Arn": arn("codebuild", f"project/{name}")}
            case "ECS::Cluster":
                return {"Ref": name, "Arn": arn("ecs", f"cluster/{name}")}
            case "ECS::TaskDefinition":
                definition = arn("ecs", f"task-definition/{name}:1")
                return {"Ref": definition, "TaskDefinitionArn": definition}
            case "ApiGatewayV2::Api":
                return {"Ref": "local", "ApiId": "local", "ApiEndpoint": self._api_url}
            case "ApiGatewayV2::Integration":
                return {"Ref": id_}
        return {"Ref": name, "GroupId": name, "Arn": arn(type_.partition("::")[0].lower(), name)}

    def reference(self, name: str) -> str:
        id_, _, attribute = name.partition(".")
        try:
            return _PSEUDO.get(name) or self.attributes(id_)[attribute or "Ref"]
        except KeyError:
            raise CannotStart(f"Local mode cannot resolve {name} in the stack's template.") from None

    def resolve(self, value: Any) -> Any:
        match value:
            case list():
                return [self.resolve(each) for each in value]
            case {"Ref": str(name)}:
                return self.reference(name)
            case {"Fn::GetAtt": [id_, attribute]}:
                return self.reference(f"{id_}.{attribute}")
            case {"Fn::Join": [separator, parts]}:
                return separator.join(self.resolve(parts))
            case {"Fn::Split": [separator, text]}:
                return self.resolve(text).split(separator)
            case {"Fn::Select": [index, choices]}:
                return self.resolve(choices)[int(index)]
            case {"Fn::Sub": str(text)}:
                return re.sub(r"\$\{([^}]+)\}", lambda name: self.reference(name[1]), text)
            case dict():
                if unknown := [name for name in value if name.startswith("Fn::")]:
                    raise CannotStart(f"Local mode cannot evaluate {unknown[0]} in the stack's template.")
                return {name: self.resolve(each) for name, each in value.items()}
        return value
