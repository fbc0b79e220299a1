"""The state machine: one execution a run. The table holds the truth, and a task token is only a doorbell."""

from aws_cdk import Duration
from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_stepfunctions as sfn
from aws_cdk.aws_stepfunctions_tasks import LambdaInvoke
from constructs import Construct

from groundplan_infra.roles import drop_wait_for_role

# A doorbell that never rings only delays the run by this long. Deleting the stack takes as long too, since
# Step Functions ends each execution at its next transition.
WAIT_SECONDS = {"plan": 900, "approval": 3600, "apply": 900, "wait": 900}


class Machine(Construct):
    def __init__(
        self, scope: Construct, id: str, *, name: str, steps: lambda_.IFunction, role: iam.IRole
    ) -> None:
        super().__init__(scope, id)
        next_ = LambdaInvoke(
            self,
            "Next",
            lambda_function=steps,
            payload=sfn.TaskInput.from_object(
                {"step": "next", "id.$": "$.id", "turn.$": "$.turn", "execution.$": "$$.Execution.Name"}
            ),
            output_path="$.Payload",
            retry_on_service_exceptions=False,
        )
        next_.add_retry(
            errors=[sfn.Errors.ALL],
            interval=Duration.seconds(1),
            backoff_rate=2,
            max_delay=Duration.minutes(1),
            max_attempts=20,
        )
        choice = sfn.Choice(self, "Which")
        for phase, seconds in WAIT_SECONDS.items():
            wait = self._doorbell(phase.title(), steps, seconds)
            wait.add_catch(next_, result_path=sfn.JsonPath.DISCARD)
            choice.when(sfn.Condition.string_equals("$.next", phase), wait.next(next_))
        choice.when(sfn.Condition.string_equals("$.next", "end"), sfn.Succeed(self, "End"))
        self.machine = sfn.StateMachine(
            self,
            "Runs",
            state_machine_name=name,
            definition_body=sfn.DefinitionBody.from_chainable(next_.next(choice)),
            role=role,
        )
        drop_wait_for_role(self.machine)

    def _doorbell(self, id: str, steps: lambda_.IFunction, seconds: int) -> LambdaInvoke:
        wait = LambdaInvoke(
            self,
            id,
            lambda_function=steps,
            integration_pattern=sfn.IntegrationPattern.WAIT_FOR_TASK_TOKEN,
            payload=sfn.TaskInput.from_object(
                {"step": "wait", "id.$": "$.id", "mark.$": "$.mark", "token": sfn.JsonPath.task_token}
            ),
            result_path=sfn.JsonPath.DISCARD,
            task_timeout=sfn.Timeout.duration(Duration.seconds(seconds)),
            retry_on_service_exceptions=False,
        )
        wait.add_retry(
            errors=[
                "Lambda.AWSLambdaException",
                "Lambda.ClientExecutionTimeoutException",
                "Lambda.SdkClientException",
                "Lambda.ServiceException",
                "Lambda.TooManyRequestsException",
            ],
            interval=Duration.seconds(1),
            backoff_rate=2,
            max_attempts=6,
        )
        return wait
