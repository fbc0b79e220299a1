"""KMS and Secrets Manager."""

from groundplan.domain.costs.attributes import Attributes
from groundplan.domain.costs.charges import Lines, monthly, plus_usage

KMS_KEY = monthly("KMS key", "awskms", "KMS-Keys")
_SECRET = monthly("secret", "AWSSecretsManager", productFamily="Secret")


def secret(secret: Attributes) -> Lines:
    yield _SECRET
    for replica in secret.blocks("replica"):
        yield _SECRET.in_region(replica.text("region"))
    yield plus_usage("requests")
