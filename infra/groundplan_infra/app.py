"""A CDK app with one stack that needs no `cdk bootstrap`."""

from pathlib import Path

from aws_cdk import App, CfnOutput, CliCredentialsStackSynthesizer, Stack
from aws_cdk import aws_ec2 as ec2
from aws_cdk.aws_certificatemanager import Certificate
from aws_cdk.aws_logs import RetentionDays
from aws_cdk.aws_sns_subscriptions import EmailSubscription

from groundplan_infra.assembly import CODE_BUCKET, Assembly
from groundplan_infra.construct import Groundplan
from groundplan_infra.issuer import Issuer
from groundplan_infra.settings import LOG_DAYS, METADATA_KEY, Settings, SignIn


def configured_stack(name: str, settings: Settings, folder: Path, *, bundling: bool = True) -> Stack:
    stack = empty_stack(name, folder, bundling=bundling)
    stack.add_metadata(METADATA_KEY, settings.model_dump_json(exclude_unset=True))
    vpc = None
    if settings.vpc:
        public, ids = settings.vpc.public_ip, settings.vpc.subnets
        vpc = ec2.Vpc.from_vpc_attributes(
            stack,
            "Vpc",
            vpc_id=settings.vpc.id,
            # CDK insists on a zone, but neither runner is told of it.
            availability_zones=["any"],
            public_subnet_ids=ids if public else None,
            private_subnet_ids=None if public else ids,
        )
    domain = settings.domain
    platform = Groundplan(
        stack,
        "Groundplan",
        name=name,
        runner=settings.runner,
        vpc=vpc,
        max_jobs=settings.max_jobs,
        domain=domain.name if domain else None,
        certificate=Certificate.from_certificate_arn(stack, "Tls", domain.certificate_arn)
        if domain
        else None,
        sign_in=_issuer(settings.sign_in) if settings.sign_in else "cognito",
        mail_from=settings.mail_from,
        audit_days=settings.audit_days,
        plan_and_log_days=settings.plan_and_log_days,
        opentofu=settings.opentofu,
        share_providers=settings.share_providers,
        log_retention=RetentionDays[LOG_DAYS[settings.log_days]],
    )
    if settings.alarm_email:
        platform.alarms.add_subscription(EmailSubscription(settings.alarm_email))
    add_outputs(stack, platform)
    return stack


def synthesize(stack: Stack) -> Assembly:
    app = App.of(stack)
    assert app
    return Assembly.read(Path(app.synth().directory), stack.artifact_id)


def empty_stack(name: str, folder: Path, *, bundling: bool) -> Stack:
    app = App(
        outdir=str(folder),
        analytics_reporting=False,
        stack_traces=False,
        tree_metadata=False,
        context={"aws:cdk:bundling-stacks": ["**"] if bundling else []},
    )
    bucket = CODE_BUCKET.format(account="${AWS::AccountId}", region="${AWS::Region}")
    return Stack(
        app,
        name,
        description="Groundplan: self-service infrastructure",
        synthesizer=CliCredentialsStackSynthesizer(file_assets_bucket_name=bucket),
    )


def add_outputs(stack: Stack, platform: Groundplan) -> None:
    outputs = {
        "Url": platform.url,
        "Bus": platform.bus.event_bus_name,
        "AlarmTopic": platform.alarms.topic_arn,
        "BootstrapFunction": platform.bootstrap.function_name,
        "UserPool": platform.user_pool.user_pool_id if platform.user_pool else None,
        "DomainTarget": platform.domain_name.regional_domain_name if platform.domain_name else None,
    }
    for name, value in outputs.items():
        if value:
            CfnOutput(stack, name, value=value)


def _issuer(sign_in: SignIn) -> Issuer:
    return Issuer(
        url=sign_in.issuer,
        client_id=sign_in.client_id,
        client_secret_arn=sign_in.client_secret_arn,
        groups_claim=sign_in.groups_claim,
    )
