"""The keys that sign the audit log and the console's links.

They are kept in files, so that access to the database alone is not enough to forge either.
"""

import hmac
import os
from base64 import b64decode, b64encode
from collections.abc import Callable
from functools import cached_property, lru_cache
from pathlib import Path
from secrets import token_hex

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from remediator.model.base import canonical, sha256
from remediator.model.errors import UserError


class Signer:
    """Signs audit records. The key file is read, or created, when it is first needed."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / "audit.key"

    @cached_property
    def public_key(self) -> str:
        return b64encode(self._key.public_key().public_bytes_raw()).decode()

    def sign(self, text: str) -> str:
        return b64encode(self._key.sign(text.encode())).decode()

    @cached_property
    def _key(self) -> Ed25519PrivateKey:
        try:
            _make_once(self.path, _new_pem)
            key = serialization.load_pem_private_key(self.path.read_bytes(), password=None)
        except OSError as error:
            raise UserError(f"Cannot use the audit key {self.path}: {error.strerror}.") from None
        except (ValueError, TypeError, UnsupportedAlgorithm):
            key = None
        if not isinstance(key, Ed25519PrivateKey):
            raise UserError(
                f"{self.path} is not an unencrypted Ed25519 key in PEM. Restore it from a backup,"
                " or remove it and list its public key under `audit.keys`."
            )
        return key


def mac(folder: Path, *parts: object) -> str:
    """The HMAC that authenticates a link or form. Controllers of one console share `web.key`."""
    path = folder / "web.key"
    try:
        _make_once(path, lambda: token_hex(32).encode())
        key = path.read_bytes().strip()
    except OSError as error:
        raise UserError(f"Cannot use the console's key {path}: {error.strerror}.") from None
    if len(key) < 64:
        raise UserError(f"{path} is too short for a key. Remove it, and a new one is made.")
    return hmac.new(key, canonical(parts).encode(), "sha256").hexdigest()[:32]


def is_same(expected: str, given: str) -> bool:
    """Compare in constant time, so that timing does not reveal where the strings differ."""
    return hmac.compare_digest(sha256(expected), sha256(given))


def _new_pem() -> bytes:
    return Ed25519PrivateKey.generate().private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )


def _make_once(path: Path, content: Callable[[], bytes]) -> None:
    if path.exists():
        return
    from filelock import FileLock

    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    # The lock lets only one process create the key. The rename keeps readers from a partial key.
    draft = path.with_suffix(".new")
    with FileLock(path.with_suffix(".lock"), mode=0o600):
        if path.exists():
            return
        with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(content())
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)


@lru_cache
def _public(key: str) -> Ed25519PublicKey:
    return Ed25519PublicKey.from_public_bytes(b64decode(key))


def has_signed(key: str, text: str, signature: str) -> bool:
    try:
        _public(key).verify(b64decode(signature, validate=True), text.encode())
    except (InvalidSignature, ValueError):
        return False
    return True
