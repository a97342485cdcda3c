"""`masklab capture`: a campaign's traces into a file, resuming where an earlier capture stopped."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Unpack

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from ..capture.batch import Batch
from ..capture.board import EquipmentError
from ..capture.files import FileInfo, TraceWriter, info, open_traces
from ..capture.files.writer import require_same_settings
from ..reports.results import Control
from .definition.campaign import Campaign, Options, load
from .definition.firmware import firmware_of
from .definition.stimuli import Stimuli
from .evaluation.controls import masks_off_control
from .evaluation.tally import INTERRUPTED, Acquisition
from .sources.bench import Bench
from .sources.frame import Frame
from .sources.measured import MeasuredBench, open_bench
from .sources.recording import Log, Recording
from .sources.source import Span, blocks_of, progress_bar

FREE_SETTINGS = "attempts", "flash", "segments"
"""Those of the scope that a resumed capture may change."""


def capture(
    campaign: str | Path,
    out: str | Path,
    *,
    by_cycle: bool = False,
    overwrite: bool = False,
    progress: bool = False,
    **options: Unpack[Options],
) -> FileInfo:
    """Capture a campaign into the HDF5 file `out`. If it holds a part of the same capture, resume.

    `by_cycle` sums the simulator's channels in each cycle, as a scope would see them.
    """
    settings, out = load(campaign, **options), Path(out)
    if settings.attack:
        from .attacks.signatures import capture_signatures

        return capture_signatures(settings, out, overwrite=overwrite, progress=progress)
    identity = _identity(settings) | {"summed by cycle": str(by_cycle)}
    if by_cycle and settings.run.board != "sim":
        raise ValueError("only simulated traces have channels to sum by cycle")
    if settings.run.board != "sim" and not overwrite:
        settings = _resuming(settings, identity, out)
    out.parent.mkdir(parents=True, exist_ok=True)

    with open_bench(settings) as bench:
        frame = Frame(bench, by_cycle=by_cycle)
        measured = bench if isinstance(bench, MeasuredBench) else None
        recording = Recording(
            subject=bench.subject,
            spans=bench.spans,
            sites=frame.places.sites,
            estimated=frame.places.estimated,
            scope=measured.scope.settings if measured else None,
        )
        writer = TraceWriter(
            out,
            identity | {"image sha256": bench.subject.provenance["image sha256"]},
            samples=frame.width,
            dtype=frame.dtype,
            planned=settings.run.traces,
            provenance=bench.subject.provenance | {"campaign": settings.name},
            missing=frame.missing,
            document=msgspec.json.encode(recording),
            per_sample={} if frame.places.site_of is None else {"site": frame.places.site_of},
            overwrite=overwrite,
        )
        bar = progress_bar(settings.name, settings.run.traces, progress, writer.committed)
        with _saying_what_is_kept(writer), writer, bar:
            log = msgspec.json.decode(writer.state or b"{}", type=Log)
            if measured:
                measured.discards = log.discards
                measured.scope.history = log.history = log.history or measured.scope.history
                if bench.subject.masks and not writer.committed:
                    log.controls = [_control(bench, progress)]
            for span, start, drawn in _remaining(bench, writer.committed, frame.height):
                samples, outcome, left_out = frame.take(span, start, drawn)
                writer.write(Batch(start, np.arange(frame.width), samples, frame.missing))
                log.doubts = bench.doubts(max(settings.tested_order, settings.claimed_order))
                log.notes = bench.notes()
                frame.pool(log.rare_paths, left_out, span.case)
                if bench.subject.masks and start + len(samples) == settings.run.traces:
                    closing = _control(bench, progress)  # a probe may have come loose since the first
                    log.controls = [each for each in log.controls if not each.passed] or [closing]
                metadata: dict[str, ArrayLike] = {
                    "group": drawn.groups,
                    "case": np.full(len(samples), span.case, np.uint32),
                    "trigger_length": outcome.cycles,
                    **{f"input_{v.name}": w for v, w in zip(settings.input, drawn.inputs, strict=True)},
                    **{f"output_{v.name}": w for v, w in zip(settings.output, outcome.outputs, strict=True)},
                }
                writer.commit(len(samples), metadata, msgspec.json.encode(log, order="sorted"))
                bar.update(len(samples))
    return info(out)


@contextmanager
def _saying_what_is_kept(writer: TraceWriter) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        raise KeyboardInterrupt(
            f"interrupted: {writer.path} keeps {writer.committed:,} traces, and the same command resumes it"
        ) from None


def _control(bench: Bench, progress: bool) -> Control:
    """Without it, a file of noise from a loose probe would pass."""
    with progress_bar("masks off", 0, progress) as bar:
        acquisition = Acquisition(bench, bar)
        with acquisition.interruptible():
            control = masks_off_control(bench, acquisition)
    if acquisition.cut_short == INTERRUPTED:
        raise KeyboardInterrupt
    if acquisition.cut_short:
        raise EquipmentError(acquisition.cut_short)
    return control


def _remaining(bench: Bench, committed: int, height: int) -> Iterator[tuple[Span, int, Stimuli]]:
    """The stimuli that `masklab run` would use from trace `committed` on, at most `height` at a time."""
    for span in bench.spans:
        for start, stop in blocks_of(bench, span):
            if stop > committed:
                drawn = bench.draw(span, start, stop)
                for first in range(max(start, committed), stop, height):
                    yield span, first, drawn.rows(slice(first - start, first - start + height))


def _identity(campaign: Campaign) -> dict[str, str]:
    """All that decides the traces, apart from the image."""
    generator = campaign.classes.generator
    classes = hashlib.sha256(msgspec.json.encode([campaign.input, campaign.output]))
    if generator:
        file, _, function = generator.rpartition(":")
        classes.update(function.encode() + Path(file).read_bytes())
    chosen = {**msgspec.structs.asdict(campaign.run), **msgspec.structs.asdict(campaign.target)}
    if campaign.run.board != "sim":
        chosen |= msgspec.structs.asdict(campaign.scope)
    unimportant = "order", "tuples", "window", "points", "elf", *FREE_SETTINGS
    settings = {key: str(value) for key, value in chosen.items() if key not in unimportant}
    return settings | {"the hash of the inputs and classes": classes.hexdigest()[:16]}


def _resuming(campaign: Campaign, identity: dict[str, str], path: Path) -> Campaign:
    """With the scope as an earlier capture left it. Another capture's file is refused before any flashing."""
    try:
        with open_traces(path) as file:
            before, scope = file.identity, msgspec.json.decode(file.document or b"", type=Recording).scope
    except (OSError, ValueError, msgspec.DecodeError):  # if it is any other file, the writer will say so
        return campaign
    image = firmware_of(campaign).provenance["image sha256"]
    require_same_settings(path, before, identity | {"image sha256": image})
    free = {key: getattr(campaign.scope, key) for key in FREE_SETTINGS}
    return msgspec.structs.replace(campaign, scope=msgspec.structs.replace(scope or campaign.scope, **free))
