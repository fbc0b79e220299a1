"""Roles, and who holds them."""

from collections.abc import Iterable
from typing import Literal, get_args

Role = Literal["read", "create", "write", "admin", "owner"]
ROLES: tuple[Role, ...] = get_args(Role)

ORGANIZATION = "organization"
SYSTEM = "system"
# The principal that a new platform starts with.
ADMIN = "admin"

# Roles by subject, which is `principal:NAME` or `group:NAME`.
Grants = dict[str, Role]


def principal_subject(name: str) -> str:
    return f"principal:{name}"


def group_subject(name: str) -> str:
    return f"group:{name}"


def includes(held: Role | None, needed: Role) -> bool:
    return held is not None and ROLES.index(held) >= ROLES.index(needed)


def strongest(roles: Iterable[Role | None]) -> Role | None:
    return max((role for role in roles if role), key=ROLES.index, default=None)


def granted(grants: Grants, subjects: Iterable[str]) -> Role | None:
    return strongest(grants.get(subject) for subject in subjects)
