"""A real Kubernetes control plane on loopback. It has no node, so a test says when a workload is ready."""

import base64
import ipaddress
import json
import secrets
import socket
import subprocess
import threading
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import NameOID

from groundplan.adapters.kubernetes import Cluster, from_kubeconfig
from groundplan.adapters.tools import toolchain
from groundplan.domain.base.errors import Refusal
from support.platform import eventually

# No workload controller runs: it would overwrite the status that a test sets.
CONTROLLERS = (
    "namespace-controller,garbage-collector-controller,serviceaccount-controller,"
    "persistentvolumeclaim-protection-controller"
)
WORKLOADS = ("deployments", "statefulsets", "daemonsets")
MERGE = "application/merge-patch+json"


def free_ports(count):
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [one.getsockname()[1] for one in held]


class LocalCluster:
    """`kubeconfig` and `client` are an administrator's. `flags` go to kube-apiserver."""

    def __init__(self, folder, *flags):
        self.folder, self._flags, self._processes = folder, flags, []
        self.token = secrets.token_hex(20)

    def __enter__(self):
        try:
            self._start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error):
        for process in reversed(self._processes):
            process.kill()
            process.wait()

    def kubeconfig_for(self, user, server=None):
        cluster = {"server": server or self.server, "certificate-authority-data": self.authority}
        return json.dumps(
            {
                "apiVersion": "v1",
                "kind": "Config",
                "current-context": "test",
                "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
                "clusters": [{"name": "test", "cluster": cluster}],
                "users": [{"name": "test", "user": user}],
            }
        )

    def certificate(self, name, group="tests"):
        """A certificate and its key in PEM, for a client or for a server on loopback."""
        key = ec.generate_private_key(ec.SECP256R1())
        subject = x509.Name(
            [
                x509.NameAttribute(NameOID.COMMON_NAME, name),
                x509.NameAttribute(NameOID.ORGANIZATION_NAME, group),
            ]
        )
        hosts = [x509.IPAddress(ipaddress.ip_address("127.0.0.1")), x509.DNSName("localhost")]
        return self._signed(subject, key, x509.SubjectAlternativeName(hosts)), _pem(key)

    def set_status(self, path, status):
        return self.client.send("PATCH", f"{path}/status", {"status": status}, content_type=MERGE)

    def mark_ready(self, namespace):
        """Gives every workload of the namespace the status of a finished rollout."""
        for plural in WORKLOADS:
            path = f"/apis/apps/v1/namespaces/{namespace}/{plural}"
            for workload in self.client.items(path):
                status = _rolled_out(plural, workload)
                if not status.items() <= workload.get("status", {}).items():
                    self.set_status(f"{path}/{workload['metadata']['name']}", status)

    @contextmanager
    def rolling_out(self, namespace):
        """While this lasts, the namespace's workloads become ready as they appear or change."""
        stop = threading.Event()

        def watch():
            while not stop.wait(0.2):
                with suppress(Refusal):
                    self.mark_ready(namespace)

        thread = threading.Thread(target=watch, daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()

    def _start(self):
        etcd, servers = toolchain.fetch("etcd") / "bin", toolchain.fetch("kubernetes-server") / "bin"
        store, peer, port = (f"127.0.0.1:{number}" for number in free_ports(3))
        self.server = f"https://{port}"
        self._write_credentials()
        self._run(
            etcd / "etcd",
            "--data-dir=etcd",
            f"--listen-client-urls=http://{store}",
            f"--advertise-client-urls=http://{store}",
            f"--listen-peer-urls=http://{peer}",
            f"--initial-advertise-peer-urls=http://{peer}",
            f"--initial-cluster=default=http://{peer}",
        )
        self._run(
            servers / "kube-apiserver",
            f"--etcd-servers=http://{store}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            f"--secure-port={port.partition(':')[2]}",
            "--tls-cert-file=server.crt",
            "--tls-private-key-file=server.key",
            "--client-ca-file=authority.crt",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC",
            "--service-account-issuer=https://127.0.0.1",
            "--service-account-key-file=server.key",
            "--service-account-signing-key-file=server.key",
            "--service-cluster-ip-range=10.96.0.0/16",
            "--enable-priority-and-fairness=false",
            "--profiling=false",
            *self._flags,
        )
        self.client = Cluster(from_kubeconfig(self.kubeconfig), seconds=60)
        eventually(lambda: self._serves("/readyz"), "kube-apiserver")
        self._run(
            servers / "kube-controller-manager",
            "--kubeconfig=kubeconfig",
            f"--controllers={CONTROLLERS}",
            "--leader-elect=false",
            "--secure-port=0",
            "--kube-api-qps=500",
            "--kube-api-burst=500",
        )
        eventually(lambda: self._serves("/api/v1/namespaces/default/serviceaccounts/default"), "controllers")

    def _serves(self, path):
        for process in self._processes:
            assert process.poll() is None, (self.folder / f"{process.args[0].name}.log").read_text()[-3000:]
        with suppress(Refusal), self.client.stream("GET", path):
            return True
        return False

    def _run(self, program, *flags):
        with (self.folder / f"{program.name}.log").open("w") as log:
            self._processes.append(
                subprocess.Popen([program, *flags], cwd=self.folder, env={}, stdout=log, stderr=log)
            )

    def _write_credentials(self):
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._issuer = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "test authority")])
        authority = self._signed(self._issuer, self._key, x509.BasicConstraints(ca=True, path_length=None))
        self.authority = base64.b64encode(authority.encode()).decode()
        self.kubeconfig = self.kubeconfig_for({"token": self.token})
        certificate, key = self.certificate("kube-apiserver")
        for name, text in {
            "authority.crt": authority,
            "server.crt": certificate,
            "server.key": key,
            "tokens.csv": f"{self.token},admin,admin,system:masters\n",
            "kubeconfig": self.kubeconfig,
        }.items():
            (self.folder / name).write_text(text)

    def _signed(self, subject, key, extension):
        now = datetime.now(UTC)
        return (
            x509.CertificateBuilder(self._issuer, subject, key.public_key(), x509.random_serial_number())
            .not_valid_before(now - timedelta(days=1))
            .not_valid_after(now + timedelta(days=7))
            .add_extension(extension, critical=False)
            .sign(self._key, hashes.SHA256())
            .public_bytes(serialization.Encoding.PEM)
            .decode()
        )


def _pem(key):
    form = serialization.PrivateFormat.TraditionalOpenSSL
    return key.private_bytes(serialization.Encoding.PEM, form, serialization.NoEncryption()).decode()


def _rolled_out(plural, workload):
    counts = ("replicas", "updatedReplicas", "readyReplicas", "availableReplicas")
    if plural == "daemonsets":
        counts = ("desiredNumberScheduled", "updatedNumberScheduled", "numberReady", "numberAvailable")
    wanted = workload["spec"].get("replicas", 1)
    return {"observedGeneration": workload["metadata"]["generation"]} | dict.fromkeys(counts, wanted)
