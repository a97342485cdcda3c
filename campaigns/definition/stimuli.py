"""The inputs of a run of traces: classes interleaved at random, secrets shared on the host."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any
from zlib import crc32

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...capture.board import Words
from .campaign import Campaign, Input, Target, Variable
from .classes import FIXED, RANDOM, Case, Draw, Rules, Values
from .packing import Elements, pack, shares_of
from .plugins import blaming, plugin


@dataclass(frozen=True)
class Stimuli:
    groups: NDArray[np.uint8]
    inputs: list[Words]

    def rows(self, rows: slice) -> "Stimuli":
        return Stimuli(self.groups[rows], [words[rows] for words in self.inputs])


def draw(campaign: Campaign, case: Case, first: int, count: int, *, masks: bool = True) -> Stimuli:
    """The stimuli of traces `first` to `first + count - 1`, which derive from the seed and `first`."""
    rng = np.random.default_rng([campaign.run.seed, first])
    groups = rng.permutation((np.arange(first, first + count) % 2).astype(np.uint8))
    rows = [np.flatnonzero(groups == group) for group in (FIXED, RANDOM)]
    inputs = []
    for each in campaign.input:
        secret = np.zeros((count, each.words), _unsigned(each))
        if masks or each.role != "randomness":
            for members, rules in zip(rows, (case.fixed, case.random), strict=True):
                secret[members] = _values(each, rules.get(each.name, each.value), rng, len(members))
        inputs.append(share(each, secret, campaign.target, rng if masks else None))
    return Stimuli(groups, inputs)


def draw_paired(campaign: Campaign, rules: Rules, count: int, *, masks: bool) -> list[Words]:
    """Inputs of one class. An input that two classes draw alike gets the same shares, and no other does."""
    inputs = []
    for index, each in enumerate(campaign.input):
        rng = np.random.default_rng([campaign.run.seed, index])
        rule = 0 if each.role == "randomness" and not masks else rules.get(each.name, each.value)
        secret = _values(each, rule, rng, count)
        rng = np.random.default_rng([campaign.run.seed, index, crc32(secret.tobytes())])
        inputs.append(share(each, secret, campaign.target, rng if masks else None))
    return inputs


def _unsigned(variable: Variable) -> type[np.unsignedinteger[Any]]:
    return np.uint64 if variable.dtype.itemsize == 8 else np.uint32


def _uniform(variable: Variable, size: int, rng: np.random.Generator, count: int) -> Elements:
    return rng.integers(0, size, (count, variable.words), _unsigned(variable))


def _values(each: Input, rule: ArrayLike | Draw | None, rng: np.random.Generator, count: int) -> Elements:
    if rule is None and each.range is None:
        return _uniform(each, each.size, rng, count)
    if rule is None:
        assert each.range
        lowest = _residues(each, each.range)[:1]
        return _add(each, _uniform(each, each.range[1] - each.range[0] + 1, rng, count), lowest)
    values = _residues(each, rule(rng, count) if callable(rule) else rule)
    if callable(rule) and values.shape == (count,):
        values = values[:, None]
    try:
        values = np.broadcast_to(values, (count, each.words))
    except ValueError:
        raise ValueError(
            f"`{each.name}` has {each.words} words, but its value has shape {values.shape}"
        ) from None
    if each.fixed_bits:
        mask = _unsigned(each)(each.fixed_bits)
        values = values & mask | _uniform(each, each.size, rng, count) & ~mask
    return values


def _residues(variable: Variable, values: ArrayLike) -> Elements:
    """Negative values wrap, as in two's complement or a centred residue."""
    size, array = variable.size, np.asarray(values)
    if array.dtype.kind not in "iub":  # numpy has no integer type for both -1 and 2^63
        array = np.asarray(values, object)
    if (array.dtype == object and not all(isinstance(each, int | np.integer) for each in array.flat)) or (
        array.size and not -size < int(array.min()) <= int(array.max()) < size
    ):
        raise ValueError(f"the values of `{variable.name}` must be integers of magnitude below {size}")
    return _reduced(variable, np.atleast_1d(array))


def _reduced(variable: Variable, values: NDArray[Any]) -> Elements:
    size = variable.size
    if values.dtype != object and size.bit_count() == 1:
        values = values.astype(_unsigned(variable), copy=False) & _unsigned(variable)(size - 1)
    elif values.dtype == np.uint64:
        values = values % np.uint64(size)
    else:
        values = values.astype(np.int64 if size < 2**63 and values.dtype != object else object) % size
    return np.asarray(values, _unsigned(variable))


def _add(variable: Variable, a: Elements, b: Elements) -> Elements:
    """The sum of two residues. It may wrap in their type before it is reduced."""
    room = _unsigned(variable)(variable.size - 1) - b
    return np.where(a > room, a - room - _unsigned(variable)(1), a + b)


def share(variable: Variable, secret: Elements, target: Target, rng: np.random.Generator | None) -> Words:
    """Split each row into shares, as the board takes them. Without a generator the sharing is (x, 0, …)."""
    unsigned = _unsigned(variable)
    shares = np.zeros((len(secret), variable.shares(target), variable.words), unsigned)
    shares[:, 0] = secret
    for index in range(1, shares.shape[1] if rng else 1):
        assert rng
        mask = shares[:, index] = _uniform(variable, variable.size, rng, len(secret))
        if variable.masking == "boolean":
            shares[:, 0] ^= mask
        else:
            wrapped = shares[:, 0] < mask
            shares[:, 0] += wrapped * unsigned(variable.size & np.iinfo(unsigned).max) - mask
    return pack(variable, shares, target)


def recombine(variables: Sequence[Variable], sharings: Sequence[Words], target: Target) -> Values:
    values = {}
    for variable, sharing in zip(variables, sharings, strict=True):
        combine = np.bitwise_xor if variable.masking == "boolean" else partial(_add, variable)
        total = reduce(combine, _reduced(variable, shares_of(variable, sharing, target)).swapaxes(0, 1))
        values[variable.name] = total.astype(np.uint64 if variable.size > 2**63 else np.int64)
    return values


def correct(campaign: Campaign, inputs: Sequence[Words], outputs: Sequence[Words]) -> NDArray[np.bool_]:
    """Which executions the campaign's reference function accepts: all, if it has none."""
    count, target = len(inputs[0]), campaign.target
    if campaign.classes.reference is None:
        return np.ones(count, np.bool_)
    values = recombine(campaign.input, inputs, target), recombine(campaign.output, outputs, target)
    with blaming(campaign.classes.reference):
        accepted = np.asarray(plugin(campaign.classes.reference)(target, *values))
    if accepted.dtype != np.bool_ or accepted.shape[:1] != (count,):
        raise ValueError(f"{campaign.classes.reference} must return Booleans, one row for each trace")
    return np.asarray(accepted.reshape(count, -1).all(axis=1))


def refuse_differing_public_outputs(
    campaign: Campaign, case: Case, groups: NDArray[np.uint8], outputs: Sequence[Words]
) -> None:
    """What the scheme reveals must be the same in both classes, or the test would only find that."""
    for output, sharing in zip(campaign.output, outputs, strict=True):
        if not output.public:
            continue
        values = recombine([output], [sharing], campaign.target)[output.name]
        fixed, random = values[groups == FIXED], values[groups == RANDOM]
        # A word that varies in the fixed class too is left to the t-test, as is a block too short to tell.
        if len(fixed) >= 32 and ((fixed == fixed[0]).all(axis=0) & (random != fixed[0]).any(axis=0)).any():
            raise ValueError(
                f"the public output `{output.name}` differs between the classes of {case.name}: "
                "draw the random class among the secrets that reveal the same value"
            )
