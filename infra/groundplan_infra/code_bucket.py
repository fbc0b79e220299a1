"""The bucket from which CloudFormation, Lambda and the runner read the code."""

from collections.abc import Callable
from typing import Any

from boto3 import Session
from botocore.exceptions import ClientError
from botocore.loaders import create_loader
from botocore.regions import EndpointResolver

from groundplan.domain.base.errors import Conflict
from groundplan_infra.assembly import CODE_BUCKET, Assembly


def publish(session: Session, assembly: Assembly, say: Callable[[str], None]) -> str:
    """Uploads what is missing, and returns the template's address."""
    account, region = session.client("sts").get_caller_identity()["Account"], session.region_name
    bucket = CODE_BUCKET.format(account=account, region=region)
    s3 = session.client("s3")
    # Anyone can guess the name and take it first, and whoever owns the bucket chooses the code.
    ours: dict[str, Any] = {"Bucket": bucket, "ExpectedBucketOwner": account}
    try:
        s3.head_bucket(**ours)
    except ClientError as error:
        if error.response["Error"]["Code"] == "403":
            raise Conflict(
                f"Cannot use the bucket {bucket}: either you may not read it, or another account owns it."
            ) from error
        if error.response["Error"]["Code"] != "404":
            raise
        say(f"Creating the bucket {bucket}")
        where: dict[str, Any] = {"CreateBucketConfiguration": {"LocationConstraint": region}}
        s3.create_bucket(Bucket=bucket, **({} if region == "us-east-1" else where))
        s3.get_waiter("bucket_exists").wait(**ours)
    for key, path in assembly.files.items():
        if not s3.list_objects_v2(**ours, Prefix=key).get("Contents"):
            say(f"Uploading {key[:8]}{path.suffix} ({path.stat().st_size / 1e6:.1f} MB)")
            s3.upload_file(str(path), bucket, key, ExtraArgs={"ExpectedBucketOwner": account})
    return f"https://{bucket}.s3.{region}.{dns_suffix(region)}/{assembly.template_key}"


def dns_suffix(region: str) -> str:
    """A client's own endpoint will not do: it may be a FIPS or private one, which CloudFormation refuses."""
    endpoints = EndpointResolver(create_loader().load_data("endpoints"))
    return str(endpoints.get_partition_dns_suffix(endpoints.get_partition_for_region(region)))
