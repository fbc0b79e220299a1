"""Encryption and signatures under the stack's KMS key."""

import base64
import hmac
import json
import os
import time
from datetime import datetime, timedelta

from groundplan.adapters.aws import client
from groundplan.adapters.store import Store, retried
from groundplan.domain.base.ids import canonical, now
from groundplan.domain.base.model import Json, Model
from groundplan.domain.base.records import Record
from groundplan.domain.base.value_paths import part_of
from groundplan.domain.base.values import Sealed, Value

CONTEXT = {"application": "groundplan"}
# An import replaces the signing key under functions that are running, and then waits this long.
SIGNING_KEY_SECONDS = 2
# Every function must know a new key before it signs anything, also if the rotation's write is slow.
_ROTATION_DELAY = timedelta(seconds=30)
_NONCE_BYTES = 12


class Rotation(Model):
    """A key that signs for all that is made from `since` on."""

    since: datetime
    wrapped: str


class SigningKey(Record):
    KIND = "key"
    id: str = "signing"
    # The first key. It makes all fingerprints for good, since stored ones must stay comparable.
    wrapped: str
    rotations: list[Rotation] = []
    # Links in mail from before this moment no longer work.
    links_revoked_at: datetime | None = None

    def in_force_at(self, moment: datetime) -> str:
        return next((each.wrapped for each in reversed(self.rotations) if each.since <= moment), self.wrapped)


class Keyring:
    def __init__(self, key_arn: str, store: Store) -> None:
        self._key_arn, self._store = key_arn, store
        self._keys: SigningKey | None = None
        self._unwrapped: dict[str, bytes] = {}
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
        return part_of(self.unseal(value.sealed), value.path, secret=True) if value.sealed else value.plain

    def sign(self, purpose: str, message: Json) -> str:
        """A keyed hash that never changes. One made for one purpose is worthless for another."""
        return self._hash(self.keys.wrapped, purpose, message)

    def signature(self, purpose: str, message: Json, made_at: datetime) -> str:
        """Signs for a job or a mail with the key of the moment when that was made.

        A rotation therefore ends nothing that is under way, and an old key is useless for anything new.
        """
        return self._hash(self.keys.in_force_at(made_at), purpose, message)

    def verify(self, purpose: str, message: Json, made_at: datetime, signature: str) -> bool:
        return hmac.compare_digest(self.signature(purpose, message, made_at).encode(), signature.encode())

    def new_rotation(self) -> Rotation:
        return Rotation(since=now() + _ROTATION_DELAY, wrapped=self._new_key()[1])

    @property
    def keys(self) -> SigningKey:
        """As they were at most `SIGNING_KEY_SECONDS` ago. The record is shared, so leave it as it is."""
        if self._keys is None or time.monotonic() >= self._trusted_until:
            trusted_until = time.monotonic() + SIGNING_KEY_SECONDS
            self._keys = self.read_keys()
            self._trusted_until = trusted_until
        return self._keys

    @retried
    def read_keys(self) -> SigningKey:
        if stored := self._store.get(SigningKey, "signing"):
            return stored
        first = SigningKey(wrapped=self._new_key()[1])
        self._store.save(first)
        return first

    def _hash(self, wrapped: str, purpose: str, message: Json) -> str:
        if wrapped not in self._unwrapped:
            self._unwrapped[wrapped] = self._unwrap(wrapped)
        return hmac.new(self._unwrapped[wrapped], canonical([purpose, message]), "sha256").hexdigest()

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
