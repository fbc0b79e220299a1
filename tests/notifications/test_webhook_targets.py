"""The rule for AWS is judged on addresses alone, or against a receiver of the test's own."""

import os
import subprocess
import sys
from datetime import timedelta
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from groundplan.adapters import webhooks
from groundplan.domain.base.ids import now
from groundplan.domain.notifications.deliveries import Undelivered
from groundplan.domain.notifications.webhook_targets import fault, may_reach
from support.receiver import Receiver

SECRET = "whsec_c3RhbmQtaW4tc2VjcmV0"


@pytest.mark.parametrize(
    "address",
    [
        "10.1.2.3",
        "172.16.0.1",
        "192.168.1.1",
        "127.0.0.1",
        "0.0.0.0",
        "169.254.7.7",
        "100.64.0.1",
        "224.0.0.1",
        "192.0.0.8",
        "::",
        "::1",
        "fe80::1",
        "fd12::1",
        "fec0::1",
        "ff0e::1",
        "::ffff:10.1.2.3",
        "64:ff9b::a01:203",
        "2002:a01:203::1",
    ],
)
def test_on_aws_a_private_address_is_no_target(address):
    assert not may_reach(ip_address(address), local=False)
    assert "private" in fault(
        f"https://[{address}]/" if ":" in address else f"https://{address}/", local=False
    )


def test_on_aws_a_target_is_public_and_https():
    assert all(may_reach(ip_address(each), local=False) for each in ("93.184.215.14", "2606:2800:21f::1"))
    assert fault("https://hooks.example.com:8443/a?b", local=False) is None
    for url in (
        "http://hooks.example.com/",
        "https://localhost/",
        "https://db.internal./",
        "https://2130706433/",
    ):
        assert fault(url, local=False)


@pytest.mark.parametrize("host", ["localhost", "127.1", "0x7f000001"])
def test_on_aws_a_name_that_leads_to_a_private_address_is_never_connected_to(host, receiver):
    hook = receiver()
    url = f"http://{host}:{hook.port}/"
    with pytest.raises(Undelivered, match="private") as refusal:
        webhooks.send(url, SECRET, "evt_1", "{}", local=False)
    assert refusal.value.final and hook.calls == []
    assert webhooks.send(url, SECRET, "evt_1", "{}", local=True) == "HTTP 200"
    assert hook.calls[0].headers["host"] == f"{host}:{hook.port}"


def certificate(host):
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string(f"CN={host}")
    day = timedelta(days=1)
    made = x509.CertificateBuilder(name, name, key.public_key(), 1, now() - day, now() + day)
    made = made.add_extension(x509.SubjectAlternativeName([x509.DNSName(host)]), critical=False)
    private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    return made.sign(key, hashes.SHA256()).public_bytes(Encoding.PEM) + private


def test_the_certificate_must_be_trusted_and_for_the_name_not_the_address(tmp_path):
    pem = tmp_path / "localhost.pem"
    pem.write_bytes(certificate("localhost"))

    def trusting(url):
        sending = f"send({url!r}, {SECRET!r}, 'e', '', local=True)"
        code = f"from groundplan.adapters.webhooks import send; print({sending})"
        environment = {**os.environ, "SSL_CERT_FILE": str(pem)}
        done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)
        return done.stdout + done.stderr

    with Receiver().use_tls(pem) as hook:
        with pytest.raises(Undelivered, match="its certificate is not trusted"):
            webhooks.send(f"https://localhost:{hook.port}/", SECRET, "e", "", local=True)
        assert "mismatch" in trusting(f"https://127.0.0.1:{hook.port}/")
        assert hook.calls == []
        assert trusting(f"https://localhost:{hook.port}/") == "HTTP 200\n"
