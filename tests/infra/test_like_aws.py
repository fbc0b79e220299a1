"""Where AWS differs from moto. Nothing here sends a request to AWS: presigning is done offline."""

from urllib.parse import quote, urlsplit

import pytest

from groundplan.adapters.aws import new_client
from groundplan.adapters.clouds.aws import AwsLogin
from groundplan.wire.jobs import ProcessCredentials
from support.api import unique

KEYS = ProcessCredentials(AccessKeyId="testing", SecretAccessKey="testing")
TRIPS = "x-groundplan-round-trips"


def presigned(s3, bucket="states"):
    address = urlsplit(s3.generate_presigned_url("get_object", {"Bucket": bucket, "Key": "a"}))
    assert "X-Amz-Algorithm=AWS4-HMAC-SHA256" in address.query
    return address.netloc + address.path


@pytest.mark.parametrize("region", ["us-east-1", "eu-west-1", "af-south-1"])
def test_a_presigned_address_names_the_regions_own_host(region):
    """The global host redirects for a day after a bucket is made, and never serves the newer regions."""
    for s3 in (new_client("s3", region_name=region), AwsLogin(KEYS, None).client("s3", region)):
        assert presigned(s3) == f"states.s3.{region}.amazonaws.com/a"
        # No certificate covers a bucket with a dot as a host.
        assert presigned(s3, "my.states") == f"s3.{region}.amazonaws.com/my.states/a"


@pytest.mark.parametrize("host", ["127.0.0.1:9", "localhost:9"])
def test_a_stand_in_for_s3_gets_the_bucket_in_the_path(host):
    assert presigned(AwsLogin(KEYS, f"http://{host}").client("s3", "eu-west-1")) == f"{host}/states/a"


def test_a_path_is_decoded_once_and_a_query_keeps_its_commas_and_spaces(api, echo):
    person = api.person(name=f"ada+{unique()}@example.com")
    assert api.get(f"principals/{quote(person.name, safe='')}")["name"] == person.name
    api.get("principals/%2561dmin", 404)
    label = f"a, b+c & {unique()}"
    resource = api.create(echo, labels=[label])
    assert [each["id"] for each in api.all("resources", label=label)] == [resource["id"]]


def test_a_filter_too_long_for_a_key_asks_the_table_nothing(api):
    wide = "\U0001f600" * 300
    reply = api.send("GET", "resources", template=wide, version=wide)
    short = api.send("GET", "resources", template="a", version="b")
    assert reply.json()["items"] == []
    assert int(reply.headers[TRIPS]) < int(short.headers[TRIPS])
