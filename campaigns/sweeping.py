"""`masklab sweep`: the lowest leaking order of gadgets, by share count and noise, and the traces it takes."""

from collections.abc import Callable, Sequence
from itertools import product
from pathlib import Path
from typing import Unpack

import numpy as np

from .. import reports
from ..analysis.columns import Rows
from ..analysis.moments import Moments
from ..analysis.products import Products
from ..analysis.ttest import welch
from ..reports.results import Results, Verdict
from ..reports.sweep import Cell, SweepResults
from .cluster import Cluster
from .definition.campaign import Options, load
from .evaluation.plans import BUDGETS
from .evaluation.tally import INTERRUPTED
from .runner import evaluate, folder_names
from .sources.bench import Bench
from .sources.measured import open_bench

WORD_GADGETS = ("mldsa/btoaq-delta", "mldsa/decompose", "mldsa/zero-test")
WATCHED = 64
"""How many of the strongest findings are followed to see when the first of them fires."""


def sweep(
    campaigns: Sequence[str | Path],
    out: str | Path,
    *,
    share_counts: Sequence[int] = (2, 3),
    noises: Sequence[float] = (0.0,),
    progress: bool = False,
    cluster: Cluster = None,
    each: Callable[[Results], None] = lambda _: None,
    **options: Unpack[Options],
) -> SweepResults:
    """Run campaigns, or else three ML-DSA gadgets, at each share count and level of noise.

    Each run tests up to the order of its share count, and has its own report in a folder of `out`.
    """
    chosen = list(campaigns or WORD_GADGETS)
    runs = []
    for (campaign, name), shares, noise in product(
        zip(chosen, folder_names(chosen), strict=True), share_counts, noises
    ):
        order = options.get("order") or min(shares, max(BUDGETS))
        changed: Options = {**options, "shares": shares, "noise": noise, "order": order}
        runs.append((load(campaign, **changed), f"{name}-{shares}-shares-noise-{noise:g}"))
    if not runs:
        raise ValueError("a sweep needs a share count and a level of noise")

    for folder in "", *(folder for _, folder in runs):
        reports.set_aside(Path(out, folder))
    cells = []
    for settings, folder in runs:
        with open_bench(settings) as bench:
            results = evaluate(bench, Path(out) / folder, progress=progress, cluster=cluster)
            interrupted = INTERRUPTED in results.doubts
            needed = None if interrupted else traces_needed(bench, results)
        each(results)
        cells.append(
            Cell(
                gadget=settings.name,
                shares=settings.target.shares,
                noise=settings.run.noise,
                verdict=results.verdict,
                tested_order=results.tested_order,
                partial=results.partial,
                lowest_leaking_order=results.lowest_leaking_order,
                traces=results.traces,
                fixed_values=len(bench.spans),
                traces_needed=needed,
                folder=folder,
            )
        )
        if interrupted:
            break

    ranked: list[Verdict] = ["leakage", "inconclusive", "not-detected"]
    verdicts = {cell.verdict for cell in cells} | ({"inconclusive"} if len(cells) < len(runs) else set())
    swept = SweepResults(
        title="The lowest leaking order",
        verdict=next(verdict for verdict in ranked if verdict in verdicts),
        simulated=results.simulated,
        model=results.model,
        cells=cells,
        notes=[
            "The traces needed are those of the most telling fixed value, counted on one fresh set. "
            "Another set can halve or double a small count."
        ],
        provenance={key: results.provenance[key] for key in ("masklab", "commit", "board", "seed")},
    )
    reports.write_sweep(swept, Path(out))
    return swept


def traces_needed(bench: Bench, results: Results) -> int | None:
    """After how many new traces one of the strongest findings at the lowest order passes its threshold."""
    found = [f for f in results.findings if f.order == results.lowest_leaking_order and f.samples]
    if not found:
        return None
    best = max(found, key=lambda finding: abs(finding.t))
    variate = len(best.samples)
    watched = [f.samples for f in found if (f.case, len(f.samples)) == (best.case, variate)][:WATCHED]
    (limit,) = [t.threshold for t in results.tests if (t.order, t.variate) == (best.order, variate)]
    columns, tuples = np.unique(bench.places().order[watched], return_inverse=True)
    sums = Moments(best.order) if variate == 1 else Products(tuples.reshape(-1, variate))

    span = bench.repeat(next(span for span in bench.spans if span.name == best.case))
    done = 0
    while done < 2 * len(span):
        count = min(bench.largest_block, max(8, done // 10))
        start = 3 * bench.campaign.run.traces + span.start + done  # past the repeats and the controls
        block = bench.block(span, start, start + count)
        rows = Rows(columns, count, np.int16, bench.missing or 0)
        block.stream(lambda batch: rows.put(batch.samples, batch.columns, batch.first - start))  # noqa: B023
        sums.update(rows.samples, block.groups, missing=bench.missing)
        done += count
        fired = welch(sums).exceeds(limit)[-1] if isinstance(sums, Moments) else sums.welch().exceeds(limit)
        if fired.any():
            return done
    return None
