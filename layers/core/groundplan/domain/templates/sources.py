"""Which sources a version may be imported from. Nothing that passes can become an option of git."""

import re
from collections.abc import Sequence
from urllib.parse import urlsplit

from groundplan.domain.base.errors import Faults, FieldError
from groundplan.domain.base.loopback import is_loopback
from groundplan.domain.templates.labels import rank

LONGEST = 1024
MOST_INCLUDES = 100

_HOST = r"[A-Za-z0-9_][A-Za-z0-9._-]*"
_USER = r"[A-Za-z0-9_][A-Za-z0-9._+-]*"
_SCP_LIKE = re.compile(rf"(?:{_USER}@)?({_HOST}):(?![-:]|//).+")
_AUTHORITY = re.compile(rf"(?:{_USER}@)?(?:{_HOST}|\[[0-9A-Fa-f:.]+\])(?::[0-9]{{1,5}})?")
_BAD_REF = re.compile(r"^[-+/.]|[\s~^:?*\[\\]|\.\.|@\{|//|/\.|\.lock(/|$)|[/.]$|^@$")
_WORD = r"[A-Za-z0-9](?:[A-Za-z0-9_-]{0,62}[A-Za-z0-9])?"
_REGISTRY = re.compile(
    rf"(?:(?P<host>[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)+)(?::[0-9]{{1,5}})?/)?{_WORD}/{_WORD}/[a-z0-9]{{1,64}}"
)
_FORMS = "Use https://host/repository.git, ssh://git@host/repository.git or git@host:repository.git."


def check_source(
    git: str | None,
    ref: str | None = None,
    path: str = ".",
    include: Sequence[str] = (),
    allow_file_urls: bool = False,
) -> list[FieldError]:
    """`git` is None for an upload. No message repeats the address, which may hold a password."""
    faults = Faults()
    if git is not None and (fault := _address_fault(git, allow_file_urls)):
        faults.add("source.git", fault)
    if ref is not None and git is None:
        faults.add("source.ref", "An upload has no ref.")
    elif ref is not None and (not _is_plain(ref) or _BAD_REF.search(ref)):
        faults.add("source.ref", "Must be the name of a branch or a tag, or a commit's hash.")
    if fault := _path_fault(path or "."):
        faults.add("source.path", fault)
    if len(include) > MOST_INCLUDES:
        faults.add("source.include", f"Name at most {MOST_INCLUDES} folders.")
    for at, folder in enumerate(include[:MOST_INCLUDES]):
        if fault := _path_fault(folder):
            faults.add(f"source.include[{at}]", fault)
    return faults.errors


def is_registry_address(text: str) -> bool:
    """OpenTofu takes the two hosts that are left out here for git repositories."""
    match = _REGISTRY.fullmatch(text)
    return match is not None and (match["host"] or "").lower() not in ("github.com", "bitbucket.org")


def check_registry(address: str, ref: str | None, path: str, include: Sequence[str]) -> list[FieldError]:
    faults = Faults()
    if "//" in address and "://" not in address:
        faults.add("source.registry", 'Leave out the part from "//", and give that folder as `path`.')
    elif not is_registry_address(address):
        faults.add(
            "source.registry",
            "Write [HOST/]NAMESPACE/NAME/PROVIDER, such as terraform-aws-modules/vpc/aws.",
        )
    if ref is None or rank(ref) is None:
        faults.add("source.ref", "Give the module's exact version in the registry, such as 5.1.0.")
    if fault := _path_fault(path or "."):
        faults.add("source.path", fault)
    if include:
        faults.add("source.include", "A registry's package is kept whole, so leave this out.")
    return faults.errors


def clean_path(path: str) -> str:
    """`./modules//vpc/` is `modules/vpc`, and the root is `.`."""
    return "/".join(part for part in path.split("/") if part not in ("", ".")) or "."


def _address_fault(address: str, allow_file_urls: bool) -> str | None:
    if not _is_plain(address) or address != address.strip():
        return f"Is not a git address. {_FORMS}"
    if address.startswith("git::"):
        return 'Leave out "git::", and give the folder as `path` and the branch or tag as `ref`.'
    if "://" not in address:
        return None if _SCP_LIKE.fullmatch(address) else f"Is not a git address. {_FORMS}"
    try:
        url = urlsplit(address)
        host, _ = url.hostname or "", url.port
    except ValueError:
        return f"Is not a git address. {_FORMS}"
    if not address.startswith(("https://", "http://", "ssh://", "file://")):
        return f"This kind of address is not supported. {_FORMS}"
    if url.scheme == "file":
        if not allow_file_urls:
            return "A file:// address works in local mode only."
        return None if address.startswith("file:///") else "Write a file address as file:///path."
    # Azure DevOps and Bitbucket put a user's name in the addresses that they show, but it may be a token.
    if url.password is not None or (url.username is not None and url.scheme != "ssh"):
        return "Leave the user name and password out of the address. Credentials go in a git integration."
    if not _AUTHORITY.fullmatch(url.netloc) or not url.path.strip("/") or url.path.startswith("/-"):
        return f"Is not a git address. {_FORMS}"
    if "?" in address or "#" in address:
        return 'Leave out the part from "?" or "#", and give the branch or tag as `ref`.'
    if url.scheme == "http" and not is_loopback(host):
        return "Use https://. Plain http:// works on loopback only."
    return None


def _path_fault(path: str) -> str | None:
    if not _is_plain(path) or "\\" in path:
        return 'Must be a path with "/" between its folders, such as modules/vpc.'
    if path.startswith("/") or ".." in path.split("/"):
        return 'Must stay inside the source: no leading "/" and no "..".'
    if ".git" in path.lower().split("/"):
        return "Must not be inside .git."
    return None


def _is_plain(text: str) -> bool:
    return 0 < len(text) <= LONGEST and text.isprintable()
