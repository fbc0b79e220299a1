"""A kubeconfig is also a program: it can run a command, and send any file to its server as a token."""

import re
from collections.abc import Iterator
from typing import Any

from groundplan.domain.base import limits
from groundplan.domain.integrations.configs import is_loopback_url

Section = dict[str, Any]

_HTTPS = re.compile(r"https://([\w.-]+|\[[0-9a-fA-F:]+\])(:\d{1,5})?(/[\w./:~%-]*)?", re.ASCII)
_FILES = {
    "certificate-authority": "certificate-authority-data",
    "client-certificate": "client-certificate-data",
    "client-key": "client-key-data",
    "tokenfile": "token",
}


def kubeconfig_faults(text: str, allow_command: bool) -> Iterator[str]:
    try:
        document = _parse(text)
        cluster, _ = current(text)
    except ValueError as error:
        yield str(error)
        return
    server = cluster.get("server")
    if not isinstance(server, str) or not (_HTTPS.fullmatch(server) or is_loopback_url(server)):
        yield "The current context's cluster needs a `server` like https://cluster.example.com:6443."
    for section in (*_named(document, "cluster").values(), *_named(document, "user").values()):
        # Some readers take a key in any letter case.
        for key in (str(key).casefold() for key, value in section.items() if value not in (None, "")):
            if key in _FILES:
                yield (
                    f"`{key}` would read a file on the runner. Give `{_FILES[key]}`; "
                    "`kubectl config view --minify --flatten` embeds certificates."
                )
            elif key == "auth-provider":
                yield "`auth-provider` can run a command on the runner. Give a token or a client certificate."
            elif key == "exec" and not allow_command:
                yield (
                    "`exec` would run a command on the runner. Give a token or a client certificate, "
                    "or set `allow_sign_in_command` in `config`."
                )


def current(text: str) -> tuple[Section, Section]:
    """The cluster and the user of the current context."""
    document = _parse(text)
    context = _named(document, "context").get(str(document.get("current-context")))
    if context is None:
        raise ValueError("`current-context` must name one of the kubeconfig's contexts.")
    cluster = _named(document, "cluster").get(str(context.get("cluster")))
    user = _named(document, "user").get(str(context.get("user")))
    if cluster is None or user is None:
        raise ValueError(
            "The current context must name one of the kubeconfig's clusters and one of its users."
        )
    return cluster, user


def _parse(text: str) -> Section:
    # Imported here because few requests need it, and it would lengthen every cold start.
    import yaml

    # Tabs may indent JSON, and not YAML.
    text = text.replace("\t", " ") if text.startswith("{") else text
    try:
        # What is checked must be what another parser sees, and they differ on merges and repeated keys.
        depth = 0
        for event in yaml.parse(text, yaml.SafeLoader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if isinstance(event, yaml.AliasEvent) or getattr(event, "tag", None):
                raise ValueError("Write the kubeconfig without YAML aliases and tags.")
            if depth > limits.NESTING:
                raise ValueError(f"Is nested more than {limits.NESTING} levels deep.")
        if _repeats_a_key(yaml.compose(text, yaml.SafeLoader)):
            raise ValueError("A key appears twice in one part of the kubeconfig.")
        document = yaml.safe_load(text)
    except (yaml.YAMLError, RecursionError) as error:
        # The parser's own message quotes the text.
        mark = getattr(error, "problem_mark", None)
        raise ValueError("Is not valid YAML" + (f" at line {mark.line + 1}." if mark else ".")) from None
    if not isinstance(document, dict):
        raise ValueError("Must be the content of a kubeconfig file, not its path.")
    return document


def _repeats_a_key(node: Any) -> bool:
    if node is None or node.id == "scalar":
        return False
    if node.id == "sequence":
        return any(map(_repeats_a_key, node.value))
    keys = [str(key.value).casefold() for key, _ in node.value]
    return "<<" in keys or len(set(keys)) < len(keys) or any(_repeats_a_key(value) for _, value in node.value)


def _named(document: Section, what: str) -> dict[str, Section]:
    entries = document.get(f"{what}s") or []
    if not isinstance(entries, list) or not all(
        isinstance(entry, dict) and isinstance(entry.get(what), dict) for entry in entries
    ):
        raise ValueError(f"`{what}s` must be a list, each item with a `name` and a `{what}`.")
    named = {str(entry.get("name")): entry[what] for entry in entries}
    if len(named) < len(entries):
        raise ValueError(f"Two {what}s have the same name.")
    return named
