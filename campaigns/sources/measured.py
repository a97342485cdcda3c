"""A campaign on a ChipWhisperer."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import numpy as np
from msgspec import structs

from ...capture.batch import Sink
from ...capture.board import Outcome
from ...capture.chipwhisperer import ChipWhisperer
from ..definition import stimuli
from ..definition.campaign import Campaign
from .bench import Bench
from .places import Places, estimated_places
from .source import Span

BLOCK = 256
"""A few seconds of capture: what Ctrl-C waits for, and the most that a crash loses."""
UNEVEN_DISCARDS = 3.3
"""In standard deviations of a fair split: chance gets this far once in a thousand runs."""


@contextmanager
def open_bench(campaign: Campaign) -> Iterator[Bench]:
    """The bench that a campaign asks for, connected for as long as the block lasts."""
    if campaign.run.board == "sim":
        yield Bench(campaign)
        return
    bench = MeasuredBench(campaign)
    with bench.scope:
        bench.subject.provenance |= bench.scope.provenance
        yield bench


class MeasuredBench(Bench):
    """The simulator stays at hand, to look for blind spots and to place the measured samples in the code."""

    def __init__(self, campaign: Campaign) -> None:
        like_a_device = structs.replace(campaign.run, model="cortex-m4")  # whatever the file has for `sim`
        super().__init__(structs.replace(campaign, run=like_a_device))
        elf = self.firmware.operation.elf
        self.board = self.scope = ChipWhisperer(
            self.firmware.operation,
            self.firmware.image.hex if self.firmware.image else elf.with_suffix(".hex"),
            campaign.scope,
            check=partial(stimuli.correct, campaign),
            examples=self.draw(self.spans[0], 0, 16).inputs,
        )
        self.workers, self.missing = 1, None
        self.largest_block = min(self.largest_block, BLOCK)
        provenance = self.firmware.provenance | {"board": "ChipWhisperer", "seed": str(campaign.run.seed)}
        self.subject = replace(self.subject, simulated=False, model=None, noise=None, provenance=provenance)
        self.discards: dict[str, list[int]] = {}
        """By cause, how many attempts of each class were thrown away and taken again."""

    def execute(self, span: Span, start: int, drawn: stimuli.Stimuli, sink: Sink) -> Outcome:
        before = len(self.scope.discards)
        try:
            outcome = super().execute(span, start, drawn, sink)
        finally:
            if span.masks == self.subject.masks:
                for discard in self.scope.discards[before:]:
                    self.discards.setdefault(discard.cause, [0, 0])[drawn.groups[discard.trace - start]] += 1
        self.subject.cycles = int(np.median(outcome.cycles))
        return outcome

    def doubts(self, order: int) -> list[str]:
        causes = np.reshape(list(self.discards.values()), (-1, 2))
        fixed, random = np.vstack([causes, causes.sum(axis=0)]).T
        uneven = bool((abs(fixed - random) > UNEVEN_DISCARDS * np.sqrt(fixed + random)).any())
        doubts = self.scope.doubts(order) + super().doubts(order)
        return doubts + ["The discarded traces depend on the class."] * uneven

    def notes(self) -> list[str]:
        discarded = [
            f"Discarded and taken again ({cause}): {fixed:,} fixed and {random:,} random traces."
            for cause, (fixed, random) in sorted(self.discards.items())
        ]
        return super().notes() + (discarded or ["No trace was discarded."])

    def places(self) -> Places:
        return estimated_places(
            self.scope.addresses(), self.simulator.program, self.firmware.operation.elf.parent
        )
