"""Classes for the whole signer. The harness substitutes what it reveals, so any two keys may be compared."""

import numpy as np
from numpy.typing import NDArray

from masklab.campaigns import Case, Target, Values
from masklab.campaigns.parameters.mldsa import NONCES, PARAMETERS, check_nonce

SECRET_WORDS = 368
ONES = 2**32 - 1
ON_A_BOUNDARY = {"hedged": ONES - 7, "random": ONES - 47, "deterministic": ONES - 68}
"""By nonce, the highest last word of K that puts a coefficient of ML-DSA-44's w on a boundary of Decompose.

Only there does an unmasked w carry, so the masks-off control needs it to see the word gadgets' carry.
"""


def sign_cases(target: Target, default_nonce: str = "hedged") -> list[Case]:
    """K, s₁ and s₂ vary together, and the nonce with them, so a leak of any shows in either case."""
    p = PARAMETERS[target.scheme]
    coefficients = 256 * (p.k + p.ell)
    nonce = target.nonce or default_nonce
    check_nonce(nonce, low_memory=target.low_memory)
    mode = [NONCES.index(nonce), target.early_abort]

    def encode(k: NDArray[np.int64], s: NDArray[np.int64]) -> NDArray[np.uint32]:
        bits = (p.eta - s).astype(np.uint8)[..., None] >> np.arange((2 * p.eta).bit_length(), dtype=np.uint8)
        packed = np.packbits(bits.reshape(len(s), -1) & 1, axis=1, bitorder="little").view("<u4")
        words = np.hstack([k.astype(np.uint32), packed])
        return np.pad(words, [(0, 0), (0, SECRET_WORDS - words.shape[1])], "wrap")

    def any_key(rng: np.random.Generator, count: int) -> NDArray[np.uint32]:
        return encode(
            rng.integers(0, 2**32, (count, 8)), rng.integers(-p.eta, p.eta + 1, (count, coefficients))
        )

    def any_y(rng: np.random.Generator, count: int) -> NDArray[np.int64]:
        return rng.integers(0, 2**32, (count, 256))

    def case(k: int, last: int, s: int) -> Case:
        key = encode(np.array([[k] * 7 + [last]]), np.full((1, coefficients), s))[0]
        return Case(
            f"K = {k:#x} in each word{f' but a last of {last:#x}' * (last != k)}, s = {s}",
            {"secret": key, "y": k, "mode": mode},
            {"secret": any_key, "y": any_y, "mode": mode},
        )

    carries = (target.scheme, target.gadgets) == ("ml-dsa-44", "word")
    return [case(0, 0, p.eta), case(ONES, ON_A_BOUNDARY[nonce] if carries else ONES, -1)]


def retry_cases(target: Target) -> list[Case]:
    """A random nonce shortens the trace, and mldsa/sign covers ExpandMask. Low memory has no such nonce."""
    return sign_cases(target, "hedged" if target.low_memory else "random")


def sign_succeeded(target: Target, inputs: Values, outputs: Values) -> NDArray[np.bool_]:
    return np.hstack(
        [np.equal(outputs["status"], 0), np.equal(outputs["attempts"], inputs["rejections"] + 1)]
    )


def keygen_succeeded(target: Target, inputs: Values, outputs: Values) -> NDArray[np.bool_]:
    return np.equal(outputs["status"], 0)
