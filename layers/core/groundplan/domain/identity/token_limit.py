"""How far a narrow token reaches."""

from collections.abc import Container

from groundplan.domain.base.model import Model
from groundplan.domain.identity.roles import ORGANIZATION, ROLES, Role, includes

# An owner approves, and can give any right to anybody, so that role would be a way out of every limit.
HIGHEST: Role = "admin"


class TokenLimit(Model):
    """It gives no right. It only takes away from those that the token's principal has at the moment."""

    role: Role = HIGHEST
    scope: str = ORGANIZATION

    def cap(self, held: Role | None, within: Container[str] = ()) -> Role | None:
        """What is left of a role. `within` are a resource and its ancestors; the organization has none."""
        if held is None or (self.scope != ORGANIZATION and self.scope not in within):
            return None
        return min(held, self.role, HIGHEST, key=ROLES.index)

    def covers(self, other: "TokenLimit | None") -> bool:
        return (
            other is not None
            and includes(self.role, other.role)
            and self.scope in (ORGANIZATION, other.scope)
        )
