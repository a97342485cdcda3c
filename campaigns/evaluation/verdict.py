"""From an assessment to its verdict. Whatever is neither a confirmed leak nor a clean run is inconclusive."""

from collections.abc import Callable

import numpy as np

from ...reports.results import Control, Curves, Finding, Results, Verdict
from ..cluster import Cluster, acquiring
from ..sources.places import Places
from ..sources.source import Source, progress_bar
from .assessment import Assessment, Scope
from .controls import null_control
from .evidence import FALSE_ALARM_RATE, POWER
from .findings import findings_of
from .plans import NAMES
from .tally import Acquisition

LEAST_TRACES = 100
"""In each class of each case. With fewer, even a difference of a whole standard deviation is missed."""


def assess(
    source: Source,
    scope: Scope,
    *,
    progress: bool,
    cluster: Cluster = None,
    controls: Callable[[Acquisition], list[Control]] = lambda _: [],
) -> tuple[Results, Curves]:
    """Test every span of a source, then run the `controls` that need more traces from it."""
    with (
        progress_bar(source.subject.name, sum(map(len, source.spans)), progress) as bar,
        acquiring(source, bar, cluster) as acquisition,
    ):
        assessment = Assessment(acquisition, scope)
        with acquisition.interruptible():
            for span in source.spans:
                assessment.test(span)
            outcomes = [] if acquisition.cut_short else controls(acquisition)
    return _conclude(assessment, [] if acquisition.cut_short else outcomes)


def _conclude(assessment: Assessment, controls: list[Control]) -> tuple[Results, Curves]:
    source, evidence = assessment.source, list(assessment.evidence.values())
    doubts = source.doubts(assessment.order)  # before the places, as each takes gigabytes on a long trace
    subject, places = source.subject, source.places()
    findings, left_out = findings_of((leak for each in evidence for leak in each.leaks), places)
    findings += assessment.duration.findings
    null = null_control(evidence)
    controls = [null, *controls]

    broken = [each for each in findings if each.kind == "timing" or each.order <= subject.claimed_order]
    cut_short = assessment.acquisition.cut_short
    doubts = doubts + ([cut_short] if cut_short else [])
    doubts += _doubts_beside(broken, assessment, places) if broken else _doubts(assessment, places)
    verdict: Verdict = "leakage"
    if not (broken and null.passed):
        doubts += [f"A control failed ({each.name.lower()})." for each in controls if not each.passed]
        verdict = "inconclusive" if doubts else "not-detected"

    notes = source.notes() + assessment.alignment.notes(places)
    notes += [
        f"The search for {NAMES[n]} ended with the first fixed value that showed the expected leak."
        for n in sorted(assessment.stopped_early)
    ]
    if left_out:
        notes.append(f"{left_out:,} weaker findings are not listed.")

    results = Results(
        campaign=subject.name,
        title=subject.title,
        verdict=verdict,
        doubts=doubts,
        claimed_order=subject.claimed_order,
        tested_order=max(assessment.evidence),
        lowest_leaking_order=min((each.order for each in findings), default=None),
        shares=subject.shares,
        traces=sum(case.fixed_traces + case.random_traces for case in assessment.cases),
        samples=len(places.order),
        instructions_per_trace=subject.instructions,
        cycles_per_trace=subject.cycles,
        simulated=subject.simulated,
        model=subject.model,
        noise=subject.noise,
        masks=subject.masks,
        false_alarm_rate=FALSE_ALARM_RATE,
        power=POWER,
        tests=sorted((test for each in evidence for test in each.summaries()), key=lambda test: test.order),
        findings=findings,
        controls=controls,
        cases=assessment.cases,
        notes=notes,
        provenance=subject.provenance,
    )
    t = assessment.take_curves(places.order)
    site_of = None if places.site_of is None else places.site_of[places.order]
    pairs = assessment.grid.result(np.argsort(places.order)) if assessment.grid else None
    return results, Curves(t, places.sites, site_of, pairs=pairs)


def _too_few(assessment: Assessment) -> list[str]:
    fewest = min((min(case.fixed_traces, case.random_traces) for case in assessment.cases), default=0)
    said = f"Too few traces: a class has {fewest}, and each needs {LEAST_TRACES} or more."
    return [said] * (fewest < LEAST_TRACES)


def _doubts_beside(findings: list[Finding], assessment: Assessment, places: Places) -> list[str]:
    """Why there may be other leaks than these. Once a baseline has accepted them, the gate rests on this."""
    return _too_few(assessment) or assessment.alignment.doubts(places, {each.function for each in findings})


def _doubts(assessment: Assessment, places: Places) -> list[str]:
    """Why a run without a finding is still no pass."""
    subject, evidence = assessment.source.subject, assessment.evidence
    if too_few := _too_few(assessment):
        return too_few

    doubts = assessment.alignment.doubts(places) + assessment.duration.doubts
    if orders := [n for each in evidence.values() for n in each.unconfirmed if n <= subject.claimed_order]:
        doubts.append(f"A test of order {min(orders)} fired, but not on independent traces: use more traces.")
    if not subject.masks:
        doubts.append("The masks were off and yet no test fired, so this test would miss a real leak.")
    if (last := max(assessment.scope.points or [0])) and last >= len(places.order):
        doubts.append(f"Sample {last:,} was asked for, and a trace has only {len(places.order):,}.")
    # Above the claim a routine may be too short to have tuples. A window that has none is a mistake.
    needed = max(subject.claimed_order, 2 if assessment.scope.where else 1)
    for order in range(2, min(assessment.order, needed) + 1):
        if order not in evidence:
            return [*doubts, f"Order {order} was asked for, and the lab tests up to order {order - 1}."]
        if not evidence[order].tests:
            doubts.append(f"No {NAMES[order]} of varying samples were there to test.")
        elif subject.noise and order <= subject.claimed_order:
            effect = evidence[order].tests[order].detectable_effect
            if effect is None or effect > _plainest_leak(order, subject.noise):
                doubts.append(
                    f"At this noise, these traces could miss even the plainest leak of order {order}: "
                    "use more traces or less noise."
                )
    return doubts


def _plainest_leak(order: int, noise: float) -> float:
    """How far the shares of a word of zeros move the product of their weights, in its standard deviations."""
    return float(max(bits / 2**order / (bits / 4 + noise**2) ** (order / 2) for bits in range(1, 33)))
