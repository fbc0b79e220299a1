"""The plain install is the CLI and the client alone."""

from importlib.util import find_spec

from groundplan.domain.base.errors import Unavailable


def require_local_extra(command: str) -> None:
    if not all(map(find_spec, ("boto3", "moto", "waitress", "psutil", "aws_lambda_powertools"))):
        raise Unavailable(
            f"`groundplan {command}` needs the local extra, groundplan[local]. "
            'In a clone: pip install ".[local]"'
        )
