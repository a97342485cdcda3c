"""Classes and references for Falcon's sampler. Both classes of a case reveal the same verdicts."""

import math

import numpy as np
from numpy.typing import NDArray

from masklab.campaigns import Case, Target, Values, uniform
from masklab.campaigns.parameters.falcon import (
    PARAMETERS,
    RCDT,
    SIGMA_MAX,
    acceptance,
    approx_exp,
    base_sampler,
    candidate,
)

Words = NDArray[np.uint64]

ONE, ALL = 2**63, 2**64 - 1
LN2 = int(math.log(2) * ONE)
LEAST_CCS = int(0.7 * ONE)
EXPONENT_UNIT = 2**56


def _rows(inputs: Values, *names: str) -> list[list[int]]:
    rows: list[list[int]] = np.hstack([inputs[name].astype(np.uint64) for name in names]).tolist()
    return rows


def base_sampler_cases(target: Target) -> list[Case]:
    """Against a uniform u, with z₀ of 18, 0 and 5."""
    return [
        Case(f"u = {u}", {"u_low": u % 2**64, "u_high": u >> 64}, {}) for u in (0, 2**72 - 1, RCDT[4] - 1)
    ]


def base_sampler_correct(target: Target, inputs: Values, outputs: Values) -> NDArray[np.bool_]:
    expected = [[base_sampler(high % 256 << 64 | low)] for low, high in _rows(inputs, "u_low", "u_high")]
    return np.equal(outputs["z0"], np.array(expected, np.uint64))


def approx_exp_cases(target: Target) -> list[Case]:
    random = {"x": uniform(0, LN2), "ccs": uniform(LEAST_CCS, ONE)}
    return [
        Case(name, {"x": x, "ccs": ccs}, random)
        for name, x, ccs in (("x = 0, ccs = 1", 0, ONE), ("x = ln 2, ccs = 0.7", LN2, LEAST_CCS))
    ]


def approx_exp_correct(target: Target, inputs: Values, outputs: Values) -> NDArray[np.bool_]:
    expected = [[approx_exp(x, ccs)] for x, ccs in _rows(inputs, "x", "ccs")]
    return np.equal(outputs["y"], np.array(expected, np.uint64))


def ber_exp_cases(target: Target) -> list[Case]:
    """The result stays masked, so it may differ. The random x is small enough for either result."""
    random = {"x": uniform(0, 2 * EXPONENT_UNIT), "ccs": uniform(LEAST_CCS, ONE)}
    return [
        Case("x = 0, accepted", {"x": 0, "ccs": ONE, "coins": 0}, random),
        Case("x = 128⁻, rejected", {"x": ONE - 1, "ccs": LEAST_CCS, "coins": ALL}, random),
    ]


def ber_exp_correct(target: Target, inputs: Values, outputs: Values) -> NDArray[np.bool_]:
    expected = [
        [coins < acceptance(x / EXPONENT_UNIT * math.log(2), ccs / ONE)]
        for x, ccs, coins in _rows(inputs, "x", "ccs", "coins")
    ]
    return np.equal(outputs["accept"], expected)


def sampler_z_cases(target: Target) -> list[Case]:
    """μ, σ, the coins and the sample all vary. The first attempt is rejected, and the second accepted."""
    sigma_min = PARAMETERS[target.scheme].sigma_min

    def anything(rng: np.random.Generator, count: int) -> Words:
        mu, sigma = rng.normal(0, 100, count), rng.uniform(sigma_min, SIGMA_MAX, count)
        secrets = [mu.view(np.uint64), sigma.view(np.uint64)]
        for accepted in False, True:
            low, high = rng.integers(0, 2**64, (2, count), np.uint64)
            z0 = ((high % 256 * 2.0**64 + low)[:, None] < np.array(RCDT, float)).sum(axis=1)
            distance = np.where(high & 256, 1 + z0, -z0) - mu % 1
            chance = sigma_min / sigma * np.exp(z0**2 / (2 * SIGMA_MAX**2) - distance**2 / (2 * sigma**2))
            share = rng.uniform(1e-6, 1 - 1e-6, count)
            coins = chance * share if accepted else chance + (1 - chance) * share
            secrets += [low, high, (coins * 2.0**64).astype(np.uint64)]
        return np.column_stack(secrets)

    def fixed(mu: float, sigma: float, *coins: int) -> Case:
        secrets = [*np.array([mu, sigma]).view(np.uint64).tolist(), *coins]
        return Case(f"μ = {mu}, σ = {sigma:.4}", {"secrets": secrets}, {"secrets": anything})

    return [
        fixed(0.0, SIGMA_MAX, 0, 0, ALL, ALL, 255, 0),
        fixed(-1000.999, sigma_min, ALL, ALL, ALL, 0, 256 + 3, 0),
    ]


def sampler_z_correct(target: Target, inputs: Values, outputs: Values) -> NDArray[np.bool_]:
    sigma_min = PARAMETERS[target.scheme].sigma_min
    widths = inputs["secrets"][:, :2].astype(np.uint64).view(np.float64).tolist()
    expected = [
        [candidate(mu, sigma, sigma_min, high % 256 << 64 | low, high >> 8 & 1)[0] % 2**64]
        for (mu, sigma), (*_, low, high, _) in zip(widths, _rows(inputs, "secrets"), strict=True)
    ]
    sampled = np.equal(outputs["z"].astype(np.uint64), np.array(expected, np.uint64))
    return np.hstack([sampled, np.equal(outputs["unused"], 0)])


def signing_succeeded(target: Target, inputs: Values, outputs: Values) -> NDArray[np.bool_]:
    return np.equal(outputs["status"], 0)
