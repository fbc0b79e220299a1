import base64
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest

from groundplan.domain.base.errors import Conflict
from groundplan.services.kubernetes.cluster_access import check_server_url
from groundplan_runner.masking import Secrets
from groundplan_runner.tofu.graph import node_of
from support.api import fields, unique
from support.cluster import free_ports
from support.shop import PASSWORD, integration

EKS = """
variable "endpoint" { type = string }
resource "terraform_data" "cluster" {}
output "cluster_name" { value = "shop" }
output "cluster_endpoint" { value = var.endpoint }
output "cluster_certificate_authority_data" { value = "%s" }
"""


def names(api, path, **query):
    return [item["name"] for item in api.all(path, **query)]


def test_a_reader_sees_workloads_services_and_pods_with_their_events_but_no_secret(api, shop, node):
    reader = api.person("read", shop.id)
    pod, path = shop.pod()
    node.set_state(pod, "Running", {"waiting": {"reason": "CrashLoopBackOff"}}, restarts=4)
    shop.event(pod, "Unhealthy", f"Probe failed: cannot sign in with {PASSWORD}")

    about = reader.get(f"resources/{shop.id}/cluster")
    assert (about["whole"], about["allow_exec"], about["may_exec"]) == (False, True, False)
    [web] = reader.all(f"{shop.path}/workloads", limit=1)
    assert (web["kind"], web["ready"], web["wanted"], web["images"]) == ("Deployment", 2, 2, ["shop/app:1.4"])
    [service] = reader.all(f"{shop.path}/services")
    assert [(port["port"], port["target_port"]) for port in service["ports"]] == [(80, "8080")]
    other = shop.pod()[0]
    assert {pod["metadata"]["name"], other["metadata"]["name"]} <= set(
        names(reader, f"{shop.path}/pods", limit=1)
    )

    details = reader.get(path)
    app = details["containers"][0]
    assert (details["status"], app["restarts"], app["variables"]) == (
        "CrashLoopBackOff",
        4,
        ["PASSWORD", "TOKEN"],
    )
    assert [event["message"] for event in details["events"]] == ["Probe failed: cannot sign in with ***"]
    for secret in (PASSWORD, "a-literal-token", "an-argument", node.cluster.token):
        assert secret.encode() not in b"".join(reader.replies)
    assert fields(reader.get(f"{shop.path}/pods", 422, cursor="nonsense")) == ["cursor"]


def test_a_resource_that_deploys_into_a_cluster_shows_only_its_own_namespaces(api, shop, node):
    name = node.pod("default", unique("other"))["metadata"]["name"]
    namespaces = f"resources/{shop.id}/cluster/namespaces"
    assert names(api, namespaces) == [shop.namespace]
    for tail in ("workloads", "services", "pods", f"pods/{name}", f"pods/{name}/logs"):
        assert "deploys nothing into" in api.get(f"{namespaces}/default/{tail}", 404)["detail"]
    api.post(f"{namespaces}/default/pods/{name}/exec", {"command": ["echo"]}, 404)
    api.get(f"{shop.path}/pods/..%2Fsecrets%2Fdatabase", 404)
    assert 'no pod "a#b"' in api.get(f"{shop.path}/pods/a%23b", 404)["detail"]
    api.person("read", api.create(api.template(None))).get(f"{shop.path}/pods", 404)


def test_the_topmost_resource_with_a_kubeconfig_shows_the_whole_cluster_once_provisioned(
    api, shop, echo, cluster
):
    kubeconfig = integration(api, cluster.kubeconfig)
    top = api.create(echo, integrations=[kubeconfig])
    assert api.get(f"resources/{top['id']}/cluster", 409)["code"] == "no_cluster"
    api.run(top)
    assert {"default", shop.namespace} <= set(
        names(api, f"resources/{top['id']}/cluster/namespaces", limit=2)
    )

    pod = shop.pod()[1].replace(shop.id, top["id"])
    assert api.post(f"{pod}/exec", {"command": ["echo"]}, 403)["code"] == "exec_disabled"

    child = api.provisioned(api.template(parents=[echo]), top)
    assert child["integrations"] == [kubeconfig]
    assert api.get(f"resources/{child['id']}/cluster/namespaces", 409)["code"] == "no_cluster"

    def point_at(text, **config):
        api.patch(f"integrations/{kubeconfig}", {"secrets": {"kubeconfig": text}, "config": config})
        return api.send("GET", f"resources/{top['id']}/cluster").json()

    gone = f"127.0.0.1:{free_ports(1)[0]}"
    problem = point_at(cluster.kubeconfig_for({"token": "t"}, f"https://{gone}"))
    assert (problem["code"], gone in problem["detail"]) == ("cluster_unreachable", True)
    assert "not accepted" in point_at(cluster.kubeconfig_for({"token": "wrong"}))["detail"]
    marker = cluster.folder / unique("ran")
    command = cluster.kubeconfig_for({"exec": {"command": "touch", "args": [str(marker)]}})
    assert "only runs may use" in point_at(command, allow_sign_in_command=True)["detail"]
    assert not marker.exists()


def test_allowing_commands_in_pods_allows_no_kubeconfig_that_runs_one(api, cluster):
    text = cluster.kubeconfig_for({"exec": {"command": "aws"}})
    new = {
        "name": unique(),
        "kind": "kubernetes",
        "config": {"allow_exec": True},
        "secrets": {"kubeconfig": text},
    }
    assert fields(api.post("integrations", new, 422)) == ["secrets.kubeconfig"]


def test_an_eks_cluster_is_reached_from_the_outputs_with_a_token_signed_for_it(api, cluster):
    tokens = []

    class Eks(BaseHTTPRequestHandler):
        def do_GET(self):
            tokens.append(self.headers["Authorization"])
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"items": [{"metadata": {"name": "kube-system"}}]}).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Eks) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        endpoint = f"http://127.0.0.1:{server.server_port}"
        resource = api.provisioned(api.template(EKS % cluster.authority), variables={"endpoint": endpoint})
        assert names(api, f"resources/{resource['id']}/cluster/namespaces") == ["kube-system"]
        server.shutdown()
    signed = base64.urlsafe_b64decode(tokens[0].removeprefix("Bearer k8s-aws-v1.") + "==").decode()
    assert parse_qs(urlsplit(signed).query)["X-Amz-SignedHeaders"] == ["host;x-k8s-aws-id"]


def test_on_aws_outputs_can_point_only_at_eks():
    check_server_url("https://A1.gr7.eu-west-1.eks.amazonaws.com", is_eks=True)
    check_server_url("https://cluster.example.com", is_eks=False)
    for address, is_eks in [
        ("https://cluster.example.com", True),
        ("https://cluster.example.com/.eks.amazonaws.com", True),
        ("http://localhost", False),
    ]:
        with pytest.raises(Conflict):
            check_server_url(address, is_eks)


@pytest.mark.parametrize(
    ("type", "attributes", "namespace"),
    [
        ("kubernetes_namespace_v1", {"metadata": [{"name": "shop"}]}, "shop"),
        ("kubernetes_deployment", {"metadata": [{"name": "web", "namespace": "shop"}]}, "shop"),
        ("kubernetes_manifest", {"manifest": {"value": {"metadata": {"namespace": "shop"}}}}, "shop"),
        ("helm_release", {"namespace": "shop"}, "shop"),
        ("kubernetes_cluster_role", {"metadata": [{"name": "reader"}]}, ""),
        ("aws_cloudwatch_metric_alarm", {"namespace": "default"}, ""),
    ],
)
def test_a_module_deploys_into_the_namespaces_that_its_objects_name(type, attributes, namespace):
    resource = {"provider_name": type.partition("_")[0], "type": type, "name": "a", "address": f"{type}.a"}
    assert node_of(resource, attributes, Secrets()).object.namespace == namespace
