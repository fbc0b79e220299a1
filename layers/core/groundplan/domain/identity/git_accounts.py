"""People's accounts on git hosts, which are written `HOST/LOGIN`, as in the address of their profile."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

# These stand in place of a login where the author cannot be told. No host allows them as logins.
DIRECT_PUSH = "(direct push)"
UNLINKED_ADDRESS = "(mail address without an account)"
BEFORE_THE_CONNECTION = "(commits before the connection)"


def account_at(host_url: str, login: str) -> str:
    return _normal(f"{host_url}/{login}")


def account_claim(account: str) -> str:
    return f"git-account:{account}"


def is_unknown(author: str) -> bool:
    """An author whom no principal stands for is named by their account. A principal's name has no slash."""
    return "/" in author


def _normal(text: str) -> str:
    return re.sub(r"^https?://", "", text.strip().lower()).rstrip("/")


def _as_typed(text: str) -> str:
    if not re.fullmatch(r"[a-z0-9.:_-]+(/[a-z0-9._-]+)+(\[bot\])?", account := _normal(text)):
        raise ValueError("Must be written HOST/LOGIN, such as github.com/octocat")
    return account


GitAccount = Annotated[str, Field(max_length=300), AfterValidator(_as_typed)]
