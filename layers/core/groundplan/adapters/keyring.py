"""Encryption and signatures under the stack's KMS key."""

import base64
import hmac
import json
import os
import time

from groundplan.adapters.aws import client
from groundplan.adapters.store import Store, retried
from groundplan.domain.base.ids import canonical
from groundplan.domain.base.model import Json
from groundplan.domain.base.records import Record
from groundplan.domain.base.values import Sealed, Value

CONTEXT = {"application": "groundplan"}
# An import replaces the signing key under functions that are running, and then waits this long.
SIGNING_KEY_SECONDS = 2
_NONCE_BYTES = 12


class SigningKey(Record):
    KIND = "key"

    id: str = "signing"
    wrapped: str


class Keyring:
    def __init__(self, key_arn: str, store: Store) -> None:
        self._key_arn, self._store = key_arn, store
        self._signing = ("", b"")
        self._trusted_until = 0.0

    def seal(self, value: Json) -> Sealed:
        # Imported here because most requests touch no secret, and it would lengthen every cold start.
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM

        key, wrapped = self._new_key()
        nonce = os.urandom(_NONCE_BYTES)
        data = nonce + AESGCM(key).encrypt(nonce, json.dumps(value).encode(), None)
        return Sealed(
            key=wrapped, data=base64.b64encode(data).decode(), fingerprint=self.sign("value", value)
        )

    def unseal(self, sealed: Sealed) -> Json:
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM

        data = base64.b64decode(sealed.data)
        cipher = AESGCM(self._unwrap(sealed.key))
        return json.loads(cipher.decrypt(data[:_NONCE_BYTES], data[_NONCE_BYTES:], None))

    def keep(self, value: Json, secret: bool) -> Value:
        return Value(sealed=self.seal(value)) if secret else Value(plain=value)

    def open(self, value: Value) -> Json:
        return self.unseal(value.sealed) if value.sealed else value.plain

    def sign(self, purpose: str, message: Json) -> str:
        """A keyed hash. One made for one purpose is worthless for another."""
        return hmac.new(self._signing_key, canonical([purpose, message]), "sha256").hexdigest()

    def verify(self, purpose: str, message: Json, signature: str) -> bool:
        return hmac.compare_digest(self.sign(purpose, message).encode(), signature.encode())

    @property
    def _signing_key(self) -> bytes:
        if (moment := time.monotonic()) >= self._trusted_until:
            self._signing = self._read_signing_key()
            self._trusted_until = moment + SIGNING_KEY_SECONDS
        return self._signing[1]

    @retried
    def _read_signing_key(self) -> tuple[str, bytes]:
        if stored := self._store.get(SigningKey, "signing"):
            known = self._signing
            return known if known[0] == stored.wrapped else (stored.wrapped, self._unwrap(stored.wrapped))
        key, wrapped = self._new_key()
        self._store.save(SigningKey(wrapped=wrapped))
        return wrapped, key

    def _new_key(self) -> tuple[bytes, str]:
        reply = client("kms").generate_data_key(
            KeyId=self._key_arn, KeySpec="AES_256", EncryptionContext=CONTEXT
        )
        return reply["Plaintext"], base64.b64encode(reply["CiphertextBlob"]).decode()

    def _unwrap(self, wrapped: str) -> bytes:
        key: bytes = client("kms").decrypt(
            KeyId=self._key_arn, CiphertextBlob=base64.b64decode(wrapped), EncryptionContext=CONTEXT
        )["Plaintext"]
        return key
