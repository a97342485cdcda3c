"""Falcon's operations on the target, with keys and signatures in the encodings of its third round."""

import secrets
import struct
from collections.abc import Mapping

from ...target.build import Config
from ..parameters.falcon import PARAMETERS, SALT_BYTES
from .calls import KeyPair, Refusal, Signed, Verified, call, share
from .checks import require_key_size, whole_message

OPERATIONS = "falcon_signer"
OPTIONS: frozenset[str] = frozenset()

MOST_ATTEMPTS = 8
"""`FALCON_MOST_ATTEMPTS`."""

_KEY_HEADER, _PUBLIC_KEY_HEADER = 0x50, 0x00
_KEY_SIZES = {name: p.key_bytes for name, p in PARAMETERS.items()}
_PUBLIC_KEY_SIZES = {name: p.public_key_bytes for name, p in PARAMETERS.items()}
_COINS_PER_DEGREE = 40
"""A signature takes 10.4 for each, so these last for three attempts: one is enough 999 times in 1,000."""


def keygen(config: Config, key_seed: bytes | None) -> KeyPair:
    raise ValueError(
        f"masklab does not generate {config.scheme} keys: make one in the standard encoding with another "
        "implementation, such as the Python package pqcrypto 0.4.0"
    )


def sign(config: Config, key: bytes, message: bytes | None) -> Signed:
    """The host's generator supplies the salt and the sampler's coins, and the target's only the masks."""
    p = PARAMETERS[config.scheme]
    _check_encoding("key", key, config.scheme, _KEY_SIZES, _KEY_HEADER)
    salts = secrets.token_bytes(MOST_ATTEMPTS * SALT_BYTES)
    coins = secrets.token_bytes(8 * config.shares * _COINS_PER_DEGREE * p.n)
    request = signing_request(whole_message(message, config.scheme), salts, coins, config.shares)
    inputs = [share(key[1:], config.shares)]
    (signature, counted), status, cost = call(
        config, "op_falcon_sign", inputs, [p.signature_bytes, 4], request, [Refusal.BAD_KEY]
    )
    attempts = int.from_bytes(counted, "little")
    if status:
        cause = (
            "its basis is longer than key generation allows"
            if attempts
            else "a coefficient is out of range, or no short G solves fG − gF = q"
        )
        raise ValueError(f"the key is not valid for {config.scheme}: {cause}")
    return Signed(signature, attempts, cost)


def signing_request(message: bytes, salts: bytes, coins: bytes, shares: int) -> bytes:
    """As in falcon_signer_operations.c. Each coin is 8 bytes for each share."""
    return struct.pack("<2I", len(message), len(coins) // (8 * shares)) + salts + coins + message


def verify(config: Config, public_key: bytes, message: bytes | None, signature: bytes) -> Verified:
    _check_encoding("public key", public_key, config.scheme, _PUBLIC_KEY_SIZES, _PUBLIC_KEY_HEADER)
    message = whole_message(message, config.scheme)
    signature = signature[: 4 * PARAMETERS[config.scheme].n]  # no coefficient takes more than 3 bytes
    request = struct.pack("<2I", len(message), len(signature)) + message
    refusals = Refusal.BAD_KEY, Refusal.BAD_SIGNATURE
    _, status, cost = call(config, "op_falcon_verify", [public_key, signature], [], request, refusals)
    if status == Refusal.BAD_KEY:
        raise ValueError(f"the public key is not valid for {config.scheme}: a coefficient is not below q")
    return Verified(status == 0, cost)


def _check_encoding(kind: str, key: bytes, scheme: str, sizes: Mapping[str, int], header: int) -> None:
    require_key_size(kind, key, scheme, sizes)
    first = header + PARAMETERS[scheme].n.bit_length() - 1
    if key[0] != first:
        raise ValueError(
            f"a {scheme} {kind} starts with the byte {first:#04x}, but this starts with {key[0]:#04x}"
        )
