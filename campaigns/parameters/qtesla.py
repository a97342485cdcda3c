"""qTESLA's parameters, and the unmasked functions that its gadgets compute."""

from dataclasses import dataclass
from decimal import Decimal, localcontext
from functools import cached_property
from itertools import accumulate

import numpy as np
from numpy.typing import ArrayLike, NDArray

Integers = NDArray[np.int64]


def centred(x: ArrayLike, modulus: int) -> Integers:
    """x mod± modulus, in (−modulus/2, modulus/2]."""
    return modulus // 2 - (modulus // 2 - np.asarray(x, np.int64)) % modulus


@dataclass(frozen=True)
class Parameters:
    """With q = 2^k, both sets have d = k − 1 and B = q/4 − 1."""

    n: int
    k: int
    h: int
    bound_e: int
    bound_s: int
    sigma: Decimal
    limbs: int
    """The Gaussian's precision, in units of 63 bits."""

    @property
    def q(self) -> int:
        return 1 << self.k

    @property
    def public_key_bytes(self) -> int:
        """t and seed_a."""
        return self.n * (self.k + 1) // 8 + 32

    @property
    def key_bytes(self) -> int:
        """s and e in fields of 9 bits, then seed_a and seed_y. All but seed_a is masked."""
        return 2 * self.n * 9 // 8 + 64

    @property
    def z_bytes(self) -> int:
        return self.n * (self.k - 1) // 8

    @property
    def signature_bytes(self) -> int:
        return self.z_bytes + 32

    @property
    def z_bound(self) -> int:
        """B − S"""
        return self.q // 4 - 1 - self.bound_s

    @property
    def attempts(self) -> float:
        """How many a signature takes on average, if w is uniform."""
        z, w = (2 * self.z_bound + 1) / (self.q // 2), 1 - 3 * (2 * self.bound_e + 1) / self.q
        return (z * w) ** -self.n

    def rounded(self, v: ArrayLike) -> Integers:
        """[v]_M"""
        return (centred(v, self.q) - centred(v, self.q // 2)) // (self.q // 2)

    def well_rounded(self, w: ArrayLike) -> NDArray[np.bool_]:
        whole, low = (np.abs(centred(w, modulus)) for modulus in (self.q, self.q // 2))
        return (whole < self.q // 2 - self.bound_e) & (low < self.q // 4 - self.bound_e)

    def z_within(self, z: ArrayLike) -> NDArray[np.bool_]:
        return np.abs(centred(z, self.q)) <= self.z_bound

    def largest_sum(self, x: ArrayLike) -> Integers:
        """What CheckS and CheckE bound, along the last axis."""
        return np.asarray(np.sort(np.abs(x))[..., -self.h :].sum(axis=-1))

    @cached_property
    def tails(self) -> list[int]:
        """2^(63 limbs) Pr[|x| ≥ k], rounded, from k = 1 to the last that is not zero."""
        with localcontext(prec=80):
            weights = [2 * (-((x / self.sigma) ** 2) / 2).exp() for x in range(512, 0, -1)]
            scale = Decimal(2 ** (63 * self.limbs)) / (1 + sum(weights))
            return [tail for total in accumulate(weights) if (tail := round(total * scale))][::-1]

    def gaussian(self, words: Integers) -> Integers:
        """The samples that 32-bit words of the stream give. Those of one sample lie along the first axis."""
        u = np.zeros(words.shape[1:], object)
        for low, high in zip(words[0 : 2 * self.limbs : 2], words[1::2], strict=False):
            u = u << 63 | ((high & 0x7FFFFFFF) << 32 | low).astype(object)
        thresholds = np.array([2 ** (63 * self.limbs) - tail for tail in self.tails], object)
        return np.asarray(np.searchsorted(thresholds, u, "right") * (1 - 2 * (words[1] >> 31)))


PARAMETERS = {
    "qtesla-1": Parameters(512, 22, 30, 1586, 1586, Decimal("22.93"), 1),
    "qtesla-3": Parameters(1024, 23, 48, 1147, 1233, Decimal("10.2"), 2),
}
