"""Classes and references for qTESLA. Shares modulo 2^23 are shares modulo either set's q."""

import numpy as np
from numpy.typing import NDArray

from masklab.campaigns import Case, Draw, Target, Values
from masklab.campaigns.parameters.qtesla import PARAMETERS, centred

VALUES = 256
Verdicts = NDArray[np.bool_]


def _between(low: int, high: int, words: int = VALUES) -> Draw:
    return lambda rng, count: rng.integers(low, high, (count, words), endpoint=True)


def _one_class(name: str, fixed: dict[str, int], random: Draw) -> list[Case]:
    """Cases that all reveal the same as one random class."""
    return [Case(f"{name} = {label}", {name: value}, {name: random}) for label, value in fixed.items()]


def to_boolean_correct(target: Target, inputs: Values, outputs: Values) -> Verdicts:
    return np.equal(outputs["y"], inputs["x"] % PARAMETERS[target.scheme].q)


def to_arithmetic_correct(target: Target, inputs: Values, outputs: Values) -> Verdicts:
    return np.equal(outputs["y"], inputs["x"])


def abs_val_correct(target: Target, inputs: Values, outputs: Values) -> Verdicts:
    return np.equal(outputs["y"], np.abs(centred(inputs["x"], PARAMETERS[target.scheme].q)))


def draw_y_correct(target: Target, inputs: Values, outputs: Values) -> Verdicts:
    q = PARAMETERS[target.scheme].q
    y = -centred(-inputs["drawn"], q // 2) % q
    return np.hstack([outputs["boolean"] == y, outputs["arithmetic"] % q == y])


def round_cases(target: Target) -> list[Case]:
    """[v]_M is 0 on both sides of v = 0, and the side must stay hidden."""
    quarter = PARAMETERS[target.scheme].q // 4
    return [
        *_one_class("v_less_1", {"0": 0, "−1": -1}, _between(-quarter, quarter - 1)),
        *_one_class("v_less_1", {"q/2": 2 * quarter}, _between(2 * quarter, 3 * quarter - 1)),
    ]


def round_correct(target: Target, inputs: Values, outputs: Values) -> Verdicts:
    return np.equal(
        centred(outputs["rounded"], 256), PARAMETERS[target.scheme].rounded(inputs["v_less_1"] + 1)
    )


def well_rounded_cases(target: Target) -> list[Case]:
    """When the verdict is no, neither the position nor the reason may show."""
    p = PARAMETERS[target.scheme]

    def accepted(rng: np.random.Generator, count: int) -> NDArray[np.int64]:
        w = rng.integers(0, p.q, (count, VALUES))
        return np.where(p.well_rounded(w), w, w + p.q // 8)

    def refused(rng: np.random.Generator, count: int) -> NDArray[np.int64]:
        w = rng.integers(0, p.q, (count, VALUES))
        w[np.arange(count), rng.integers(0, VALUES, count)] = p.q // 4 * rng.integers(1, 4, count)
        return w

    return _one_class("w", {"0": 0, "−1": -1}, accepted) + _one_class("w", {"q/2": p.q // 2}, refused)


def well_rounded_correct(target: Target, inputs: Values, outputs: Values) -> Verdicts:
    accepted = PARAMETERS[target.scheme].well_rounded(inputs["w"])
    return np.equal(outputs["accept"], accepted.all(axis=1, keepdims=True))


def rejection_cases(target: Target) -> list[Case]:
    p = PARAMETERS[target.scheme]

    def refused(rng: np.random.Generator, count: int) -> NDArray[np.int64]:
        z = rng.integers(-p.q // 4, p.q // 4, (count, VALUES))
        z[np.arange(count), rng.integers(0, VALUES, count)] = rng.choice([-1, 1], count) * (p.z_bound + 1)
        return z

    accepted = _one_class("z", {"0": 0, "S − B": -p.z_bound}, _between(-p.z_bound, p.z_bound))
    return accepted + _one_class("z", {"B − S + 1": p.z_bound + 1}, refused)


def rejection_correct(target: Target, inputs: Values, outputs: Values) -> Verdicts:
    accepted = PARAMETERS[target.scheme].z_within(inputs["z"])
    return np.equal(outputs["accept"], accepted.all(axis=1, keepdims=True))


def gaussian_correct(target: Target, inputs: Values, outputs: Values) -> Verdicts:
    words = inputs["u"].reshape(-1, 4, VALUES).swapaxes(0, 1)
    return np.equal(outputs["x"], PARAMETERS[target.scheme].gaussian(words) % 512)


def check_s_cases(target: Target) -> list[Case]:
    p = PARAMETERS[target.scheme]
    most = p.bound_s // p.h
    accepted = _one_class("s", {"0": 0}, _between(-most, most, 1024))
    return accepted + _one_class("s", {"−255": -255}, _between(-2 * most, 2 * most, 1024))


def check_s_correct(target: Target, inputs: Values, outputs: Values) -> Verdicts:
    p = PARAMETERS[target.scheme]
    total = p.largest_sum(centred(inputs["s"][:, : p.n], 512))
    return np.equal(outputs["accept"], total[:, None] <= p.bound_s)


def succeeded(target: Target, inputs: Values, outputs: Values) -> Verdicts:
    return np.equal(outputs["status"], 0)
