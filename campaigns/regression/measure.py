"""One run of a suite, cut down to what the gate compares, or found in the cache."""

import os
from pathlib import Path

import msgspec
import numpy as np

from ...capture.board import EquipmentError
from ...capture.simulator import Simulator
from ...reports.folder import publish
from ...reports.regression import Record, Tested
from ...reports.results import INFINITE_T, Curves, Finding, Results
from ...reports.stored import encode
from ..cluster import FAILED, Cluster
from ..definition import stimuli
from ..definition.campaign import MAX_TRACES
from ..definition.firmware import firmware_of
from ..evaluation.tally import INTERRUPTED
from ..runner import assessed
from ..sources.bench import Bench
from .cache import cache_entry
from .suite import Entry

COST_TRACES = 64
CLOSER_LOOK = 4
"""So many times the traces double every t value."""
_FILE = "measurement.json"


class Measurement(msgspec.Struct, kw_only=True):
    record: Record
    findings: dict[str, Finding]
    """Where each leak of the record first shows, in order of execution."""
    doubts: list[str]
    failed_controls: list[str]
    executed: list[str]
    """The functions that ran."""
    cached: bool = False


def measure(
    entry: Entry, *, fresh: bool = False, progress: bool = False, cluster: Cluster = None
) -> Measurement:
    """Build and run an entry. Firmware that does not build or work raises ValueError or OSError."""
    kept = cache_entry(entry.campaign, firmware_of(entry.campaign))
    if not fresh and (measurement := _recall(kept)):
        return measurement

    bench = Bench(entry.with_target(build=None).campaign)
    results, curves = assessed(bench, progress=progress, cluster=cluster)
    if INTERRUPTED in results.doubts:
        raise KeyboardInterrupt
    if failure := next((doubt for doubt in results.doubts if doubt.startswith(FAILED)), None):
        raise EquipmentError(failure)  # the traces so far are neither a regression nor a result to keep
    findings = _first_findings(bench, results, curves)
    measurement = Measurement(
        record=_record(bench, results, sorted(findings)),
        findings=findings,
        doubts=results.doubts,
        failed_controls=[f"{each.name}: {each.detail}" for each in results.controls if not each.passed],
        executed=sorted({site.function for site in curves.sites if site.function}),
    )
    # An edit during the run may have changed what was built, so the name comes from what ran.
    if cache_entry(entry.campaign, bench.firmware) == kept:
        publish(kept, {_FILE: encode(measurement)})
    return measurement


def with_faint_leaks(
    entry: Entry, record: Record, *, progress: bool = False, cluster: Cluster = None
) -> Record:
    """A record fit for a baseline. Beside known leaks lie weaker ones that come and go with the seed."""
    if not record.leaks:
        return record
    longer = entry.with_run(traces=min(MAX_TRACES, CLOSER_LOOK * record.traces))
    faint = measure(longer, progress=progress, cluster=cluster).findings.keys() - set(record.leaks)
    return msgspec.structs.replace(record, faint_leaks=sorted(faint))


def _recall(folder: Path) -> Measurement | None:
    try:
        measurement = msgspec.json.decode((folder / _FILE).read_bytes(), type=Measurement)
    except (FileNotFoundError, msgspec.DecodeError):
        return None
    os.utime(folder)
    measurement.cached = True
    return measurement


def _record(bench: Bench, results: Results, leaks: list[str]) -> Record:
    cycles, ram_bytes = _cost(bench)
    return Record(
        verdict=results.verdict,
        leaks=leaks,
        traces=results.traces,
        cases=[case.name for case in results.cases],
        tests=[
            Tested(
                order=test.order,
                count=test.count,
                sampled=not test.complete,
                max_t=round(min(abs(test.max_t), INFINITE_T), 2),
                threshold=round(test.threshold, 2),
            )
            for test in results.tests
            if test.variate == test.order <= results.claimed_order
        ],
        secret_handlers=[function for control in results.controls for function in control.functions],
        cycles=cycles,
        ram_bytes=ram_bytes,
        compiler=results.provenance["compiler"],
    )


def _cost(bench: Bench) -> tuple[int, int]:
    """The mean cycles, and the stack with the static data. They are taken at seed 0, whatever the run's."""
    replace = msgspec.structs.replace
    campaign = replace(bench.campaign, run=replace(bench.campaign.run, seed=0))
    simulator = Simulator(bench.firmware.operation)
    outcome = simulator.run(stimuli.draw(campaign, bench.cases[0], 0, COST_TRACES).inputs, 0, None)
    static = sum(each.size & ~7 for each in simulator.program.segments if each.writable)  # less any padding
    return round(outcome.cycles.mean()), int(outcome.stack_bytes.max()) + static


def _first_findings(bench: Bench, results: Results, curves: Curves) -> dict[str, Finding]:
    """A fault taints what follows it, so the first leak points to it better than the strongest does."""
    against = [
        each for each in results.findings if each.kind == "timing" or each.order <= results.claimed_order
    ]
    onsets = _onsets(results, curves) if against else {}
    places = bench.places() if onsets else None

    def start(finding: Finding) -> tuple[int, float]:
        own = max(finding.samples, default=results.samples)
        return finding.order, onsets.get(
            (finding.address, finding.channel), own
        ) if finding.order == 1 else own

    first: dict[str, Finding] = {}
    for finding in sorted(against, key=start):
        where = f" in {finding.function}" if finding.function else ""
        leak = f"order {finding.order} {finding.kind}{where} ({finding.channel})"
        onset = onsets.get((finding.address, finding.channel))
        if leak not in first and places and finding.order == 1 and onset is not None:
            context = places.context(int(places.order[onset]))
            finding = msgspec.structs.replace(
                finding, samples=[onset], t=float(curves.t[0, onset]), **context
            )
        first.setdefault(leak, finding)
    return first


def _onsets(results: Results, curves: Curves) -> dict[tuple[int | None, str | None], int]:
    """By address and channel, the first sample past the first-order threshold."""
    assert curves.site_of is not None
    beyond = np.flatnonzero(np.abs(curves.t[0]) > results.tests[0].threshold)
    sites, first = np.unique(curves.site_of[beyond], return_index=True)
    return {
        (curves.sites[site].address, curves.sites[site].channel): sample
        for site, sample in zip(sites.tolist(), beyond[first].tolist(), strict=True)
    }
