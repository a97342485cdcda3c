"""qTESLA's operations on the target, with keys and signatures in the scheme's raw encodings."""

import secrets
import struct

from ...target.build import Config
from ..parameters.qtesla import PARAMETERS
from .calls import KeyPair, Refusal, Signed, Verified, call, recombine, share
from .checks import require_key_size, seed_or_fresh, whole_message

OPERATIONS = "qtesla_signer"
OPTIONS: frozenset[str] = frozenset()

_SUPPLIED_ATTEMPTS = 400
"""To need more is less likely than 2⁻⁸⁹."""

_KEY_SIZES = {name: p.key_bytes for name, p in PARAMETERS.items()}
_PUBLIC_KEY_SIZES = {name: p.public_key_bytes for name, p in PARAMETERS.items()}


def keygen(config: Config, key_seed: bytes | None) -> KeyPair:
    """The seed is the scheme's pre-seed."""
    p, shares = PARAMETERS[config.scheme], config.shares
    inputs = [share(seed_or_fresh("the key's seed", key_seed), shares)]
    outputs = [p.public_key_bytes, 32, shares * (p.key_bytes - 32)]
    (public_key, seed_a, sharing), _, cost = call(config, "op_qtesla_keygen", inputs, outputs)
    secret = recombine(sharing, shares)
    s_and_e, seed_y = secret[:-32], secret[-32:]
    return KeyPair(s_and_e + seed_a + seed_y, public_key, cost)


def sign(config: Config, key: bytes, message: bytes | None) -> Signed:
    """The host's generator goes into y, since the simulator's is predictable."""
    p = PARAMETERS[config.scheme]
    require_key_size("key", key, config.scheme, _KEY_SIZES)
    s_and_e, seed_a, seed_y = key[:-64], key[-64:-32], key[-32:]
    random = secrets.token_bytes(_SUPPLIED_ATTEMPTS * p.z_bytes)  # a y is as long as a z
    request = _request(whole_message(message, config.scheme), len(random) // 4, random)
    inputs = [seed_a, share(s_and_e + seed_y, config.shares)]
    (signature, attempts), status, cost = call(
        config, "op_qtesla_sign", inputs, [p.signature_bytes, 4], request, [Refusal.BAD_KEY]
    )
    if status:
        raise ValueError(f"the key is not valid for {config.scheme}: s or e is too large")
    return Signed(signature, int.from_bytes(attempts, "little"), cost)


def verify(config: Config, public_key: bytes, message: bytes | None, signature: bytes) -> Verified:
    require_key_size("public key", public_key, config.scheme, _PUBLIC_KEY_SIZES)
    signature = signature[: PARAMETERS[config.scheme].signature_bytes + 1]  # one more shows a long one
    request = _request(whole_message(message, config.scheme), len(signature))
    refusals = Refusal.BAD_KEY, Refusal.BAD_SIGNATURE
    _, status, cost = call(config, "op_qtesla_verify", [public_key, signature], [], request, refusals)
    if status == Refusal.BAD_KEY:
        raise ValueError(f"the public key is not valid for {config.scheme}: a coefficient is not below q")
    return Verified(status == 0, cost)


def _request(message: bytes, size: int, random: bytes = b"") -> bytes:
    """As in qtesla_signer_operations.c. `size` counts the random words, or the signature's bytes."""
    return struct.pack("<2I", len(message), size) + random + message
