"""Step Functions for a local platform: moto's interpreter runs the definition, in place of ours."""

import json
import os
from functools import partial
from urllib.parse import urlsplit

from moto.core.config import default_user_config
from moto.stepfunctions.responses import StepFunctionResponse

from groundplan_local import account
from groundplan_local.__main__ import main
from groundplan_local.protocol import ACCOUNT, Call, ask_moto
from groundplan_local.services.state_machines import StateMachines


class MotoStateMachines(StateMachines):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        default_user_config["stepfunctions"] = {"execute_state_machine": True}
        # The interpreter invokes functions at this port of localhost.
        os.environ["MOTO_PORT"] = str(urlsplit(os.environ["AWS_ENDPOINT_URL"]).port)
        self.service = partial(ask_moto, StepFunctionResponse.dispatch)

    def create(self, machine, definition):
        request = {
            "name": machine.rpartition(":")[2],
            "definition": json.dumps(definition),
            "roleArn": f"arn:aws:iam::{ACCOUNT}:role/machine",
        }
        headers = {"x-amz-target": "AWSStepFunctions.CreateStateMachine"}
        reply = self.service(Call("POST", "http://127.0.0.1/", headers, json.dumps(request).encode()))
        assert reply.status == 200, reply.body


if __name__ == "__main__":
    account.StateMachines = MotoStateMachines
    main()
