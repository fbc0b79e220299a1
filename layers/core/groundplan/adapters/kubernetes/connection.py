"""Where a cluster is, and how to sign in to it."""

import base64
import re
import ssl
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from groundplan.domain.base.errors import Conflict
from groundplan.domain.integrations.configs import is_loopback_url
from groundplan.domain.integrations.kubeconfigs import Section, current
from groundplan.wire.jobs import ProcessCredentials

# EKS takes a token for 15 minutes, but not after the credentials that signed it have expired.
RENEW_SECONDS = 240


class Token:
    """A bearer token that is fetched again before it expires."""

    def __init__(self, fetch: Callable[[], str]) -> None:
        self._fetch, self._value, self._until = fetch, "", 0.0

    def value(self) -> str:
        if time.time() >= self._until:
            self._value, self._until = self._fetch().strip(), time.time() + RENEW_SECONDS
        return self._value

    def discard(self) -> None:
        self._until = 0.0


@dataclass(frozen=True)
class Connection:
    server: str
    tls: ssl.SSLContext
    token: Token = field(repr=False)
    # The name in the server's certificate, where that is not the address's.
    server_name: str | None = None
    proxy: str | None = field(default=None, repr=False)

    def headers(self) -> dict[str, str]:
        token = self.token.value()
        return {"Authorization": f"Bearer {token}"} if token else {}


def from_kubeconfig(text: str, run: Callable[[Section], Section] | None = None) -> Connection:
    """Reads no file. `run` turns an `exec` section into an ExecCredential's status.

    Only a runner gives `run`; without it, a kubeconfig with a command or a proxy is refused.
    """
    try:
        cluster, user = current(text)
    except ValueError as error:
        raise _unusable(f"The kubeconfig cannot be used: {error}") from None
    command, proxy = user.get("exec"), cluster.get("proxy-url")
    if run is None and (command or proxy):
        raise _unusable(
            f"The kubeconfig has `{'exec' if command else 'proxy-url'}`, which only runs may use. "
            "Give a token or a client certificate, and the cluster's own address."
        )
    token = Token(lambda: str(user.get("token") or ""))
    if run and command:
        first = run(command)
        unused = [first]
        token = Token(lambda: str((unused.pop() if unused else run(command)).get("token") or ""))
        for part in ("Certificate", "Key"):
            if pem := first.get(f"client{part}Data"):
                user = user | {f"client-{part.lower()}-data": base64.b64encode(str(pem).encode())}
    name = cluster.get("tls-server-name")
    return Connection(
        _server(cluster.get("server")),
        tls_context(cluster, user),
        token,
        server_name=str(name) if name else None,
        proxy=str(proxy) if proxy else None,
    )


def from_eks(
    name: str, endpoint: str, authority: str, region: str, credentials: Callable[[], ProcessCredentials]
) -> Connection:
    """`authority` is in base64, as EKS gives it. `credentials` is asked again for every token."""
    own_region = re.search(r"\.([a-z]{2}(?:-[a-z]+)+-\d+)\.eks\.amazonaws\.com", endpoint)
    region = own_region[1] if own_region else region
    return Connection(
        _server(endpoint),
        tls_context({"certificate-authority-data": authority}, {}),
        Token(lambda: eks_token(name, region, credentials())),
    )


def eks_token(name: str, region: str, credentials: ProcessCredentials) -> str:
    """A signed request for the caller's identity, which the cluster sends to STS. Signing calls nobody."""
    from botocore.auth import SigV4QueryAuth
    from botocore.awsrequest import AWSRequest
    from botocore.credentials import Credentials

    domain = "amazonaws.com.cn" if region.startswith("cn-") else "amazonaws.com"
    url = f"https://sts.{region}.{domain}/?Action=GetCallerIdentity&Version=2011-06-15"
    request = AWSRequest("GET", url, headers={"x-k8s-aws-id": name})
    keys = Credentials(credentials.AccessKeyId, credentials.SecretAccessKey, credentials.SessionToken)
    SigV4QueryAuth(keys, "sts", region, expires=60).add_auth(request)
    return "k8s-aws-v1." + base64.urlsafe_b64encode(str(request.url).encode()).decode().rstrip("=")


def tls_context(cluster: Section, user: Section) -> ssl.SSLContext:
    try:
        authority = base64.b64decode(cluster.get("certificate-authority-data") or "").decode()
        context = ssl.create_default_context(cadata=authority or None)
        # Many clusters' own authorities lack extensions that Python asks for since 3.13.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        if cluster.get("insecure-skip-tls-verify") is True:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        if user.get("client-certificate-data"):
            parts = (user.get(f"client-{part}-data") or "" for part in ("certificate", "key"))
            with tempfile.NamedTemporaryFile() as file:
                file.write(b"\n".join(map(base64.b64decode, parts)))
                file.flush()
                context.load_cert_chain(file.name, password=b"")
    except (ValueError, TypeError, ssl.SSLError):
        raise _unusable("A certificate or key of the cluster cannot be read.") from None
    return context


def _server(address: object) -> str:
    if not isinstance(address, str) or not (address.startswith("https://") or is_loopback_url(address)):
        raise _unusable("The cluster's address must start with https://.")
    return address.rstrip("/")


def _unusable(detail: str) -> Conflict:
    return Conflict(detail, code="credentials_failed")
