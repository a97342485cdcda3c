"""Key generation, signing and verification by the real image, in the simulator.

>>> pair = keygen("ml-dsa-44", shares=2)
>>> signed = sign(pair.key, b"hello")
>>> verify(pair.public_key, b"hello", signed.signature).valid
True

Keys and signatures are the schemes' raw encodings. The host shares a key or a seed before the target
sees it. This is a lab instrument: the host holds the key in the clear. The simulated RNG is not
cryptographic, so seeds and nonces come from the host's generator.
"""

from collections.abc import Mapping
from dataclasses import replace
from importlib import import_module
from typing import Any, Protocol, TypedDict, Unpack, cast

from ...target.build import Config
from ..definition.campaign import scheme_named
from .calls import Cost, KeyPair, Signed, Verified

__all__ = ["Cost", "KeyPair", "Signed", "Verified", "keygen", "sign", "verify"]


class MessageOptions(TypedDict, total=False):
    """ML-DSA's interfaces."""

    context: bytes
    pre_hash: str | None
    """One of `mldsa.PRE_HASHES`, for HashML-DSA; the host applies it to the message."""
    mu: bytes | None
    """The 64-byte representative, in place of a message."""


class SigningOptions(MessageOptions, total=False):
    rnd: bytes | None
    """Fixes the 32 random bytes of a hedged signature."""
    nonce: str
    """`hedged`, `deterministic`, or `random`, which is not the standard's algorithm."""
    early_abort: bool
    """Reveals which polynomial made an attempt fail."""


class _Family(Protocol):
    """The module of this package that bears a family's name."""

    OPERATIONS: str
    """Its image offers those of `harness/NAME_operations.c` alone."""
    OPTIONS: frozenset[str]

    def keygen(self, config: Config, key_seed: bytes | None) -> KeyPair: ...
    def sign(self, config: Config, key: bytes, message: bytes | None, **options: Any) -> Signed: ...
    def verify(
        self, config: Config, public_key: bytes, message: bytes | None, signature: bytes, **options: Any
    ) -> Verified: ...


def keygen(
    scheme: str = "ml-dsa-44",
    *,
    shares: int = 2,
    gadgets: str = "word",
    low_memory: bool = False,
    key_seed: bytes | None = None,
) -> KeyPair:
    """Generate a key pair, from a 32-byte seed or else a fresh one."""
    family, config = _choose(scheme, shares, gadgets, low_memory, {})
    return family.keygen(config, key_seed)


def sign(
    key: bytes,
    message: bytes | None = None,
    *,
    scheme: str = "ml-dsa-44",
    shares: int = 2,
    gadgets: str = "word",
    low_memory: bool = False,
    **options: Unpack[SigningOptions],
) -> Signed:
    """Sign a message."""
    family, config = _choose(scheme, shares, gadgets, low_memory, options)
    return family.sign(config, key, message, **options)


def verify(
    public_key: bytes,
    message: bytes | None,
    signature: bytes,
    *,
    scheme: str = "ml-dsa-44",
    shares: int = 2,
    gadgets: str = "word",
    low_memory: bool = False,
    **options: Unpack[MessageOptions],
) -> Verified:
    """Verify a signature. One of the wrong length is invalid.

    Verification is not masked: `shares` and `gadgets` only choose the image.
    """
    family, config = _choose(scheme, shares, gadgets, low_memory, options)
    return family.verify(config, public_key, message, signature, **options)


def _choose(
    scheme: str, shares: int, gadgets: str, low_memory: bool, options: Mapping[str, object]
) -> tuple[_Family, Config]:
    config = Config(scheme_named(scheme), shares, gadgets=gadgets, low_memory=low_memory)
    family = cast(_Family, import_module(f".{config.family}", __name__))
    if foreign := options.keys() - family.OPTIONS:
        raise ValueError(f"{config.scheme} does not take `{min(foreign)}`")
    return family, replace(config, operations=(family.OPERATIONS,))
