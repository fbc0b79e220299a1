"""The one exception that the client raises."""

from collections.abc import Iterable

from groundplan.domain.base.errors import FieldError


class GroundplanError(Exception):
    """`code` is stable, and `detail` says what to do. `status` is None when no server replied."""

    def __init__(
        self, detail: str, code: str, status: int | None = None, errors: Iterable[FieldError] = ()
    ) -> None:
        self.detail = detail
        self.code = code
        self.status = status
        self.errors = list(errors)
        super().__init__(detail, code, status, self.errors)

    def __str__(self) -> str:
        return self.detail
