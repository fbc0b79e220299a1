"""Asks a cluster who a kubeconfig's user is."""

from groundplan.adapters.clouds.rest import Rest
from groundplan.adapters.kubernetes.connection import tls_context
from groundplan.domain.integrations.kubeconfigs import current

_REVIEW = {"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}


def describe_cluster(name: str, kubeconfig: str) -> dict[str, str] | None:
    """None when only a runner can reach it: the API runs no command, and uses no kubeconfig's proxy."""
    cluster, user = current(kubeconfig)
    if user.get("exec") or cluster.get("proxy-url"):
        return None
    server = cluster["server"].rstrip("/")
    lead = f'The integration "{name}" cannot use the cluster {server}'
    rest = Rest(lead, tls=tls_context(cluster, user))
    headers = {"Authorization": f"Bearer {user['token']}"} if user.get("token") else {}
    names = {"sni_hostname": str(cluster["tls-server-name"])} if cluster.get("tls-server-name") else {}
    # Anyone may read the version, so it is the list of APIs that proves the credentials.
    rest.send("GET", f"{server}/api", headers=headers, extensions=names)
    version = rest.json("GET", f"{server}/version", headers=headers, extensions=names)
    found = {"server": server, "version": str(version.get("gitVersion", ""))}
    url = f"{server}/apis/authentication.k8s.io/v1/selfsubjectreviews"
    review = rest.send("POST", url, (403, 404), headers=headers, extensions=names, json=_REVIEW)
    match rest.parse(review) if review.status < 300 else None:
        case {"status": {"userInfo": {"username": str(username)}}}:
            found["user"] = username
    return found
