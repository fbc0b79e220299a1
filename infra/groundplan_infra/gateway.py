"""The HTTP API, its routes and its custom domain."""

import json

from aws_cdk import RemovalPolicy, Stack
from aws_cdk import aws_apigatewayv2 as apigateway
from aws_cdk import aws_lambda as lambda_
from aws_cdk.aws_apigatewayv2_authorizers import HttpIamAuthorizer
from aws_cdk.aws_apigatewayv2_integrations import HttpLambdaIntegration
from aws_cdk.aws_certificatemanager import ICertificate
from aws_cdk.aws_logs import LogGroup, RetentionDays
from constructs import Construct

CLAIM = "/v1/runner/claim"

# No path or query: approval links and sign-in redirects carry their proof there.
ACCESS_LOG = {
    "request_id": "$context.requestId",
    "at": "$context.requestTime",
    "ip": "$context.identity.sourceIp",
    "method": "$context.httpMethod",
    "route": "$context.routeKey",
    "status": "$context.status",
    "milliseconds": "$context.responseLatency",
    "error": "$context.integrationErrorMessage",
}


class Gateway(Construct):
    def __init__(self, scope: Construct, id: str, *, name: str, retention: RetentionDays) -> None:
        super().__init__(scope, id)
        self.api = apigateway.HttpApi(self, "Api", api_name=name, create_default_stage=False)
        self._stage = self.api.add_stage(
            "Stage",
            stage_name="$default",
            auto_deploy=True,
            throttle=apigateway.ThrottleSettings(rate_limit=200, burst_limit=400),
        )
        stage = self._stage.node.default_child
        assert isinstance(stage, apigateway.CfnStage)
        logs = LogGroup(
            self,
            "AccessLog",
            # Any other name takes room in the account's one resource policy for log delivery, which fills up.
            # The API's id sets it apart from the group that a deleted stack of the same name left.
            log_group_name=f"/aws/vendedlogs/groundplan/{name}/{self.api.api_id}",
            retention=retention,
            # If a rollback kept the group, the next attempt would find its name taken.
            removal_policy=RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE,
        )
        stage.access_log_settings = apigateway.CfnStage.AccessLogSettingsProperty(
            destination_arn=logs.log_group_arn, format=json.dumps(ACCESS_LOG)
        )
        self.claim_arn = Stack.of(self).format_arn(
            service="execute-api", resource=self.api.api_id, resource_name=f"$default/POST{CLAIM}"
        )
        self.public_url = self.api.api_endpoint
        self.domain: apigateway.DomainName | None = None

    def serve_at(self, domain: str, certificate: ICertificate) -> None:
        self.domain = apigateway.DomainName(self, "Domain", domain_name=domain, certificate=certificate)
        apigateway.ApiMapping(self, "Mapping", api=self.api, domain_name=self.domain, stage=self._stage)
        self.public_url = f"https://{domain}"

    def route(self, *, api: lambda_.IFunction, portal: lambda_.IFunction) -> None:
        to_api = HttpLambdaIntegration("Api", api)
        self.api.add_routes(path="/v1/{proxy+}", integration=to_api)
        self.api.add_routes(path="/mcp", integration=to_api)
        self.api.add_routes(
            path=CLAIM,
            methods=[apigateway.HttpMethod.POST],
            integration=to_api,
            authorizer=HttpIamAuthorizer(),
        )
        apigateway.HttpRoute(
            self,
            "PortalRoute",
            http_api=self.api,
            route_key=apigateway.HttpRouteKey.DEFAULT,
            integration=HttpLambdaIntegration("Portal", portal),
        )
        # When an integration gets another target, requests fail until the API may call that target.
        parts = self.node.find_all()
        permissions = [each for each in parts if isinstance(each, lambda_.CfnPermission)]
        for integration in (each for each in parts if isinstance(each, apigateway.CfnIntegration)):
            integration.node.add_dependency(*permissions)
