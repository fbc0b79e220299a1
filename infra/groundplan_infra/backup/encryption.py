"""A stream under a passphrase: one line of header, then frames of AES-GCM.

A frame's nonce holds its number and whether it is the last, so none can be moved, dropped or added.
"""

import io
import os
from typing import IO, Any, Literal

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt
from pydantic import Field, ValidationError

from groundplan.domain.base.errors import Invalid
from groundplan.domain.base.model import Model

_FRAME = 1 << 20
_TAG = 16


class Header(Model):
    groundplan: Literal["export"]
    format: int
    salt: str = Field(pattern=r"^[0-9a-f]{32}$")

    @classmethod
    def new(cls, format: int) -> "Header":
        return cls(groundplan="export", format=format, salt=os.urandom(16).hex())

    @classmethod
    def read(cls, line: bytes) -> "Header":
        try:
            return cls.model_validate_json(line)
        except ValidationError:
            raise Invalid("This file is not a Groundplan export.") from None

    def cipher(self, passphrase: str) -> AESGCM:
        stretch = Scrypt(bytes.fromhex(self.salt), length=32, n=2**17, r=8, p=1)
        return AESGCM(stretch.derive(passphrase.encode()))


def _nonce(number: int, last: bool) -> bytes:
    return number.to_bytes(11, "big") + bytes([last])


class Sealer(io.RawIOBase):
    def __init__(self, file: IO[bytes], header: Header, passphrase: str) -> None:
        self._line = header.model_dump_json().encode() + b"\n"
        self._file, self._cipher = file, header.cipher(passphrase)
        self._waiting, self._number = bytearray(), 0
        file.write(self._line)

    def write(self, data: Any) -> int:
        self._waiting += data
        while len(self._waiting) >= _FRAME:
            self._emit(last=False)
        return len(data)

    def finish(self) -> None:
        """The last frame is the only short one, and may be empty."""
        self._emit(last=True)

    def _emit(self, *, last: bool) -> None:
        frame = bytes(self._waiting[:_FRAME])
        self._file.write(self._cipher.encrypt(_nonce(self._number, last), frame, self._line))
        del self._waiting[:_FRAME]
        self._number += 1


class Opener(io.RawIOBase):
    """`file` stands just after `line`, the header."""

    def __init__(self, file: IO[bytes], line: bytes, cipher: AESGCM) -> None:
        self._file, self._line, self._cipher = file, line, cipher
        self._frame, self._number, self._ended = io.BytesIO(), 0, False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not (count := self._frame.readinto(buffer)) and not self._ended:
            sealed = self._file.read(_FRAME + _TAG)
            self._ended = len(sealed) < _FRAME + _TAG
            try:
                opened = self._cipher.decrypt(_nonce(self._number, self._ended), sealed, self._line)
            except InvalidTag:
                cause = "The export is" if self._number else "The passphrase is wrong, or the export is"
                raise Invalid(f"{cause} damaged or cut short.") from None
            self._frame, self._number = io.BytesIO(opened), self._number + 1
        return count
