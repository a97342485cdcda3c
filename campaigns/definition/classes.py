"""The two classes of a fixed-versus-random test, from a campaign's values or its Python function."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .campaign import Campaign, Value
from .plugins import blaming, plugin

FIXED, RANDOM = 0, 1

Values = Mapping[str, NDArray[np.int64]]
"""Unshared variables by name, each of shape (traces, words). One that needs all 64 bits is uint64."""
Draw = Callable[[np.random.Generator, int], ArrayLike]
"""Draws one input for so many traces: shape (traces,) or (traces, words)."""
Rules = Mapping[str, ArrayLike | Draw]
"""A class: for some of the inputs, a value or a `Draw`."""


@dataclass(frozen=True)
class Case:
    """A fixed class and the random class that it is tested against.

    An input that a class leaves out is as the campaign file declares it: uniform, unless it has a `value`.
    """

    name: str
    fixed: Rules
    random: Rules


def uniform(low: int, high: int) -> Draw:
    """A `Draw` of one word, uniform from `low` to `high` inclusive."""
    return lambda rng, count: rng.integers(low, high, count, np.uint64 if high >> 63 > 0 else np.int64, True)


def cases_of(campaign: Campaign) -> list[Case]:
    """Every fixed value is a case of its own: pooled in one class, opposite leaks would cancel."""
    generator = campaign.classes.generator
    cases = _listed_cases(campaign) if generator is None else _generated_cases(campaign, generator)
    # Findings, curves and baselines know a case by its name, and that of a long value shows only its start.
    uses = Counter(case.name for case in cases)
    return [
        case if uses[case.name] == 1 else replace(case, name=f"{case.name} (case {number})")
        for number, case in enumerate(cases, 1)
    ]


def _generated_cases(campaign: Campaign, generator: str) -> list[Case]:
    with blaming(generator):
        cases = list(plugin(generator)(campaign.target) or ())
    if not cases or not all(isinstance(case, Case) for case in cases):
        raise ValueError(f"{generator} must return a list of masklab.campaigns.Case")
    known = {each.name for each in campaign.input}
    for case in cases:
        if unknown := {*case.fixed, *case.random} - known:
            raise ValueError(f"case {case.name!r} sets `{min(unknown)}`, which is not an input")
    return cases


def _listed_cases(campaign: Campaign) -> list[Case]:
    lists = {
        each.name: each.fixed if isinstance(each.fixed, list) else [each.fixed]
        for each in campaign.input
        if each.fixed is not None
    }
    count = max(map(len, lists.values()))
    if uneven := [name for name, values in lists.items() if len(values) not in (1, count)]:
        raise ValueError(f"the `fixed` lists go together, so `{uneven[0]}` needs one value or {count}")
    chosen = [{name: values[i % len(values)] for name, values in lists.items()} for i in range(count)]
    return [
        Case(", ".join(f"{name} = {_show(value)}" for name, value in fixed.items()), fixed, {})
        for fixed in chosen
    ]


def _show(value: Value) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_show, value[:4]))}{', …' if len(value) > 4 else ''}]"
    return hex(value) if value >= 2**24 else str(value)


def most_telling(modulus: int, shares: int, low: int = 0, high: int | None = None) -> int:
    """The secret in [low, high] whose arithmetic shares leak most at order `shares`, by Hamming weight.

    The expected product of the shares' centred weights, given their sum, is the cyclic convolution of the
    centred weight with itself. Mod 8380417 at three shares, its peak needs a thousand times fewer
    traces than zero does.
    """
    if modulus > 2**26:
        raise ValueError("most_telling takes a modulus of at most 2**26")
    weights = np.zeros(1)
    while len(weights) < modulus:
        weights = np.concatenate([weights, weights + 1])
    weights = weights[:modulus]
    moment = np.fft.irfft(np.fft.rfft(weights - weights.mean()) ** shares, modulus)
    candidates = moment[np.arange(low, modulus if high is None else high + 1) % modulus]
    return low + int(np.abs(candidates - candidates.mean()).argmax())
