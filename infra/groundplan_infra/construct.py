"""The whole platform as one construct."""

import re
from collections.abc import Sequence
from typing import Literal

from aws_cdk import Stack
from aws_cdk import aws_ec2 as ec2
from aws_cdk.aws_certificatemanager import ICertificate
from aws_cdk.aws_logs import RetentionDays
from constructs import Construct

from groundplan_infra import grants
from groundplan_infra.assets import Assets
from groundplan_infra.data import Data
from groundplan_infra.functions import Functions
from groundplan_infra.gateway import Gateway
from groundplan_infra.issuer import Issuer
from groundplan_infra.logs import log_group
from groundplan_infra.machine import Machine
from groundplan_infra.messaging import Messaging
from groundplan_infra.monitoring import Monitoring
from groundplan_infra.roles import Roles
from groundplan_infra.runners import CodeBuildRunner, FargateRunner
from groundplan_infra.settings import NAME, OpenTofu
from groundplan_infra.sign_in import People


class Groundplan(Construct):
    """Groundplan in your own CDK app. docs/deploying.md describes each argument and attribute."""

    def __init__(
        self,
        scope: Construct,
        id: str,
        *,
        name: str = "groundplan",
        runner: Literal["codebuild", "fargate"] = "codebuild",
        vpc: ec2.IVpc | None = None,
        subnets: Sequence[ec2.ISubnet] | None = None,
        max_jobs: int = 10,
        domain: str | None = None,
        certificate: ICertificate | None = None,
        sign_in: Issuer | Literal["cognito"] | None = "cognito",
        mail_from: str | None = None,
        audit_days: int | None = None,
        log_retention: RetentionDays = RetentionDays.THREE_MONTHS,
        plan_and_log_days: int | None = None,
        opentofu: OpenTofu | None = None,
        share_providers: bool = True,
    ) -> None:
        super().__init__(scope, id)
        _require(re.fullmatch(NAME, name), "name takes up to 32 lower-case letters, digits and hyphens.")
        _require(runner in ("codebuild", "fargate"), "runner is either 'codebuild' or 'fargate'.")
        _require(vpc or runner != "fargate", "The Fargate runner needs a vpc.")
        _require(vpc or not subnets, "subnets needs a vpc.")
        _require(max_jobs >= 1, "max_jobs must be at least 1.")
        _require(plan_and_log_days is None or plan_and_log_days >= 1, "plan_and_log_days must be at least 1.")
        _require(bool(domain) == bool(certificate), "Give both domain and certificate, or neither.")

        assets = Assets(self, "Assets")
        data = Data(self, "Data", audit_days=audit_days)
        messaging = Messaging(self, "Messaging", name=name)
        roles = Roles(self, "Roles", name=name)
        gateway = Gateway(self, "Gateway", name=name, retention=log_retention)
        if domain and certificate:
            gateway.serve_at(domain, certificate)
        people = People(self, "People", public_url=gateway.public_url) if sign_in == "cognito" else None
        issuer = people.issuer if people else sign_in
        _require(not isinstance(issuer, str), "sign_in is 'cognito', an Issuer or None.")
        assert not isinstance(issuer, str)

        logs = log_group(self, "RunnerLogs", log_retention)
        own = grants.runner_role(assets.runner, gateway.claim_arn)
        jobs: CodeBuildRunner | FargateRunner
        if vpc and runner == "fargate":
            role = roles.for_service("Runner", "ecs-tasks", own)
            starter = roles.for_service("RunnerStart", "ecs-tasks", grants.write_logs(logs))
            jobs = FargateRunner(
                self,
                "Fargate",
                bundle=assets.runner,
                role=role,
                execution_role=starter,
                logs=logs,
                vpc=vpc,
                subnets=subnets,
            )
        else:
            if vpc:
                own += grants.codebuild_network(vpc.select_subnets(subnets=subnets).subnet_ids)
            role = roles.for_service("Runner", "codebuild", own + grants.codebuild(assets.runner, logs))
            jobs = CodeBuildRunner(
                self, "CodeBuild", bundle=assets.runner, role=role, logs=logs, vpc=vpc, subnets=subnets
            )

        machine_name = f"{name}-runs"
        environment = {
            "GROUNDPLAN_TABLE": data.table.table_name,
            "GROUNDPLAN_STATE_BUCKET": data.state.bucket_name,
            "GROUNDPLAN_ARTIFACT_BUCKET": data.artifacts.bucket_name,
            "GROUNDPLAN_AUDIT_BUCKET": data.audit.bucket_name if data.audit else None,
            "GROUNDPLAN_KEY_ARN": data.key.key_arn,
            "GROUNDPLAN_BUS": messaging.bus.event_bus_name,
            "GROUNDPLAN_MACHINE_ARN": grants.machine_arn(machine_name),
            "GROUNDPLAN_TASK_QUEUE_URL": messaging.tasks.queue_url,
            "GROUNDPLAN_DEAD_LETTERS_URL": messaging.dead_letters.queue_url,
            "GROUNDPLAN_API_URL": gateway.api.api_endpoint,
            "GROUNDPLAN_PUBLIC_URL": gateway.public_url,
            "GROUNDPLAN_RUNNER_ROLE_ARN": role.role_arn,
            "GROUNDPLAN_STATE_ROLE_ARN": roles.for_state(grants.state_role(data)).role_arn,
            "GROUNDPLAN_ROLE_PATH": roles.path,
            "GROUNDPLAN_MAX_JOBS": str(max_jobs),
            "GROUNDPLAN_PLAN_AND_LOG_DAYS": str(plan_and_log_days) if plan_and_log_days else None,
            "GROUNDPLAN_SHARE_PROVIDERS": None if share_providers else "false",
            "GROUNDPLAN_MAIL_FROM": mail_from,
            "GROUNDPLAN_OIDC": self._as_json(issuer) if issuer else None,
            **(opentofu.environment if opentofu else {}),
            **jobs.environment,
        }
        functions = Functions(
            self,
            "Functions",
            assets=assets,
            grants=grants.FunctionGrants(
                data=data,
                messaging=messaging,
                roles=roles,
                runner=jobs,
                machine_name=machine_name,
                mail_from=mail_from,
                client_secret_arn=issuer.client_secret_arn if issuer else None,
            ),
            environment={key: value for key, value in environment.items() if value},
            retention=log_retention,
            max_jobs=max_jobs,
        )
        gateway.route(api=functions.live["api"], portal=functions.live["portal"])
        machine = Machine(
            self,
            "Machine",
            name=machine_name,
            steps=functions.live["steps"],
            role=roles.for_service("Machine", "states", grants.machine_role(functions.live["steps"])),
        ).machine
        monitoring = Monitoring(
            self,
            "Monitoring",
            api=gateway.api,
            machine=machine,
            messaging=messaging,
            functions=functions.named,
        )

        self.url = gateway.public_url
        self.bus = messaging.bus
        self.alarms = monitoring.topic
        self.bootstrap = functions.named["bootstrap"]
        self.user_pool = people.pool if people else None
        self.domain_name = gateway.domain
        self.runner_security_group = jobs.security_group

    def _as_json(self, issuer: Issuer) -> str:
        fields = {
            "issuer": issuer.url,
            "client_id": issuer.client_id,
            "client_secret_arn": issuer.client_secret_arn,
            "groups_claim": issuer.groups_claim,
        }
        return Stack.of(self).to_json_string({key: value for key, value in fields.items() if value})


def _require(condition: object, message: str) -> None:
    if not condition:
        raise ValueError(message)
