"""One stack in CloudFormation: preview a change, make it, and fetch the first admin's token."""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from boto3 import Session
from botocore.config import Config
from botocore.exceptions import ClientError
from pydantic import ValidationError

from groundplan.domain.base.errors import Conflict, Refusal
from groundplan_infra import code_bucket
from groundplan_infra.assembly import Assembly
from groundplan_infra.settings import METADATA_KEY, Settings

if TYPE_CHECKING:
    from mypy_boto3_cloudformation.type_defs import StackEventTypeDef, StackTypeDef

POLL_SECONDS = 3
# The old one would be retained, but the platform would go on with an empty one.
HOLDS_DATA = ("GroundplanDataKey", "GroundplanDataTable", "GroundplanDataState", "GroundplanDataArtifacts")
DATA_TYPES = ("AWS::KMS::Key", "AWS::DynamoDB::Table", "AWS::S3::Bucket")
NEVER_CREATED = ("REVIEW_IN_PROGRESS", "ROLLBACK_COMPLETE")


class DeploymentFailed(Refusal):
    code = "deployment_failed"


@dataclass(frozen=True)
class Change:
    action: str
    """add, modify, replace, may replace or remove."""
    type: str
    name: str

    @property
    def loses_data(self) -> bool:
        gone = self.action in ("replace", "remove")
        return gone and self.type in DATA_TYPES and self.name.startswith(HOLDS_DATA)


@dataclass(frozen=True)
class Preview:
    id: str
    creates: bool
    changes: list[Change]


class Deployment:
    def __init__(self, session: Session, name: str, say: Callable[[str], None]) -> None:
        self._session = session
        self._name = name
        self._say = say
        self._cloudformation = session.client(
            "cloudformation", config=Config(retries={"mode": "standard", "max_attempts": 10})
        )

    def settings(self) -> Settings:
        """Those of the last deployment, once any that is under way has ended."""
        stack = self._stack()
        if stack and _is_busy(stack):
            self._say(f"Waiting for the stack, which is in {stack['StackStatus']}")
            stack = self._follow(stack["StackId"], self._seen(stack["StackId"]))[0]
        if stack is None or stack["StackStatus"] in ("REVIEW_IN_PROGRESS", "DELETE_COMPLETE"):
            return Settings()
        body: Any = self._cloudformation.get_template(StackName=self._name)["TemplateBody"]
        kept = body.get("Metadata", {}).get(METADATA_KEY) if isinstance(body, dict) else None
        if kept is None:
            raise Conflict(
                f"The stack {self._name} was not made by `groundplan deploy`, so it is left alone. "
                "Choose another with --name."
            )
        try:
            return Settings.model_validate_json(kept)
        except ValidationError as error:
            raise Conflict(f"The stack {self._name} was deployed by a newer Groundplan. Upgrade.") from error

    def exists(self) -> bool:
        stack = self._stack()
        return stack is not None and stack["StackStatus"] not in NEVER_CREATED

    def preview(self, assembly: Assembly) -> Preview | None:
        """None when the stack already is what the assembly describes."""
        address = code_bucket.publish(self._session, assembly, self._say)
        stack = self._stack()
        if stack and stack["StackStatus"].endswith("_FAILED"):
            raise Conflict(
                f"The stack {self._name} is in {stack['StackStatus']}: {stack.get('StackStatusReason', '')} "
                "Finish its rollback or deletion in the CloudFormation console, then deploy again."
            )
        if stack and stack["StackStatus"] == "ROLLBACK_COMPLETE":
            self._say("Removing the empty stack that a failed first deployment left")
            seen = self._seen(stack["StackId"])
            self._cloudformation.delete_stack(StackName=stack["StackId"])
            self._follow(stack["StackId"], seen)
        creates = stack is None or stack["StackStatus"] in NEVER_CREATED
        id = self._cloudformation.create_change_set(
            StackName=self._name,
            ChangeSetName=f"groundplan-{uuid4()}",
            ChangeSetType="CREATE" if creates else "UPDATE",
            TemplateURL=address,
            Capabilities=["CAPABILITY_IAM"],
        )["Id"]
        while (found := self._cloudformation.describe_change_set(ChangeSetName=id))["Status"] in (
            "CREATE_PENDING",
            "CREATE_IN_PROGRESS",
        ):
            time.sleep(POLL_SECONDS)
        if found["Status"] == "FAILED":
            reason = found.get("StatusReason", "")
            if "didn't contain changes" in reason or "No updates are to be performed" in reason:
                self._cloudformation.delete_change_set(ChangeSetName=id)
                return None
            lines = [f"CloudFormation refused the stack: {reason}", *self._failed_checks(id)]
            raise DeploymentFailed("\n  ".join(lines))
        pages = self._cloudformation.get_paginator("describe_change_set").paginate(ChangeSetName=id)
        preview = Preview(id, creates, [_change(c["ResourceChange"]) for p in pages for c in p["Changes"]])
        if lost := [change.name for change in preview.changes if change.loses_data]:
            self.discard(preview)
            raise Conflict(
                f"This would cut Groundplan off from its data in {', '.join(lost)}. Nothing changed."
            )
        return preview

    def discard(self, preview: Preview) -> None:
        self._cloudformation.delete_change_set(ChangeSetName=preview.id)
        stack = self._stack()
        if stack and stack["StackStatus"] == "REVIEW_IN_PROGRESS":
            self._cloudformation.delete_stack(StackName=stack["StackId"])

    def apply(self, preview: Preview) -> None:
        before = self._stack()
        assert before
        seen = self._seen(before["StackId"])
        self._cloudformation.execute_change_set(ChangeSetName=preview.id)
        # Until the change has begun, the stack still shows how the last one ended.
        while not self._events(before["StackId"], seen):
            time.sleep(POLL_SECONDS)
        stack, events = self._follow(before["StackId"], seen)
        if stack["StackStatus"] not in ("CREATE_COMPLETE", "UPDATE_COMPLETE"):
            causes = failure_causes(events) or [
                stack.get("StackStatusReason", "CloudFormation gave no cause.")
            ]
            raise DeploymentFailed("\n  ".join([f"The deployment ended in {stack['StackStatus']}.", *causes]))

    def outputs(self) -> dict[str, str]:
        stack = self._stack()
        assert stack
        return {each["OutputKey"]: each["OutputValue"] for each in stack.get("Outputs", [])}

    def bootstrap(self, *, email: str | None, new_token: bool) -> str | None:
        """The admin's token, the first time or when a new one is asked for."""
        # A retry would find the admin made, and the token lost with the first reply.
        once = Config(retries={"total_max_attempts": 1}, read_timeout=70)
        request = {"new_token": new_token, **({"email": email} if email else {})}
        reply = self._session.client("lambda", config=once).invoke(
            FunctionName=self.outputs()["BootstrapFunction"], Payload=json.dumps(request)
        )
        result = json.loads(reply["Payload"].read())
        if "FunctionError" in reply:
            raise DeploymentFailed(
                f"The stack is deployed, but the admin could not be made: {result.get('errorMessage')}\n"
                "Mend that, then run `groundplan deploy --new-token`."
            )
        token: str | None = result["token"]
        return token

    def _failed_checks(self, change_set: str) -> list[str]:
        """A change set says only that a check failed, such as the one for a name that is taken."""
        try:
            events = self._cloudformation.describe_events(ChangeSetName=change_set)["OperationEvents"]
        except ClientError:
            return []
        return [
            f"{event.get('LogicalResourceId')}: {event['ValidationStatusReason']}"
            for event in events
            if "ValidationStatusReason" in event
        ]

    def _stack(self, id: str | None = None) -> "StackTypeDef | None":
        try:
            return self._cloudformation.describe_stacks(StackName=id or self._name)["Stacks"][0]
        except ClientError as error:
            if "does not exist" in error.response["Error"]["Message"]:
                return None
            raise

    def _events(self, id: str, until: set[str] | None = None) -> "list[StackEventTypeDef]":
        """Oldest first: all that follow one in `until`, or without it the latest page."""
        events: list[StackEventTypeDef] = []
        for page in self._cloudformation.get_paginator("describe_stack_events").paginate(StackName=id):
            fresh = [event for event in page["StackEvents"] if event["EventId"] not in (until or ())]
            events += fresh
            if not until or len(fresh) < len(page["StackEvents"]):
                break
        return events[::-1]

    def _seen(self, id: str) -> set[str]:
        return {event["EventId"] for event in self._events(id)}

    def _follow(self, id: str, seen: set[str]) -> "tuple[StackTypeDef, list[StackEventTypeDef]]":
        events: list[StackEventTypeDef] = []
        while True:
            stack = self._stack(id)
            assert stack
            for event in self._events(id, seen):
                seen.add(event["EventId"])
                events.append(event)
                if (
                    not event["ResourceStatus"].endswith("_IN_PROGRESS")
                    or event.get("PhysicalResourceId") == id
                ):
                    self._say(f"{event['ResourceStatus']:<20} {event['LogicalResourceId']}")
            if not stack["StackStatus"].endswith("_IN_PROGRESS"):
                return stack, events
            time.sleep(POLL_SECONDS)


def failure_causes(events: "list[StackEventTypeDef]") -> list[str]:
    """What failed by itself, without the many resources that were cancelled because of it."""
    return [
        f"{event['LogicalResourceId']}: {reason}"
        for event in events
        if event["ResourceStatus"].endswith("_FAILED")
        and not (reason := event.get("ResourceStatusReason", "")).endswith("cancelled")
    ]


def _is_busy(stack: "StackTypeDef") -> bool:
    return stack["StackStatus"].endswith("_IN_PROGRESS") and stack["StackStatus"] != "REVIEW_IN_PROGRESS"


def _change(change: Any) -> Change:
    replacement = {"True": "replace", "Conditional": "may replace"}.get(change.get("Replacement"))
    return Change(
        replacement or change["Action"].lower(), change["ResourceType"], change["LogicalResourceId"]
    )
