"""What outlives the stack: the key, the table and the buckets."""

from aws_cdk import Duration, RemovalPolicy
from aws_cdk import aws_dynamodb as dynamodb
from aws_cdk import aws_kms as kms
from aws_cdk import aws_s3 as s3
from constructs import Construct

# A first deployment that rolls back has stored nothing, and should leave nothing behind.
KEEP = RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE

_TIDY = s3.LifecycleRule(
    abort_incomplete_multipart_upload_after=Duration.days(1), expired_object_delete_marker=True
)


class Data(Construct):
    def __init__(self, scope: Construct, id: str, *, audit_days: int | None) -> None:
        super().__init__(scope, id)
        self.key = kms.Key(
            self,
            "Key",
            description="Groundplan's table, states, artifacts and secrets",
            enable_key_rotation=True,
            removal_policy=KEEP,
        )
        self.table = dynamodb.Table(
            self,
            "Table",
            partition_key=dynamodb.Attribute(name="pk", type=dynamodb.AttributeType.STRING),
            sort_key=dynamodb.Attribute(name="sk", type=dynamodb.AttributeType.STRING),
            billing_mode=dynamodb.BillingMode.PAY_PER_REQUEST,
            time_to_live_attribute="expires",
            stream=dynamodb.StreamViewType.NEW_IMAGE,
            point_in_time_recovery_specification=dynamodb.PointInTimeRecoverySpecification(
                point_in_time_recovery_enabled=True
            ),
            encryption=dynamodb.TableEncryption.CUSTOMER_MANAGED,
            encryption_key=self.key,
            removal_policy=KEEP,
        )
        self.state = self._bucket("State", [_TIDY])
        # No rule covers this whole bucket, since S3 may refuse one that overlaps those by prefix.
        self.artifacts = self._bucket(
            "Artifacts", [_expire("uploads/", days=2), _expire("bundles/", days=35)]
        )
        self.audit: s3.Bucket | None = None
        if audit_days is not None:
            lock = s3.ObjectLockRetention.compliance(Duration.days(audit_days))
            self.audit = self._bucket("Audit", [_TIDY], lock)

    def _bucket(
        self, id: str, rules: list[s3.LifecycleRule], lock: s3.ObjectLockRetention | None = None
    ) -> s3.Bucket:
        return s3.Bucket(
            self,
            id,
            versioned=True,
            encryption_key=self.key,
            bucket_key_enabled=True,
            enforce_ssl=True,
            block_public_access=s3.BlockPublicAccess.BLOCK_ALL,
            object_lock_default_retention=lock,
            lifecycle_rules=rules,
            removal_policy=KEEP,
        )


def _expire(prefix: str, *, days: int) -> s3.LifecycleRule:
    return s3.LifecycleRule(
        prefix=prefix,
        expiration=Duration.days(days),
        noncurrent_version_expiration=Duration.days(1),
        abort_incomplete_multipart_upload_after=Duration.days(1),
    )
