"""Whether a campaign describes an evaluator's function truly.

A wrong width, layout or order of arguments gives the function no whole sharing of the secret. Nothing can
leak then, so the simulator looks at what the function does with its inputs before silence counts.
"""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from ...capture.batch import Batch
from ...capture.board import Operation, Words
from ...capture.simulator import Call, FirmwareError, Simulator
from ...reports.results import UNTESTED
from ..definition import stimuli
from ..definition.campaign import Campaign, Target, Variable
from ..definition.classes import Case, Values
from ..definition.packing import offsets
from .generators import constant_masks, patience, repeating_state

TRACES = 64
TRACES_AT_ONCE = 512
GUARD_WORDS = 16
ELEMENTS = 8
"""Of each share, from the first to the last, whose bytes are probed."""
TRIES = (2, 48)
"""Traces for each probe, and then for each that had no effect."""
REMEDY = "correct `type`, `words`, `shares`, `via` or `arguments`"


class Probe(NamedTuple):
    """Bytes of an input to change, in order to see whether any value changes with them."""

    input: int
    share: int | None
    """None for the bytes around its elements."""
    bytes: tuple[int, ...]


class Wiring:
    """`doubts` keep a run from passing. A reference function settles those that have an innocent reading."""

    def __init__(self, campaign: Campaign, cases: Sequence[Case], operation: Operation) -> None:
        self._campaign, self._cases, self._target = campaign, cases, campaign.target
        self.doubts: list[str] = []
        self.notes: list[str] = []
        self._unless_checked = self.notes if campaign.classes.reference else self.doubts

        inputs = self._draw(TRACES)
        limit = patience(Simulator(operation, seed=campaign.run.seed), inputs)
        guarded = replace(
            operation,
            inputs=tuple(map(_guarded, campaign.input, operation.inputs)),
            outputs=tuple(map(_guarded, campaign.output, operation.outputs)),
        )
        self._simulator = Simulator(guarded, model="value", seed=campaign.run.seed, max_instructions=limit)
        self._secrets = self._drawn_differently()
        self.notes += [
            f"{UNTESTED}`{each.name}` is drawn alike in both classes, so no leak of it alone can show."
            for index, each in enumerate(campaign.input)
            if each.masking != "none" and not each.role and index not in self._secrets
        ]
        self._check_reads(self._padded(inputs))
        self._check_outputs(inputs)
        if not self.doubts:
            self._check_layouts()
        self._check_replacements(self._padded(inputs))
        if state := repeating_state(campaign, operation, inputs, limit):
            self.doubts.append(
                f"`{state}` advances with each call and is mixed with the shares, yet is the same in every "
                "trace, like a generator with a fixed seed. Name the generator in `rng`, or make its state "
                'an input with role = "randomness" and, if it is a symbol, via = "global".'
            )
        elif masks := constant_masks(campaign, operation, inputs, limit):
            self.doubts.append(
                f"`{masks}` masks the output, yet `init` sets it alike in every trace, like a generator with "
                'a fixed seed. Name the generator in `rng`, or make it an input with role = "randomness" '
                'and via = "global".'
            )

    def _draw(self, count: int) -> list[Words]:
        return stimuli.draw_paired(self._campaign, self._cases[0].random, count, masks=True)

    def _padded(self, inputs: list[Words]) -> list[Words]:
        sizes = self._simulator.operation.inputs
        return [np.pad(rows, ((0, 0), (0, n - rows.shape[1]))) for rows, n in zip(inputs, sizes, strict=True)]

    def _drawn_differently(self) -> set[int]:
        """The inputs that the classes of some case draw differently."""
        secrets: set[int] = set()
        for case in self._cases:
            fixed, random = (
                stimuli.draw_paired(self._campaign, rules, TRACES, masks=False)
                for rules in (case.fixed, case.random)
            )
            secrets |= {i for i, rows in enumerate(fixed) if not np.array_equal(rows, random[i])}
        return secrets

    def _outside(self, variable: Variable, words: int) -> NDArray[np.intp]:
        """The bytes of a guarded buffer that belong to no element."""
        if variable.via not in ("pointer", "pointers"):
            return np.zeros(0, np.intp)
        return np.setdiff1d(np.arange(4 * words), _bytes_of(variable, offsets(variable, self._target)))

    def _probes(self, index: int, rows: Words) -> list[Probe]:
        each = self._campaign.input[index]
        in_use = (rows.view(np.uint8) != 0).mean(axis=0) >= 1 / 4
        chosen = np.unique(np.linspace(0, each.words - 1, ELEMENTS).astype(int))
        probes = [
            Probe(index, share, (byte,))
            for share, starts in enumerate(offsets(each, self._target)[:, chosen])
            for byte in _bytes_of(each, starts).tolist()
            if in_use[byte]
        ]
        outside = tuple(self._outside(each, rows.shape[1]).tolist())
        return probes + [Probe(index, None, outside)] * bool(outside)

    def _without_effect(self, probes: list[Probe], tries: int) -> list[Probe]:
        inputs = self._padded(self._draw(tries * len(probes)))
        altered = [rows.copy() for rows in inputs]
        for number, (index, share, places) in enumerate(probes):
            part = altered[index].view(np.uint8)[number * tries :][:tries]
            old = part[:, places]
            # Clearing a bit changes the weight, and keeps a residue below its modulus.
            part[:, places] = 1 if share is None else old & old - 1
        try:
            changed = (self._checksums(inputs) != self._checksums(altered)).reshape(-1, tries).any(axis=1)
        except FirmwareError:  # which is an effect, of one of them
            if len(probes) == 1:
                return []
            halves = probes[: len(probes) // 2], probes[len(probes) // 2 :]
            return [probe for half in halves for probe in self._without_effect(half, tries)]
        return [probe for probe, effect in zip(probes, changed, strict=True) if not effect]

    def _checksums(self, inputs: list[Words]) -> NDArray[np.float64]:
        """One for each trace, over the samples that it has. The sums are exact."""
        sums, missing = np.zeros(len(inputs[0])), self._simulator.missing

        def sink(batch: Batch) -> None:
            tile = batch.samples if batch.samples.strides[0] else batch.samples[:1]
            weights = 1.0 + (batch.columns * 40503 % 4093)
            sums[batch.first :][: len(batch.samples)] += np.where(tile == missing, 0, tile) @ weights

        outputs = self._simulator.run(inputs, 0, sink).outputs
        for each, rows in zip(self._campaign.output, outputs, strict=True):
            if each.via == "return":  # an argument may come back without an instruction
                sums += rows.sum(axis=1)
        return sums

    def _check_reads(self, inputs: list[Words]) -> None:
        secrets = self._secrets
        probes = [probe for index, rows in enumerate(inputs) for probe in self._probes(index, rows)]
        idle = probes
        for tries in TRIES:
            step = TRACES_AT_ONCE // tries
            parts = [idle[start : start + step] for start in range(0, len(idle), step)]
            idle = [probe for part in parts for probe in self._without_effect(part, tries)]
        read = set(probes) - set(idle)
        for index, each in enumerate(self._campaign.input):
            probed, used = ({p.share for p in chosen if p.input == index} for chosen in (probes, read))
            if None in used:
                self._unless_checked.append(f"The function reads past the end of `{each.name}`: {REMEDY}.")
            probed, used = probed - {None}, used - {None}
            told = self.doubts if index in secrets else self.notes
            if probed and not used:
                told.append(f"The function never reads `{each.name}`: {REMEDY}.")
            elif used != probed:
                shares = f"{len(used)} of the {len(probed)} shares"
                told.append(f"The function uses only {shares} of `{each.name}`: {REMEDY}.")
            elif index in secrets and (
                unread := [p for p in idle if p.input == index and p.share is not None]
            ):
                (self.notes if self._alike_in_all_shares(unread) else self._unless_checked).append(
                    f"The function reads only a part of `{each.name}`: {REMEDY}. "
                    "If that is meant, a reference function confirms it."
                )

    def _alike_in_all_shares(self, probes: list[Probe]) -> bool:
        """A function that finds the same part of each block must know where the blocks lie."""
        each = self._campaign.input[probes[0].input]
        starts = offsets(each, self._target)[:, 0]
        counts = Counter(probe.bytes[0] - starts[probe.share] for probe in probes)
        return each.layout == "blocked" and set(counts.values()) == {len(starts)}

    def _outputs(self, inputs: list[Words], first: int = 0) -> list[Words]:
        return self._simulator.run(self._padded(inputs), first, None).outputs

    def _steady(self, campaign: Campaign, inputs: list[Words]) -> Values:
        """The outputs that keep their values under other masks, if the shares lie as in this campaign."""
        target, rng = self._target, np.random.default_rng(0)
        secrets = stimuli.recombine(campaign.input, inputs, target)
        remasked = [
            np.roll(rows, 1, axis=0) if each.role else stimuli.share(each, secrets[each.name], target, rng)
            for each, rows in zip(campaign.input, inputs, strict=True)
        ]
        one, other = (
            stimuli.recombine(campaign.output, outputs, target)
            for outputs in (self._outputs(inputs), self._outputs(remasked, TRACES))
        )
        return {name: values for name, values in one.items() if np.array_equal(values, other[name])}

    def _check_outputs(self, inputs: list[Words]) -> None:
        campaign, steady = self._campaign, self._steady(self._campaign, inputs)
        for each, rows in zip(campaign.output, self._outputs(inputs), strict=True):
            must_be_steady = (each.public or each.masking != "none") and not campaign.classes.reference
            if rows.view(np.uint8)[:, self._outside(each, rows.shape[1])].any():
                self.doubts.append(f"The function writes past the end of `{each.name}`: {REMEDY}.")
            elif must_be_steady and each.name not in steady:
                self.doubts.append(
                    f"The value of `{each.name}` changes with the masks, so the function is wrong or sees "
                    "other sharings than the campaign's: check `layout`, `masking`, `modulus` and `type`. "
                    "If it is meant to be random, a reference function confirms it."
                )

    def _check_layouts(self) -> None:
        """An output confirms where an input's shares lie if it follows that secret and not its masks."""
        campaign, target, half = self._campaign, self._target, TRACES // 2
        unsure = [i for i in sorted(self._secrets) if _has_layout(campaign.input[i], target)]
        if not unsure:
            return
        fixed = stimuli.draw_paired(campaign, self._cases[0].fixed, half, masks=True)
        inputs = [*map(np.concatenate, zip(fixed, self._draw(half), strict=True))]
        steady, otherwise = self._steady(campaign, inputs), self._steady(_in_other_layouts(campaign), inputs)
        for index in unsure:
            each = campaign.input[index]
            swapped = [np.roll(rows, half * (i == index), axis=0) for i, rows in enumerate(inputs)]
            values = stimuli.recombine(campaign.output, self._outputs(swapped), target)
            following = {name for name in steady if not np.array_equal(steady[name], values[name])}
            if not following and not (campaign.classes.reference and campaign.output):
                self._unless_checked.append(
                    f"No output confirms the `layout` of `{each.name}`, and a wrong one hides every leak. "
                    "Declare an output that depends on it, or give a reference function."
                )
            elif following and following <= otherwise.keys():
                self.notes.append(
                    f"The outputs fit either `layout` of `{each.name}`, and it was tested as {each.layout}."
                )

    def _check_replacements(self, inputs: list[Words]) -> None:
        simulator = self._simulator
        replaced = [each.function for each in simulator.convention.replaced]
        if replaced and self._target.init:
            with suppress(FirmwareError):  # it need not be fit for a second call
                simulator.run(
                    [rows[:1] for rows in inputs], 0, lambda _: None, calls=[*map(Call, self._target.init)]
                )
        ran = set(map(simulator.program.function_at, np.unique(simulator.layout.address).tolist()))
        for name in replaced:
            if name in ran:
                self.notes.append(
                    f"`{name}` was replaced by reads of the RNG, so its own code was not tested."
                )
            else:
                self.doubts.append(
                    f"`{name}` is never called, so replacing it did nothing. If the compiler inlined it, "
                    "move it to a file of its own."
                )


def _guarded(variable: Variable, words: int) -> int:
    return words + GUARD_WORDS * (variable.via in ("pointer", "pointers"))


def _bytes_of(variable: Variable, starts: NDArray[np.int64]) -> NDArray[np.int64]:
    return np.add.outer(starts, np.arange(variable.dtype.itemsize)).ravel()


def _has_layout(variable: Variable, target: Target) -> bool:
    return variable.words > 1 and variable.shares(target) > 1 and variable.via != "pointers"


def _in_other_layouts(campaign: Campaign) -> Campaign:
    def turned(variables: Sequence[Variable]) -> list[Variable]:
        other = {"blocked": "interleaved", "interleaved": "blocked"}
        return [
            structs.replace(each, layout=other[each.layout]) if _has_layout(each, campaign.target) else each
            for each in variables
        ]

    return structs.replace(campaign, input=turned(campaign.input), output=turned(campaign.output))
