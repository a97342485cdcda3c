"""The parameters of ML-DSA (FIPS 204), and fixed values that suit its modulus."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Q = 8380417

NONCES = ("hedged", "deterministic", "random")
"""In the order of their numbers in masklab.h."""

TELLING = {2: 8190, 3: 90638, 4: 16380}
"""By share count, `most_telling(Q, shares, -95153, 95153)`: that range passes every bound check."""


def check_nonce(nonce: str, *, low_memory: bool) -> None:
    if nonce not in NONCES:
        raise ValueError(f"the nonce must be one of {', '.join(NONCES)}, not {nonce!r}")
    if nonce == "random" and low_memory:
        raise ValueError(
            "low memory derives y again from its seed, and a random nonce has no seed: "
            "use the hedged or the deterministic nonce"
        )


@dataclass(frozen=True)
class Parameters:
    k: int
    ell: int
    eta: int
    beta: int
    gamma1: int
    gamma2: int
    challenge_bytes: int
    signature_bytes: int

    @property
    def tau(self) -> int:
        return self.beta // self.eta

    @property
    def public_key_bytes(self) -> int:
        """ρ and t₁."""
        return 32 + 320 * self.k

    @property
    def secret_bytes(self) -> int:
        """K, s₁ and s₂: the part of a key that is masked."""
        return 32 + 32 * (self.k + self.ell) * (2 * self.eta).bit_length()

    @property
    def key_bytes(self) -> int:
        """The secret part, with ρ, tr and t₀."""
        return self.secret_bytes + 32 + 64 + 416 * self.k

    def decompose(self, w: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Algorithm 36: the high bits, and the low bits mod q."""
        low = (w + self.gamma2 - 1) % (2 * self.gamma2) - self.gamma2 + 1
        wraps = w - low == Q - 1
        return np.where(wraps, 0, (w - low) // (2 * self.gamma2)), (low - wraps) % Q


PARAMETERS = {
    "ml-dsa-44": Parameters(4, 4, 2, 78, 2**17, (Q - 1) // 88, challenge_bytes=32, signature_bytes=2420),
    "ml-dsa-65": Parameters(6, 5, 4, 196, 2**19, (Q - 1) // 32, challenge_bytes=48, signature_bytes=3309),
    "ml-dsa-87": Parameters(8, 7, 2, 120, 2**19, (Q - 1) // 32, challenge_bytes=64, signature_bytes=4627),
}


def centred(x: NDArray[np.int64]) -> NDArray[np.int64]:
    return (x + Q // 2) % Q - Q // 2


def telling(shares: int) -> int:
    """A fixed value mod q whose shares leak early. Past the table, one of the same parity serves."""
    return TELLING.get(shares, TELLING[4 - shares % 2])
