"""Checks of what the user gives a scheme, before the target sees it."""

import secrets
from collections.abc import Mapping

MAX_MESSAGE = 8 << 20
"""In bytes, where the target hashes all of a message: it must fit the simulator's inputs."""


def sized(name: str, value: bytes, size: int) -> bytes:
    if len(value) != size:
        raise ValueError(f"{name} must have {size} bytes, not {len(value)}")
    return value


def seed_or_fresh(name: str, seed: bytes | None) -> bytes:
    return secrets.token_bytes(32) if seed is None else sized(name, seed, 32)


def require_key_size(kind: str, key: bytes, scheme: str, sizes: Mapping[str, int], hint: str = "") -> None:
    """`sizes` has that of this kind of key in each of the family's parameter sets."""
    if len(key) != sizes[scheme]:
        hint += "".join(f"; that is the size for {name}" for name, size in sizes.items() if size == len(key))
        raise ValueError(f"a raw {scheme} {kind} has {sizes[scheme]} bytes, but this has {len(key)}{hint}")


def whole_message(message: bytes | None, scheme: str) -> bytes:
    if message is None:
        raise ValueError("give a message")
    if len(message) > MAX_MESSAGE:
        raise ValueError(
            f"{scheme} on the simulator takes a message of up to {MAX_MESSAGE >> 20} MiB, "
            f"not {len(message):,} bytes"
        )
    return message
