"""A campaign on a board, as a source of traces."""

from dataclasses import replace
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from ...capture.batch import Sink
from ...capture.board import Board, Outcome
from ...capture.simulator import Simulator
from ..definition import stimuli
from ..definition.campaign import Campaign
from ..definition.classes import cases_of
from ..definition.firmware import Firmware, firmware_of
from ..environment import cores
from ..scrutiny.blind_spots import blind_spots
from ..scrutiny.explanation import Explainer
from ..scrutiny.generators import with_masks_off
from ..scrutiny.wiring import Wiring
from .places import Places, simulated_places
from .source import Block, Span, Subject

MAX_INPUT_WORDS_A_BLOCK = 2**22
MAX_INSTRUCTIONS = 2**28
"""A trace of more would have too many samples."""
LANES = 512
"""The simulator runs so many traces in lockstep."""
CHECKED_A_BLOCK = 256
"""The simulator cannot drop or garble a trace, so a part of each block is held to the reference."""


class Bench:
    """The simulated board. Trace indices run through the cases, then their repeats, then their controls."""

    def __init__(self, campaign: Campaign, firmware: Firmware | None = None) -> None:
        self.campaign = campaign
        self.cases = cases_of(campaign)
        self.firmware = firmware or firmware_of(campaign)
        run, operation = campaign.run, self.firmware.operation
        simulator = partial(
            Simulator, model=run.model, noise=run.noise, seed=run.seed, max_instructions=MAX_INSTRUCTIONS
        )
        if campaign.target.own:
            # Firmware that runs away gets to the limit soonest in a single trace.
            simulator(operation).run(stimuli.draw(campaign, self.cases[0], 0, 1).inputs, 0, None)
            operation = with_masks_off(campaign, self.cases[0], operation)
            self.firmware = replace(self.firmware, operation=operation)
        self.simulator = simulator(operation)
        self.board: Board = self.simulator
        self.workers = cores()
        self.missing: int | None = self.simulator.missing
        self.largest_block = min(
            4096, max(1, MAX_INPUT_WORDS_A_BLOCK // sum(operation.inputs) // LANES) * LANES
        )

        if run.traces < 2 * len(self.cases):
            raise ValueError(f"{len(self.cases)} fixed values need at least {2 * len(self.cases)} traces")
        edges = [run.traces * i // len(self.cases) for i in range(len(self.cases) + 1)]
        self.spans = [
            Span(case.name, edges[i], edges[i + 1], i, run.masks == "on") for i, case in enumerate(self.cases)
        ]

        trial = self.draw(self.spans[0], 0, 16)
        outcome = self.simulator.run(trial.inputs, 0, None, masks=self.spans[0].masks)
        self.subject = Subject(
            name=campaign.name,
            title=campaign.title or campaign.target.function,
            claimed_order=campaign.claimed_order,
            shares=campaign.target.shares,
            simulated=True,
            model=run.model,
            noise=run.noise,
            masks=run.masks == "on",
            instructions=int(np.median(outcome.instructions)),
            cycles=int(np.median(outcome.cycles)),
            provenance=self.firmware.provenance
            | {"board": "simulator", "model": run.model, "seed": str(run.seed)},
        )

    def draw(self, span: Span, start: int, stop: int) -> stimuli.Stimuli:
        return stimuli.draw(self.campaign, self.cases[span.case], start, stop - start, masks=span.masks)

    def execute(self, span: Span, start: int, drawn: stimuli.Stimuli, sink: Sink) -> Outcome:
        outcome = self.board.run(drawn.inputs, start, sink, masks=span.masks)
        checked = ([words[:CHECKED_A_BLOCK] for words in side] for side in (drawn.inputs, outcome.outputs))
        if len(wrong := np.flatnonzero(~stimuli.correct(self.campaign, *checked))):
            raise ValueError(
                f"`{self.campaign.target.function}` disagrees with its reference function "
                f"in trace {start + wrong[0]} ({span.name})"
            )
        stimuli.refuse_differing_public_outputs(
            self.campaign, self.cases[span.case], drawn.groups, outcome.outputs
        )
        return outcome

    def block(self, span: Span, start: int, stop: int) -> Block:
        drawn = self.draw(span, start, stop)

        def stream(sink: Sink) -> NDArray[np.int64]:
            return self.execute(span, start, drawn, sink).cycles

        return Block(drawn.groups, stream)

    def repeat(self, span: Span) -> Span:
        return self._shifted(span, 1)

    def unmasked(self, span: Span) -> Span:
        """New traces of the same case, with masks off."""
        return replace(self._shifted(span, 2), masks=False)

    def _shifted(self, span: Span, rounds: int) -> Span:
        offset = rounds * self.campaign.run.traces
        return replace(span, start=span.start + offset, stop=span.stop + offset)

    @cached_property
    def _blind_spots(self) -> list[str]:
        return blind_spots(self.campaign, self.cases, self.firmware.operation) if self.subject.masks else []

    @cached_property
    def wiring(self) -> tuple[list[str], list[str]]:
        """Doubts and notes on whether the campaign fits an evaluator's function."""
        if not (self.campaign.target.own and self.subject.masks):
            return [], []
        wiring = Wiring(self.campaign, self.cases, self.firmware.operation)
        return wiring.doubts, wiring.notes

    def doubts(self, order: int) -> list[str]:
        return [*self._blind_spots, *self.wiring[0]]

    def notes(self) -> list[str]:
        substituted = [
            f"Substituted: {value}. A constant took its place, so its recombination was not tested."
            for value in self.campaign.substituted
        ]
        return [*self.simulator.program.caveats, *substituted, *self.wiring[1]]

    def places(self) -> Places:
        return simulated_places(self.simulator, self.firmware.operation.elf.parent, Explainer(self))
