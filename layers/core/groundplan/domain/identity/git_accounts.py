"""People's accounts on git hosts, which are written `HOST/LOGIN`, as in the address of their profile."""

import re
from typing import Annotated

from pydantic import BeforeValidator, Field

from groundplan.domain.base.model import Json

# In place of a login, for commits that reached a branch without a pull request. No host allows it as a login.
DIRECT_PUSH = "(direct push)"


def account_at(host_url: str, login: str) -> str:
    return _normal(f"{host_url}/{login}")


def account_claim(account: str) -> str:
    return f"git-account:{account}"


def is_unknown(author: str) -> bool:
    """An author whom no principal stands for is named by their account. A principal's name has no slash."""
    return "/" in author


def _normal(text: str) -> str:
    return re.sub(r"^https?://", "", text.strip().lower()).rstrip("/")


def _as_typed(text: Json) -> Json:
    return _normal(text) if isinstance(text, str) else text


GitAccount = Annotated[
    str,
    Field(pattern=r"^[a-z0-9.:_-]+(/[a-z0-9._-]+)+(\[bot\])?$", max_length=300),
    BeforeValidator(_as_typed),
]
