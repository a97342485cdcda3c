"""A trace file as a source of traces."""

from itertools import pairwise
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray

from ...analysis.tiles import BadSample
from ...capture.batch import Batch, Sink
from ...capture.files import TraceFile
from ..environment import cores
from ..evaluation import rare_paths
from .places import Places
from .processing import Processing, processed
from .recording import Log, Recording
from .source import Block, Span, Subject

BLOCK_SAMPLES = 2**26
MOST_CASES = 1024


class StoredTraces:
    """Our own files bring their classes, cases and sites. Any other needs classes, and may give cases."""

    def __init__(
        self,
        file: TraceFile,
        path: Path,
        order: int,
        groups: NDArray[np.generic] | None,
        processing: Processing | None = None,
    ) -> None:
        self.processing, self.given_groups = processing or Processing(), groups
        file = processed(file, self.processing)
        self.file, self.path, self.missing = file, path, file.missing
        self._groups = file.metadata.get("group") if groups is None else groups
        if self._groups is None:
            raise ValueError(f"{path} does not say which class each trace is in: give --groups FILE.npy")
        if not file.traces or not file.samples:
            raise ValueError(f"{path} holds {file.traces:,} traces of {file.samples:,} samples")
        if self._groups.shape[:1] != (file.traces,) or np.prod(self._groups.shape[1:]) != 1:
            raise ValueError(
                f"the classes have shape {self._groups.shape}, and there are {file.traces:,} traces"
            )
        # Floating-point sums depend on their order, which only a single worker keeps fixed.
        self.workers = cores() if file.dtype.kind != "f" and file.dtype.itemsize <= 2 else 1
        self.largest_block = 2 ** max(6, (BLOCK_SAMPLES // max(1, file.samples)).bit_length() - 1)

        recording = msgspec.json.decode(file.document, type=Recording) if file.document else None
        self._log = msgspec.json.decode(file.state or b"{}", type=Log)
        self.controls = self._log.controls
        self._left_out = rare_paths.count(self._log.rare_paths)
        self.more_doubts: list[str] = []
        self.subject = describe(file, path, order)
        self.spans = [Span("the file's classes" if groups is None else "the given classes", 0, file.traces)]
        if recording and groups is None:
            spans = recording.spans
            self.spans = [span.head(file.traces - span.start) for span in spans if span.start < file.traces]
        elif groups is None:
            self.spans = _cases(file) or self.spans

    def groups(self, start: int, stop: int) -> NDArray[np.uint8]:
        assert self._groups is not None
        groups = np.ravel(self._groups[start:stop])
        if len(odd := np.flatnonzero((groups != 0) & (groups != 1))):
            raise ValueError(f"a class is 0 or 1, and that of trace {start + odd[0]:,} is {groups[odd[0]]}")
        return groups.astype(np.uint8)

    def block(self, span: Span, start: int, stop: int) -> Block:
        def stream(sink: Sink) -> NDArray[np.int64] | None:
            self.file.read(start, stop, placing_bad_samples(sink, self.path))
            lengths = self.file.metadata.get("trigger_length")
            return None if lengths is None else np.ravel(lengths[start:stop]).astype(np.int64)

        return Block(self.groups(start, stop), stream)

    def repeat(self, span: Span) -> None:
        return None

    def doubts(self, order: int) -> list[str]:
        doubts = self._log.doubts + self.more_doubts
        if not self.file.complete:
            doubts.append(f"The capture stopped at {self.file.traces:,} of {self.file.planned:,} traces.")
        if self._left_out > 0.01 * self.file.traces * self.file.samples:
            doubts.append(
                "The traces could not be aligned: many samples lay on paths that the file leaves out."
            )
        if suspects := ", ".join(rare_paths.suspects(self._log.rare_paths)):
            doubts.append(
                f"Rare paths in {suspects}, which the file leaves out, seem to leak: use `masklab run`."
            )
        return doubts

    def notes(self) -> list[str]:
        notes = [*self.file.notes, *self._log.notes]
        if not self.controls:
            notes.append("The file has no control with masks off.")
        if self._left_out:
            notes.append(
                f"The file leaves out {self._left_out:,} samples on rare paths. They were pooled by "
                "instruction, and tested at the first order."
            )
        return notes

    def places(self) -> Places:
        return stored_places(self.file)


def _cases(file: TraceFile) -> list[Span]:
    """The runs of the metadata `case`, which a conversion keeps. Pooled, opposite leaks would cancel."""
    table = file.metadata.get("case")
    if table is None or table.shape[1] != 1:
        return []
    case = table[:, 0]
    edges = [0, *(np.flatnonzero(case[1:] != case[:-1])[:MOST_CASES] + 1).tolist(), file.traces]
    if len(edges) > MOST_CASES + 1 or len(set(case[edges[:-1]].tolist())) < len(edges) - 1:
        return []
    return [Span(f"case {case[start]}", start, stop, i) for i, (start, stop) in enumerate(pairwise(edges))]


def describe(file: TraceFile, path: Path, order: int) -> Subject:
    """What a file's traces are of. One that makes no claim is held to every order that is tested."""
    provenance = {"trace file": path.name, "format": file.format, **file.provenance}
    if file.document is None:
        return Subject(name=path.stem, title=path.name, claimed_order=order, provenance=provenance)
    subject = msgspec.json.decode(file.document, type=Recording).subject
    subject.provenance = provenance
    return subject


def stored_places(file: TraceFile) -> Places:
    if file.document is None or "site" not in file.per_sample:
        return Places(np.arange(file.samples))
    recording = msgspec.json.decode(file.document, type=Recording)
    return Places(np.arange(file.samples), recording.sites, file.per_sample["site"], recording.estimated)


def placing_bad_samples(sink: Sink, path: Path) -> Sink:
    """Name a NaN by its place in the file, not in its tile."""

    def checked(batch: Batch) -> None:
        try:
            sink(batch)
        except BadSample as bad:
            trace = batch.first + bad.trace
            raise ValueError(f"{path}: sample {bad.column} of trace {trace} is NaN or infinite") from None

    return checked
