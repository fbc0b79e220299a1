"""The client of the Kubernetes API, against a real API server."""

import base64
from urllib.parse import parse_qs, urlsplit

import pytest

from groundplan.adapters.kubernetes import Cluster, ClusterRefusal, from_eks, from_kubeconfig
from groundplan.domain.base.errors import Conflict, Invalid, Unavailable
from groundplan.wire.jobs import ProcessCredentials
from support.cluster import free_ports

COMMAND = {"exec": {"command": "sign-in"}}


def user_of(connection):
    review = {"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}
    with Cluster(connection) as client:
        reply = client.send("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", review)
    return reply["status"]["userInfo"]["username"]


def test_a_kubeconfig_signs_in_by_token_or_by_inline_certificate(cluster):
    certificate, key = (base64.b64encode(part.encode()).decode() for part in cluster.certificate("reader"))
    inline = cluster.kubeconfig_for({"client-certificate-data": certificate, "client-key-data": key})
    assert user_of(from_kubeconfig(cluster.kubeconfig)) == "admin"
    assert user_of(from_kubeconfig(inline)) == "reader"


def test_a_token_that_the_cluster_no_longer_takes_is_renewed(cluster):
    tokens = [cluster.token, "expired"]
    assert (
        user_of(from_kubeconfig(cluster.kubeconfig_for(COMMAND), lambda _: {"token": tokens.pop()}))
        == "admin"
    )


def test_only_a_runner_runs_the_command_of_a_kubeconfig(cluster):
    with pytest.raises(Conflict, match="only runs may use"):
        from_kubeconfig(cluster.kubeconfig_for(COMMAND))


def test_wrong_credentials_are_named_as_the_cause(cluster):
    with pytest.raises(ClusterRefusal, match="credentials were not accepted"):
        user_of(from_kubeconfig(cluster.kubeconfig_for({"token": "wrong"})))


def test_an_unreachable_cluster_is_named_with_the_cause(cluster):
    address = f"127.0.0.1:{free_ports(1)[0]}"
    with pytest.raises(Unavailable, match=f"Cannot reach the cluster at {address}: .*refused"):
        user_of(from_kubeconfig(cluster.kubeconfig_for({"token": "any"}, f"https://{address}")))


def test_discovery_gives_the_path_of_a_kind_and_a_name_stays_one_step_of_it(cluster):
    role = cluster.client.kinds("rbac.authorization.k8s.io/v1")["ClusterRole"]
    assert cluster.client.get(role.path("ignored", "system:discovery"))["kind"] == "ClusterRole"
    assert cluster.client.find(role.path(None, "absent?watch=1")) is None
    assert cluster.client.kinds("absent.example.com/v1") == {}
    assert len(list(cluster.client.items(role.path(), {"limit": 7}))) > 7
    with pytest.raises(Invalid):
        role.path(None, "../secrets")


def test_an_eks_token_is_a_signed_request_bound_to_the_cluster_and_its_region(cluster):
    keys = ProcessCredentials(AccessKeyId="testing", SecretAccessKey="testing", SessionToken="session")
    endpoint = "https://0A1B.gr7.eu-west-1.eks.amazonaws.com"
    token = from_eks("shop", endpoint, cluster.authority, "us-east-1", lambda: keys).token.value()
    url = urlsplit(base64.urlsafe_b64decode(token.removeprefix("k8s-aws-v1.") + "==").decode())
    query = {name: values[0] for name, values in parse_qs(url.query).items()}
    assert url.netloc == "sts.eu-west-1.amazonaws.com"
    assert query["Action"] == "GetCallerIdentity"
    assert query["X-Amz-SignedHeaders"] == "host;x-k8s-aws-id"
    assert query["X-Amz-Security-Token"] == "session"
