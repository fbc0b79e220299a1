"""Reading the `config` and `secrets` of an integration or a storage, whose fields depend on its kind."""

import re
from collections.abc import Mapping
from typing import Annotated, TypeVar
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, ConfigDict, ValidationError, ValidationInfo

from groundplan.domain.base.errors import Faults
from groundplan.domain.base.loopback import is_loopback
from groundplan.domain.base.model import Body, Json
from groundplan.domain.base.validation_messages import message_of

C = TypeVar("C", bound="Config")

REGION_PATTERN = r"[a-z]{2,4}(-[a-z]{1,20}){1,2}-\d{1,2}"


class Config(Body):
    model_config = ConfigDict(str_strip_whitespace=True, str_min_length=1)


def read(cls: type[C], given: Mapping[str, Json], field: str, local: bool, faults: Faults) -> C | None:
    """No message repeats a value, which may be a secret in the wrong place."""
    try:
        return cls.model_validate(given, context={"local": local})
    except ValidationError as error:
        for found in error.errors():
            name = str(found["loc"][0])[:100] if found["loc"] else ""
            message = message_of(found)
            if found["type"] == "extra_forbidden":
                known = ", ".join(cls.model_fields) or "nothing"
                message = f"This kind takes {known} in `{field}`.{faults.hint(name, cls.model_fields)}"
            elif found["type"] == "missing":
                message = "Is required."
            faults.add(f"{field}.{name}" if name else field, message)
        return None


def shaped(pattern: str, like: str) -> AfterValidator:
    def check(text: str) -> str:
        if len(text) > 20_000 or not re.fullmatch(pattern, text, re.ASCII):
            raise ValueError(f"Must be {like}")
        return text

    return AfterValidator(check)


def is_local(info: ValidationInfo) -> bool:
    """What is already stored is read without a context, and passes."""
    return info.context is None or bool(info.context["local"])


def is_loopback_url(text: str) -> bool:
    try:
        url = urlsplit(text)
        plain = url.port != 0 and url.username is None and not url.query and not url.fragment
        return plain and url.scheme in ("http", "https") and is_loopback(url.hostname)
    except ValueError:
        return False


def _emulator(url: str, info: ValidationInfo) -> str:
    if not is_local(info):
        raise ValueError("An emulator's address works in local mode only")
    if len(url) > 200 or not url.isprintable() or not is_loopback_url(url):
        raise ValueError("Must be an emulator's address on loopback, such as http://127.0.0.1:9023")
    return url.rstrip("/")


def _as_saved_by_any_editor(text: Json) -> Json:
    return text.removeprefix("\ufeff").replace("\r\n", "\n") if isinstance(text, str) else text


Emulator = Annotated[str, AfterValidator(_emulator)]
FileText = Annotated[str, BeforeValidator(_as_saved_by_any_editor)]
Region = Annotated[str, shaped(REGION_PATTERN, "a region, such as eu-west-1")]
