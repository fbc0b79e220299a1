"""The other AWS services that the adapters call. Each only notes what `MemoryPlatform` must do next."""

import json
import secrets
from collections import deque
from datetime import UTC, datetime, timedelta

from support.memory.errors import aws_error


class Keys:
    """KMS. A wrapped key is the key reversed."""

    def generate_data_key(self, **request):
        key = secrets.token_bytes(32)
        return {"Plaintext": key, "CiphertextBlob": key[::-1]}

    def decrypt(self, CiphertextBlob, **request):
        return {"Plaintext": CiphertextBlob[::-1]}


class Roles:
    """STS. It enforces no policy."""

    def assume_role(self, **request):
        keys = dict.fromkeys(("AccessKeyId", "SecretAccessKey", "SessionToken"), "in-memory")
        return {"Credentials": keys | {"Expiration": datetime.now(UTC) + timedelta(hours=1)}}

    get_federation_token = assume_role

    # Whose every access key is. A test sets it to let keys lead elsewhere.
    account = "123456789012"

    def get_caller_identity(self):
        return {"Account": self.account, "Arn": f"arn:aws:iam::{self.account}:user/in-memory"}


class Secrets:
    """The Secrets Manager of every integration's account."""

    def __init__(self):
        # By complete ARN: a text, or the error to raise.
        self.values = {}

    def get_secret_value(self, SecretId):
        for arn, value in self.values.items():
            if SecretId in (arn, arn[: -len("-AbCdEf")]):
                if isinstance(value, Exception):
                    raise value
                return {"ARN": arn, "SecretString": value}
        raise aws_error("ResourceNotFoundException")


class Queue:
    """SQS. A delayed message waits for the next sweep."""

    def __init__(self):
        self.due = deque()
        self.delayed = []

    def send_message(self, QueueUrl, MessageBody, DelaySeconds=0):
        (self.delayed if DelaySeconds else self.due).append(MessageBody)


class Mail:
    """SES."""

    def __init__(self):
        self.sent = []

    def send_email(self, **message):
        self.sent.append(message)


class Executions:
    """Step Functions. An execution is in `running` from its start to its end."""

    def __init__(self):
        self.running = {}
        self.awake = deque()
        # The name of the execution that waits for each task token.
        self.waiting = {}
        self._names = set()

    def start_execution(self, stateMachineArn, name, input):
        if name in self._names:
            raise aws_error("ExecutionAlreadyExists")
        self._names.add(name)
        self.running[name] = json.loads(input)
        self.awake.append(name)

    def describe_execution(self, executionArn):
        if (name := executionArn.rpartition(":")[2]) not in self._names:
            raise aws_error("ExecutionDoesNotExist")
        return {"status": "RUNNING" if name in self.running else "SUCCEEDED"}

    def send_task_success(self, taskToken, output):
        if taskToken not in self.waiting:
            raise aws_error("TaskTimedOut")
        self.awake.append(self.waiting.pop(taskToken))


class Builds:
    """CodeBuild."""

    def __init__(self, new_job):
        self._new_job = new_job
        self.jobs = {}

    def start_build(self, projectName, environmentVariablesOverride, idempotencyToken):
        id = f"{projectName}:{idempotencyToken}"
        if id not in self.jobs:
            variables = {each["name"]: each["value"] for each in environmentVariablesOverride}
            self.jobs[id] = self._new_job(id, variables)
        return {"build": {"id": id}}

    def batch_get_builds(self, ids):
        return {"builds": [{"buildStatus": self.jobs[id].status} for id in ids]}

    def stop_build(self, id):
        self.jobs[id].status = "STOPPED"
