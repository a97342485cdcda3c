"""ML-DSA's operations on the target, with keys and signatures in the raw encodings of FIPS 204."""

import hashlib
import secrets
import struct

from ...target.build import Config
from ..parameters.mldsa import NONCES, PARAMETERS, check_nonce
from .calls import KeyPair, Refusal, Signed, Verified, call, recombine, share
from .checks import require_key_size, seed_or_fresh, sized

OPERATIONS = "signer"
OPTIONS = frozenset({"context", "pre_hash", "mu", "rnd", "nonce", "early_abort"})

# In the order of their numbers in masklab.h.
PRE_HASHES = {
    "sha2-256": "sha256",
    "sha2-384": "sha384",
    "sha2-512": "sha512",
    "sha2-224": "sha224",
    "sha2-512/224": "sha512_224",
    "sha2-512/256": "sha512_256",
    "sha3-224": "sha3_224",
    "sha3-256": "sha3_256",
    "sha3-384": "sha3_384",
    "sha3-512": "sha3_512",
    "shake-128": "shake_128",
    "shake-256": "shake_256",
}

MAX_TARGET_MESSAGE = 1 << 20
"""The host hashes a longer message to μ itself, so its cost is left out."""

_SUPPLIED_ATTEMPTS = 128
"""A random nonce needs more once in 10¹² signatures."""

_PURE, _MU = 0, 14
"""Formats of a message in masklab.h."""

_KEY_SIZES = {name: p.key_bytes for name, p in PARAMETERS.items()}
_PUBLIC_KEY_SIZES = {name: p.public_key_bytes for name, p in PARAMETERS.items()}


def keygen(config: Config, key_seed: bytes | None) -> KeyPair:
    """The seed is the standard's ξ."""
    p, shares = PARAMETERS[config.scheme], config.shares
    inputs = [share(seed_or_fresh("the key's seed", key_seed), shares)]
    (public_key, parts), _, cost = call(config, "op_keygen", inputs, [p.public_key_bytes, _key_room(shares)])
    public_bytes = p.key_bytes - p.secret_bytes
    secret = recombine(parts[public_bytes:][: shares * p.secret_bytes], shares)
    rho, tr, t0 = parts[:32], parts[32:96], parts[96:public_bytes]
    return KeyPair(rho + secret[:32] + tr + secret[32:] + t0, public_key, cost)


def sign(
    config: Config,
    key: bytes,
    message: bytes | None,
    *,
    context: bytes = b"",
    pre_hash: str | None = None,
    mu: bytes | None = None,
    rnd: bytes | None = None,
    nonce: str = "hedged",
    early_abort: bool = False,
) -> Signed:
    scheme, p = config.scheme, PARAMETERS[config.scheme]
    hint = "; if it is a seed, generate the key from it first" if len(key) == 32 else ""
    require_key_size("key", key, scheme, _KEY_SIZES, hint)
    rho, k, tr, s_and_t0 = key[:32], key[32:64], key[64:128], key[128:]
    s, t0 = s_and_t0[: p.secret_bytes - len(k)], s_and_t0[p.secret_bytes - len(k) :]

    check_nonce(nonce, low_memory=config.low_memory)
    if nonce == "hedged":
        rnd = seed_or_fresh("rnd", rnd)
    elif rnd is not None:
        raise ValueError(f"rnd is for the hedged nonce, not the {nonce} one")
    options = struct.pack("<4I32s", 0, NONCES.index(nonce), early_abort, rnd is not None, rnd or b"")
    y_bytes = 4 * 256 * p.ell if nonce == "random" else 0
    random = secrets.token_bytes(_SUPPLIED_ATTEMPTS * y_bytes)  # the simulator's own is predictable
    request = _request(tr, message, context, pre_hash, mu, options, random)

    parts = (rho + tr + t0 + share(k + s, config.shares)).ljust(_key_room(config.shares), b"\0")
    refusals = Refusal.BAD_KEY, Refusal.TOO_MANY_ATTEMPTS
    outputs = [p.signature_bytes, 4]
    (signature, attempts), status, cost = call(config, "op_sign", [parts], outputs, request, refusals)
    if status == Refusal.BAD_KEY:
        raise ValueError(f"the key is not valid for {scheme}: a coefficient of s1 or s2 is out of range")
    if status == Refusal.TOO_MANY_ATTEMPTS:
        raise ValueError(f"the key is not valid for {scheme}: every attempt to sign with it was rejected")
    return Signed(signature, int.from_bytes(attempts, "little"), cost)


def verify(
    config: Config,
    public_key: bytes,
    message: bytes | None,
    signature: bytes,
    *,
    context: bytes = b"",
    pre_hash: str | None = None,
    mu: bytes | None = None,
) -> Verified:
    require_key_size("public key", public_key, config.scheme, _PUBLIC_KEY_SIZES)
    signature = signature[: PARAMETERS[config.scheme].signature_bytes + 1]  # one more shows a long one
    tr = hashlib.shake_256(public_key).digest(64)
    request = _request(tr, message, context, pre_hash, mu, struct.pack("<I44x", len(signature)))
    _, status, cost = call(config, "op_verify", [public_key, signature], [], request, [Refusal.BAD_SIGNATURE])
    return Verified(status == 0, cost)


def _key_room(shares: int) -> int:
    """The size of a `masklab_mldsa_key`, and so of the argument in which a key's parts travel."""
    largest = PARAMETERS["ml-dsa-87"]
    return 4 + largest.key_bytes + (shares - 1) * largest.secret_bytes


def _request(
    tr: bytes,
    message: bytes | None,
    context: bytes,
    pre_hash: str | None,
    mu: bytes | None,
    options: bytes,
    random: bytes = b"",
) -> bytes:
    """The `request` of signer_operations.c, whose fields from `signature_size` to `rnd` are `options`."""
    if len(context) > 255:
        raise ValueError(f"a context has at most 255 bytes, not {len(context)}")
    if mu is not None:
        if message is not None or context or pre_hash:
            raise ValueError("mu already covers the message, the context and any pre-hash: give it alone")
        form, message = _MU, sized("mu", mu, 64)
    elif message is None:
        raise ValueError("give a message, or its mu")
    elif pre_hash is not None:
        form, message = _pre_hashed(pre_hash.lower(), message)
    elif len(message) > MAX_TARGET_MESSAGE:
        sponge = hashlib.shake_256(tr + bytes([0, len(context)]) + context)
        sponge.update(message)
        form, message, context = _MU, sponge.digest(64), b""
    else:
        form = _PURE
    header = struct.pack("<4I", form, len(context), len(message), len(random) // 4)
    return header + options + random + context + message


def _pre_hashed(name: str, message: bytes) -> tuple[int, bytes]:
    if name not in PRE_HASHES:
        raise ValueError(f"the pre-hash must be one of {', '.join(PRE_HASHES)}, not {name!r}")
    if name == "shake-128":
        digest = hashlib.shake_128(message).digest(32)
    elif name == "shake-256":
        digest = hashlib.shake_256(message).digest(64)
    else:
        digest = hashlib.new(PRE_HASHES[name], message).digest()
    return 1 + list(PRE_HASHES).index(name), digest
