"""The tokens that `groundplan login` keeps, by platform. The last one signed in to comes last."""

import json
import os
import tempfile
from datetime import datetime
from pathlib import Path

from pydantic import TypeAdapter

from groundplan.domain.base.ids import now
from groundplan.domain.base.model import Model


class Login(Model):
    id: str
    principal: str
    token: str
    expires_at: datetime

    @property
    def lives(self) -> bool:
        return self.expires_at > now()


def read(folder: Path) -> dict[str, Login]:
    try:
        return TypeAdapter(dict[str, Login]).validate_json((folder / "logins.json").read_bytes())
    except (OSError, ValueError):
        return {}


def keep(folder: Path, url: str, login: Login | None) -> None:
    """None forgets the platform."""
    kept = {each: found for each, found in read(folder).items() if each != url} | (
        {url: login} if login else {}
    )
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    # Only its owner can read such a file, and the rename never leaves half of one.
    handle, name = tempfile.mkstemp(dir=folder)
    with os.fdopen(handle, "w") as file:
        json.dump({each: found.model_dump(mode="json") for each, found in kept.items()}, file, indent=2)
    Path(name).replace(folder / "logins.json")
