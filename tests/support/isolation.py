"""Nothing in a test or a benchmark may find a real account, ask a metadata service, or leave the mirror."""

import os
from urllib.parse import urlsplit

from botocore.httpsession import URLLib3Session

from groundplan.domain.base.loopback import is_loopback

_send = URLLib3Session.send


def _send_on_loopback(session, request):
    host = urlsplit(request.url).hostname
    # S3 Control puts the account in front of the endpoint's address, and is reached through our proxy.
    assert is_loopback(host) or host.endswith(".127.0.0.1"), (
        f"An AWS client has no endpoint of ours: {request.url}"
    )
    return _send(session, request)


def isolate(*dropped):
    """Also drops the variables whose names start with any of `dropped`, except for the tools' cache."""
    URLLib3Session.send = _send_on_loopback
    for name in list(os.environ):
        if name.startswith(("AWS_", *dropped)) and name != "GROUNDPLAN_CACHE":
            del os.environ[name]
    os.environ.update(
        AWS_ACCESS_KEY_ID="testing",
        AWS_SECRET_ACCESS_KEY="testing",
        AWS_DEFAULT_REGION="us-east-1",
        AWS_CONFIG_FILE=os.devnull,
        AWS_SHARED_CREDENTIALS_FILE=os.devnull,
        AWS_EC2_METADATA_DISABLED="true",
        CHECKPOINT_DISABLE="1",
        GROUNDPLAN_PROVIDERS="mirror",
    )
